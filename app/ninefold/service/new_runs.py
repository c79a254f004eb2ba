"""Turns what a client posts into the entries that open a run."""

from dataclasses import dataclass, field, replace

from ninefold.agents.agent import Agent, TenantAgent
from ninefold.agents.instructions import require_context
from ninefold.auth.callers import Caller, forbidden
from ninefold.domain.attachments import File, attachments_of
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry, ImportedReply, ImportedResult, ImportedSystem, OnBusy, UserMessage
from ninefold.domain.history import pair_results
from ninefold.domain.jsontext import Json, dump
from ninefold.domain.masking import CardMask
from ninefold.domain.messages import Call
from ninefold.domain.runs import RunState
from ninefold.domain.state import ConversationState
from ninefold.domain.tool_choice import ToolChoice
from ninefold.engine.run.new_starts import new_start
from ninefold.errors import RequestError


@dataclass(frozen=True)
class Post:
    messages: list[Json] = field(default_factory=list)
    context: Json | None = None
    tool_choice: ToolChoice | None = None
    user: str | None = None
    client_id: str | None = None  # a frontend's own id for its one message
    on_busy: OnBusy | None = None
    files: dict[str, File] = field(default_factory=dict)  # what `take_attachments` took out of the messages
    too_large: RequestError | None = None  # the refusal of its body, if its agent takes no attachments
    external_id: str | None = None
    is_retry: bool = False  # a protocol's client repeats a request, and so asks for no write

    def check_allowed(self, caller: Caller) -> None:
        if not caller.is_user:
            return
        for name in ("user", "context", "tool_choice", "external_id"):
            if getattr(self, name) is not None:
                raise forbidden(f"A user token cannot set {name}.")
        if any(message.get("role") != "user" for message in self.messages):
            raise forbidden("A user token can post only user messages.")

    def masked(self) -> "Post":
        return replace(self, messages=masked_messages(self.messages))


def masked_messages(messages: list[Json]) -> list[Json]:
    """An imported reply may repeat a card, so its text is masked too. Calls and results are left alone."""
    mask, masked = CardMask(), []
    for message in messages:
        if message.get("role") == "user":
            message = mask.value(message)
        elif message.get("role") != "tool" and "content" in message:
            message = message | {"content": mask.value(message["content"])}
        masked.append(message)
    return masked


def check_attachments(post: Post, agent: Agent) -> None:
    kinds = agent.config.attachments
    if post.too_large and not kinds:
        raise post.too_large
    for index, message in enumerate(post.messages if post.files else ()):
        for each in attachments_of(message) if message.get("role") == "user" else ():
            if each.kind not in kinds:
                detail = f"messages[{index}] has an attachment, and this agent takes no {each.kind}s."
                raise RequestError("invalid_history", detail, index=index)


def check_post(post: Post, tenant_agent: TenantAgent, *, is_first: bool) -> dict[int, Call]:
    """Gives the call that each imported result answers, by the message's index."""
    if post.tool_choice and not tenant_agent.allows(post.tool_choice):
        raise RequestError(
            "invalid_tool_choice", "tool_choice asks for a tool that this agent does not offer."
        )
    for index, message in enumerate(() if is_first else post.messages):
        if message.get("role") != "user":
            detail = f"messages[{index}] is not a user message. Only a new conversation takes a history."
            raise RequestError("invalid_history", detail, index=index)
    return pair_results(post.messages) if post.messages else {}


def opening_entries(
    state: ConversationState, caller: Caller, agent: Agent, conversation: Conversation, post: Post
) -> list[Entry]:
    """The start of a run and the posted messages, as the next entries of `state`. `agent` is to serve it."""
    tenant_agent = agent.for_tenant(caller.tenant, conversation.agent)
    check_attachments(post, agent)
    answered = check_post(post, tenant_agent, is_first=not state.log)
    start = new_start(
        state.head,
        conversation,
        caller.tenant,
        agent,
        context=conversation.context | caller.context | (post.context or {}),
        tool_choice=post.tool_choice or _default_choice(state, agent, post),
        send_again=() if post.messages else _worth_sending_again(state.run),
        # A key keeps the locale of the last token, since its own tenant's may not be the customer's.
        user_locale=caller.locale or (None if caller.is_user else state.user_locale),
        reads_only=post.is_retry,
    )
    require_context(tenant_agent.snapshot, state.remembered | start.context)
    moment, added = start.at, list[Entry]([start])
    for index, message in enumerate(post.messages):
        seq, body = start.seq + 1 + index, dump(message)
        if call := answered.get(index):
            tool = tenant_agent.tools.get(call.name)
            effect = tool.options.effect if tool else None
            added.append(ImportedResult(seq, moment, body, position=call.position, effect=effect))
        elif message["role"] == "user":
            added.append(UserMessage(seq, moment, body, client_id=post.client_id))
        elif message["role"] == "assistant":
            added.append(ImportedReply(seq, moment, body))
        else:
            added.append(ImportedSystem(seq, moment, body))
    return added


def _worth_sending_again(failed: RunState) -> tuple[int, ...]:
    """What did not fit may fit now, with another model. What a guardrail blocked is never sent again."""
    return failed.ending.refused if failed.ending and failed.code != "filtered_reply" else ()


def _default_choice(state: ConversationState, agent: Agent, post: Post) -> ToolChoice:
    """The agent's choice is for a turn's first step. A resumed run inherits one that was never met."""
    if post.messages:
        return agent.config.tool_choice if post.messages[-1]["role"] == "user" else "auto"
    return state.run.unmet_choice
