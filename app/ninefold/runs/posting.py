"""Turns what a client posts into the entries that open a run."""

import secrets
import time
from dataclasses import dataclass, field

from ninefold.agents.agent import Agent
from ninefold.auth.callers import Caller, forbidden
from ninefold.errors import Refusal
from ninefold.store.rows import Conversation
from ninefold.transcript.entries import Log
from ninefold.transcript.history import pair_results
from ninefold.transcript.jsontext import Json, dump
from ninefold.transcript.request import ToolChoice


@dataclass(frozen=True)
class Post:
    messages: list[Json] = field(default_factory=list)
    context: Json | None = None
    tool_choice: ToolChoice | None = None
    user: str | None = None
    client_id: str | None = None  # a frontend's own id for its one message

    def check_allowed(self, caller: Caller) -> None:
        if not caller.is_user:
            return
        for name in ("user", "context", "tool_choice"):
            if getattr(self, name) is not None:
                raise forbidden(f"A user token cannot set {name}.")
        if any(message.get("role") != "user" for message in self.messages):
            raise forbidden("A user token can post only user messages.")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def add_run(log: Log, caller: Caller, agent: Agent, conversation: Conversation, post: Post) -> None:
    """Adds the start of a run and the posted messages to `log`, or refuses them."""
    offer, moment = agent.offer(caller.tenant), time.time()
    if post.tool_choice and not offer.allows(post.tool_choice):
        raise Refusal(
            422, "invalid_tool_choice", "tool_choice asks for a tool that this agent does not offer."
        )
    for index, message in enumerate(post.messages if log else ()):
        if message.get("role") != "user":
            detail = f"messages[{index}] is not a user message. Only a new conversation takes a history."
            raise Refusal(422, "invalid_history", detail, index=index)
    answered = pair_results(post.messages) if post.messages else {}
    choice = post.tool_choice or _default_choice(log, agent, post)
    context = conversation.context | caller.context | (post.context or {}) | caller.tenant.context
    log.add(
        "run_started",
        moment,
        run=new_id("run"),
        context=context or None,
        tool_choice=None if choice == "auto" else choice,
        send_again=None if post.messages else _worth_sending_again(log),
    )
    for index, message in enumerate(post.messages):
        call = answered.get(index)
        tool = offer.tools.get(call.name) if call else None
        facts = {"call": call and call.position, "effect": tool and tool.options.effect}
        imported = None if message["role"] == "user" else True
        log.add(message["role"], moment, dump(message), imported=imported, client_id=post.client_id, **facts)


def _worth_sending_again(log: Log) -> list[int] | None:
    """What did not fit may fit now, with another model. What a guardrail blocked is never sent again."""
    ending = log.last_run.ending
    return None if ending.get("code") == "filtered_reply" else ending.get("refused")


def _default_choice(log: Log, agent: Agent, post: Post) -> ToolChoice:
    """The agent's choice is for a turn's first step. A resumed run inherits one that was never met."""
    if post.messages:
        return agent.config.tool_choice if post.messages[-1]["role"] == "user" else "auto"
    failed = log.last_run
    met = any("fault" not in step.facts for step in failed.steps)
    return "auto" if met else failed.start.facts.get("tool_choice", "auto")
