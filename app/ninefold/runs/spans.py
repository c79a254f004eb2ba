"""What traces say about runs, steps and calls."""

from contextlib import AbstractContextManager

from opentelemetry.trace import Span

from ninefold.agents.agent import Agent
from ninefold.loop.endings import End
from ninefold.runs.owned import OwnedRun
from ninefold.telemetry.traces import mark_failed
from ninefold.transcript.jsontext import Json
from ninefold.transcript.messages import Call
from ninefold.transcript.outgoing import Recipient

_PROVIDERS = {"mistral": "mistral_ai", "openai": "openai"}


def run_span(owned: OwnedRun) -> AbstractContextManager[Span]:
    return _span(owned, "invoke_agent", owned.conversation.agent, {})


def step_span(owned: OwnedRun, agent: Agent) -> AbstractContextManager[Span]:
    model = agent.models[0]
    known: Json = {"provider.name": _PROVIDERS[model.provider.recipient.dialect], "request.model": model.name}
    return _span(owned, "chat", model.name, known)


def close_step_span(span: Span, owned: OwnedRun, ending: End | None) -> None:
    if ending:
        mark_failed(span, ending.code)
    elif span.is_recording():
        facts = owned.log[-1].facts
        mark_failed(span, facts.get("fault"))
        span.set_attributes(
            {
                "gen_ai.provider.name": _PROVIDERS[Recipient.of(owned.log[-1]).dialect],
                "gen_ai.response.model": facts["model"],
                "gen_ai.response.finish_reasons": [_plain(facts.get("finish", ""))],
                "gen_ai.usage.input_tokens": facts["usage"][0],
                "gen_ai.usage.output_tokens": facts["usage"][1],
            }
        )


def call_span(owned: OwnedRun, tool: str, call: Call) -> AbstractContextManager[Span]:
    known = {"tool.name": tool, "tool.type": "function", "tool.call.id": call.id and _plain(call.id)}
    return _span(owned, "execute_tool", tool, known)


def _span(owned: OwnedRun, operation: str, subject: str, known: Json) -> AbstractContextManager[Span]:
    about = {"agent.name": owned.conversation.agent, "conversation.id": owned.conversation.id}
    return owned.resources.telemetry.traces.span(operation, subject, about | known)


def _plain(text: str) -> str:
    """A provider chose this text, and one lone surrogate would cost the exporter its whole batch."""
    return text[:64].encode(errors="replace").decode()
