"""Finds the failures that a provider delivers with HTTP 200."""

from ninefold.domain.entries import Fault, Opening, Spoken, StaffMessage, Step, UserMessage
from ninefold.domain.jsontext import Json
from ninefold.domain.messages import calls_of, has_ended_thinking, plain_text, spoken_text
from ninefold.domain.tool_choice import ToolChoice, named

# How chat templates mark a call. In the text, they mean that the server failed to parse one.
CALL_MARKERS = ("[TOOL_CALLS]", "[ARGS]{", "<tool_call>", "<function=", "<|python_tag|>")
CUT_OFF = ("length", "model_length")
# The text of a step with any other fault is hidden, so a new kind of fault cannot leak.
HARMLESS_TO_SHOW: tuple[Fault | None, ...] = (
    None,
    "truncated_reply",
    "truncated_call",
    "tool_choice_ignored",
)


def find_fault(
    message: Json, finish: str | None, choice: ToolChoice, *, thinks_first: bool = False
) -> Fault | None:
    calls, text = calls_of(message), spoken_text(message, thinks_first=thinks_first).strip()
    if finish == "content_filter":
        return "filtered_reply"
    if calls and (choice == "none" or any(named(choice) not in (None, call.name) for call in calls)):
        return "tool_choice_ignored"
    if finish in CUT_OFF:
        return "truncated_call" if calls else "truncated_reply"
    if calls:
        return None
    if not text:
        return "empty_reply"
    return None if choice in ("auto", "none") else "tool_choice_ignored"


def _is_all_thinking(step: Step) -> bool:
    """A whole answer with no tag is one that the model gave without thinking."""
    is_unfinished = step.finish in CUT_OFF or bool(step.calls)
    return step.thinks_first and is_unfinished and not has_ended_thinking(step.message)


def shown_text(entry: Spoken) -> str:
    """What a user may read of a message: no thinking, and no text that was filtered, stopped or invalid."""
    if isinstance(entry, UserMessage | StaffMessage | Opening):
        return plain_text(entry.message.get("content"))
    if isinstance(entry, Step) and entry.is_stopped:
        return entry.text[: entry.released]
    if isinstance(entry, Step) and (entry.fault not in HARMLESS_TO_SHOW or _is_all_thinking(entry)):
        return ""
    text = entry.text if isinstance(entry, Step) else spoken_text(entry.message)
    # No check has seen imported text, or a step from before the third version of the repair rules.
    is_checked = isinstance(entry, Step) and (entry.has_output or entry.request.repair_version >= 3)
    return text if text.strip() and (is_checked or not any(each in text for each in CALL_MARKERS)) else ""


def is_visible(entry: Spoken) -> bool:
    return bool(shown_text(entry) or (isinstance(entry, UserMessage) and entry.attachments))
