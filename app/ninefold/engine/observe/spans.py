"""What traces say about runs, steps and calls."""

from contextlib import AbstractContextManager

from opentelemetry.trace import Span

from ninefold.agents.agent import Agent
from ninefold.domain.entries import Step
from ninefold.domain.jsontext import Json, without_half_characters
from ninefold.domain.messages import Call
from ninefold.engine.leased_run import LeasedRun
from ninefold.loop.endings import End
from ninefold.telemetry.traces import mark_failed

_PROVIDERS = {"mistral": "mistral_ai", "openai": "openai"}


def run_span(leased: LeasedRun) -> AbstractContextManager[Span]:
    return _span(leased, "invoke_agent", leased.conversation.agent, {})


def step_span(leased: LeasedRun, agent: Agent) -> AbstractContextManager[Span]:
    model = agent.models[0]
    known: Json = {"provider.name": _PROVIDERS[model.provider.recipient.dialect], "request.model": model.name}
    return _span(leased, "chat", model.name, known)


def close_step_span(span: Span, outcome: Step | End) -> None:
    if isinstance(outcome, End):
        mark_failed(span, outcome.code)
    elif span.is_recording():
        mark_failed(span, outcome.fault)
        span.set_attributes(
            {
                "gen_ai.provider.name": _PROVIDERS[outcome.request.recipient.dialect],
                "gen_ai.response.model": outcome.request.model,
                "gen_ai.response.finish_reasons": [_plain(outcome.finish or "")],
                "gen_ai.usage.input_tokens": outcome.usage.prompt_tokens,
                "gen_ai.usage.output_tokens": outcome.usage.completion_tokens,
            }
        )


def call_span(leased: LeasedRun, tool: str, call: Call) -> AbstractContextManager[Span]:
    known = {"tool.name": tool, "tool.type": "function", "tool.call.id": call.id and _plain(call.id)}
    return _span(leased, "execute_tool", tool, known)


def _span(leased: LeasedRun, operation: str, subject: str, known: Json) -> AbstractContextManager[Span]:
    about = {"agent.name": leased.conversation.agent, "conversation.id": leased.conversation.id}
    return leased.resources.telemetry.traces.span(operation, subject, about | known)


def _plain(text: str) -> str:
    """A provider chose this text, and one lone surrogate would cost the exporter its whole batch."""
    return without_half_characters(text[:64])
