"""An agent, and the part of it that one tenant is offered."""

from dataclasses import dataclass, field
from functools import cached_property

from ninefold.agents.config import AgentConfig
from ninefold.agents.router import MOST_WITHOUT_ROUTER, group_names, router_tool
from ninefold.loop.decide import Policy
from ninefold.provider.client import Provider
from ninefold.store.tenants import Tenant
from ninefold.tools.definition import Tool
from ninefold.transcript.request import ROUTER, Snapshot, ToolChoice, named


@dataclass(frozen=True)
class Model:
    provider: Provider
    name: str
    label: str | None = None  # for metrics, where the name is a caller's and not the configuration's


@dataclass(frozen=True)
class Offer:
    tools: dict[str, Tool]
    snapshot: Snapshot

    def allows(self, choice: ToolChoice) -> bool:
        return bool(self.tools) if choice == "required" else named(choice) in (None, *self.tools)

    def group_for(self, choice: ToolChoice, chosen: str | None) -> str | None:
        """The group that a step sees: a named function's own, or else the one that the model chose."""
        if self.snapshot.groups is None:
            return None
        if (name := named(choice)) in self.tools and name != ROUTER:
            return self.tools[str(name)].group
        return chosen if chosen in self.snapshot.groups else None


@dataclass(frozen=True)
class Agent:
    name: str
    config: AgentConfig
    models: list[Model]  # its own, then its fallbacks
    tools: dict[str, Tool]
    _offers: dict[tuple[str, ...], Offer] = field(default_factory=dict)

    @cached_property
    def policy(self) -> Policy:
        config = self.config
        return Policy(config.max_steps, config.token_budget, config.final_summary, config.parallel_tool_calls)

    def offer(self, tenant: Tenant) -> Offer:
        names = tuple(
            name
            for name, tool in self.tools.items()
            if tenant.has_agent(self.name)
            and tenant.has_tool(name)
            and (tool.tenants is None or tenant.id in tool.tenants)
        )
        if names not in self._offers:
            self._offers[names] = self.offer_of([self.tools[name] for name in names])
        return self._offers[names]

    def offer_of(self, tools: list[Tool]) -> Offer:
        config, groups = self.config, group_names(tools)
        by_size = len(tools) > MOST_WITHOUT_ROUTER and len(groups) > 1
        routed = bool(tools) and (by_size if config.router == "auto" else config.router)
        if routed:
            tools = [*tools, router_tool(groups)]
        snapshot = Snapshot(
            config.instructions,
            config.settings,
            config.parallel_tool_calls,
            [tool.definition for tool in tools],
            groups if routed else None,
        )
        return Offer({tool.name: tool for tool in tools}, snapshot)
