"""An agent, and the part of it that one tenant is offered."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import get_args

from ninefold.agents.caps import Cap
from ninefold.agents.config import AgentConfig
from ninefold.agents.router import MOST_WITHOUT_ROUTER, group_names, router_tool
from ninefold.agents.rules import Rule
from ninefold.agents.withdrawing import withdraw_name, withdraw_tool
from ninefold.checks.vocabulary import Vocabulary
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import WITHHELD, CheckMode, CheckName, Prices
from ninefold.domain.jsontext import Json, digest
from ninefold.domain.state import ConversationState
from ninefold.domain.tenant import Tenant
from ninefold.domain.tool_choice import ToolChoice, named
from ninefold.loop.decide import Policy
from ninefold.prompt.builder import StepSpec
from ninefold.prompt.snapshot import Snapshot
from ninefold.prompt.template import TENANT_INSTRUCTIONS, Values, placeholders
from ninefold.providers.protocol import Provider
from ninefold.tools.definition import Tool


@dataclass(frozen=True)
class Model:
    provider: Provider
    name: str
    label: str | None = None  # for metrics, where the name is a caller's and not the configuration's
    prices: Mapping[str, Prices] = field(default_factory=dict)  # of all its provider's models, by name
    own_key: bool = False  # its provider is asked under a tenant's own key
    settings: Json | None = None  # a fallback's, if they differ from the agent's
    thinks_first: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.provider.recipient.provider, self.name

    def for_tenant(self, tenant: Tenant, decrypt: Callable[[str, str, str], str | None]) -> "Model":
        """If the tenant has a key for its provider, the operator's is never used in its place."""
        if (stored := tenant.provider_keys.get(provider := self.key[0])) is None:
            return self
        return replace(
            self, provider=self.provider.with_key(decrypt(tenant.id, provider, stored)), own_key=True
        )

    def sent_settings(self, of_agent: Json) -> Json:
        """Its own settings or else its agent's, less those that its provider is never sent."""
        settings = of_agent if self.settings is None else self.settings
        return {name: value for name, value in settings.items() if name not in self.provider.recipient.omit}


@dataclass(frozen=True)
class TenantAgent:
    tools: dict[str, Tool]
    snapshot: Snapshot
    rules: dict[str, list[Rule]] = field(default_factory=dict)  # as in `Agent`
    caps: dict[str, dict[str, Cap]] = field(default_factory=dict)
    lists_writes: bool = False  # in place of the turns that are not sent
    withdraws_by: str | None = None  # the name of the service's own tool for that, if it is offered

    def for_run(self, state: ConversationState) -> "TenantAgent":
        return self._with_withdrawing if state.pending else self

    @cached_property
    def _with_withdrawing(self) -> "TenantAgent":
        tool = withdraw_tool(withdraw_name(self.tools))
        snapshot = replace(self.snapshot, tools=[*self.snapshot.tools, tool.definition])
        return replace(self, tools=self.tools | {tool.name: tool}, snapshot=snapshot, withdraws_by=tool.name)

    def with_instructions(self, instructions: str, *, is_template: bool) -> "TenantAgent":
        return replace(
            self, snapshot=replace(self.snapshot, instructions=instructions, is_template=is_template)
        )

    def allows(self, choice: ToolChoice) -> bool:
        return bool(self.tools) if choice == "required" else named(choice) in (None, *self.tools)

    def step_spec(
        self, wanted: ToolChoice, state: ConversationState, values: Values | None = None
    ) -> StepSpec:
        """What the next step is asked. A choice that these tools cannot meet becomes "auto"."""
        choice = wanted if self.allows(wanted) else "auto"
        group = self._group_for(choice, state.group)
        lists_writes = self.lists_writes or state.summary is not None  # A summary never goes without it.
        return StepSpec(self.snapshot, choice, group, values=values, lists_writes=lists_writes)

    def _group_for(self, choice: ToolChoice, chosen: str | None) -> str | None:
        """The group that a step sees: a named function's own, or else the one that the model chose."""
        if self.snapshot.groups is None:
            return None
        for group, names in self.snapshot.groups.items():
            if named(choice) in names:
                return group
        return chosen if chosen in self.snapshot.groups else None


@dataclass(frozen=True)
class Agent:
    name: str
    config: AgentConfig
    models: list[Model]  # its own, then its fallbacks
    tools: dict[str, Tool]
    rerun_models: list[str] | None = None  # its provider's `models`
    _by_tools: dict[tuple[str, ...], TenantAgent] = field(default_factory=dict)
    rules: dict[str, list[Rule]] = field(default_factory=dict)  # by tool
    caps: dict[str, dict[str, Cap]] = field(default_factory=dict)  # by tool, and then by their own names
    template: str | None = None  # the text of its `instructions_file`
    canary: "Agent | None" = None
    output_schema: Json | None = None
    feature_tools: Sequence[Tool] = ()  # They are in no group, and no tenant's profile takes them away.
    reply_rules: Sequence[Rule] = ()

    @property
    def definitions(self) -> list["Agent"]:
        """Those that serve users under its name."""
        return [self, self.canary] if self.canary else [self]

    def serving(self, conversation: Conversation) -> "Agent":
        """The definition for the conversation's next run.

        Each user has a fixed place between 0 and 1, so a share that grows only adds users to the canary.
        """
        if not (self.canary and self.config.canary):
            return self
        whose = [conversation.id] if conversation.user is None else conversation.user
        place = int(digest("canary", conversation.tenant, self.name, whose)[:12], 16) / 16**12
        return self.canary if place < self.config.canary.share else self

    @property
    def takes_attachments(self) -> bool:
        """For some of its users, at least."""
        return any(each.config.attachments for each in self.definitions)

    @property
    def masks_cards(self) -> bool:
        return "card" in self.config.mask

    @cached_property
    def placeholders(self) -> list[str]:
        return placeholders(self.template or "")

    @property
    def takes_tenant_instructions(self) -> bool:
        return TENANT_INSTRUCTIONS in self.placeholders

    @property
    def is_editable(self) -> bool:
        return any(each.takes_tenant_instructions for each in self.definitions)

    @cached_property
    def checks(self) -> dict[CheckName, CheckMode]:
        """Those that are not off."""
        modes = {name: self.config.checks.get(name, "enforce") for name in get_args(CheckName)}
        return {name: mode for name, mode in modes.items() if mode != "off"}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tools | {each.name: each for each in self.feature_tools})

    @cached_property
    def policy(self) -> Policy:
        config = self.config
        return Policy(
            config.max_steps,
            config.token_budget,
            config.final_summary,
            config.parallel_tool_calls,
            may_transfer=config.handoff,
            handoff_on=frozenset(config.handoff_on).union(WITHHELD if config.handoff else ()),
            max_stalled_steps=config.max_stalled_steps,
        )

    def for_tenant(self, tenant: Tenant, serves_as: str | None = None) -> TenantAgent:
        """A canary `serves_as` another agent, and the tenant needs only that one."""
        names = tuple(
            name
            for name, tool in self.tools.items()
            if tenant.has_agent(serves_as or self.name) and tool.is_offered_to(tenant)
        )
        if names not in self._by_tools:
            self._by_tools[names] = self.with_tools([self.tools[name] for name in names])
        return self._by_tools[names]

    def with_tools(self, tools: list[Tool]) -> TenantAgent:
        config, groups = self.config, group_names(tools)
        by_size = len(tools) > MOST_WITHOUT_ROUTER and len(groups) > 1
        routed = bool(tools) and (by_size if config.router == "auto" else config.router)
        if routed:
            tools = [*tools, router_tool(groups)]
        tools = [*tools, *self.feature_tools]
        snapshot = Snapshot(
            self.template or config.instructions,
            config.settings,
            config.parallel_tool_calls,
            [tool.definition for tool in tools],
            groups if routed else None,
            is_template=self.template is not None,
            output_schema=self.output_schema,
        )
        by_name = {tool.name: tool for tool in tools}
        return TenantAgent(by_name, snapshot, self.rules, self.caps, config.context_tokens is not None)


def all_caps(agents: Iterable[Agent]) -> dict[str, Cap]:
    return {name: cap for agent in agents for caps in agent.caps.values() for name, cap in caps.items()}


def private_keys(tenant: Tenant, agents: Iterable[Agent]) -> set[str]:
    """The keys of the tenant's context that fill none of these agents' instructions. Only tools see them."""
    shown = {name for agent in agents for name in agent.placeholders}
    return {key for key in tenant.context if f"context.{key}" not in shown}


def only_agent(agents: Mapping[str, Agent]) -> str | None:
    """The name of the one agent, if there is just one. Giving it a canary does not change that."""
    names = agents.keys() - {each.canary.name for each in agents.values() if each.canary}
    return names.pop() if len(names) == 1 else None
