"""What the service tells a model in the course of a conversation, and tells the customer in a model's place.

A small model may repeat any of it word for word. So each note is true, and none repeats a false statement.
Stored steps are rebuilt with `BACK_FROM_STAFF`, the two `BEFORE_` notes and those about a settlement and a
withdrawal, so those must never change.
"""

from collections.abc import Iterable, Mapping

from ninefold.domain.entries import ApprovalRequested, Fate, OutcomeSettled
from ninefold.domain.receipts import Receipt, all_receipts
from ninefold.domain.state import ConversationState

BACK_FROM_STAFF = (
    "(Note from the service: staff have given this conversation back. The assistant answers from here on.)"
)

BEFORE_A_RESUMED_CALL = (
    "(Note from the service: the customer has written nothing new. A call that was pending is taken up now. "
    "Tell the customer its result.)"
)

BEFORE_AN_OPENING = "(Note from the service: the customer has not written yet. We write first.)"

RULE_CRASHED = "A rule could not check it."

_MOST_RECEIPTS = 8
_WORD_OF: dict[Fate, str] = {"done": "done", "not_run": "not_done", "no_effect": "not_done"}
_FOR_THE_MODEL = {"done": "{}: done.", "not_done": "{}: not done.", "not_confirmed": "{}: not confirmed yet."}


def about_settlement(entry: OutcomeSettled) -> str:
    outcome = "it did happen, and is done" if entry.resolution == "happened" else "it did not happen"
    what = entry.call_label or entry.tool.replace("_", " ")
    return f"(Note from the service: an outcome that was unknown has now been checked. {what}: {outcome}.)"


def about_withdrawal(request: ApprovalRequested) -> str:
    what = request.call_label or request.tool.replace("_", " ")
    return f"(Note from the service: a request that waited for approval was withdrawn. {what}: not done.)"


def correction(state: ConversationState, reasons: Iterable[str], *, has_calls: bool) -> str:
    """Its first line is for the model alone. The others are facts, which the model may pass on."""
    record: list[str] = []
    said = [
        "Note from the service: your last message was stopped before the customer had all of it.",
        *reasons,
    ]
    if not has_calls:
        record = _record(state, _FOR_THE_MODEL) or (
            [] if state.writes else ["No action has been carried out."]
        )
        said.append("Write your whole answer again, and say only what is known to be true.")
        said.append("Call a tool only if the customer's request needs it.")
        said += ["The record of this conversation's actions follows."] if record else []
    first_line = " ".join([*said, "Do not mention this note."])
    return "\n".join([f"({first_line})", *record])


def in_place_of_a_reply(state: ConversationState, words: Mapping[str, str]) -> str:
    """`words` are those of the customer's language."""
    lines = "\n".join(f"- {each}" for each in _record(state, words))
    return f"{words['apology']}\n\n{lines}".strip()


def _record(state: ConversationState, words: Mapping[str, str]) -> list[str]:
    """A repeat that was refused would read as if the write had failed."""
    receipts = all_receipts(state)
    made = [each for each in receipts if not (each.result and each.result.outcome == "repeated_call")]
    return list(dict.fromkeys(_in_words(each, words) for each in made[-_MOST_RECEIPTS:]))


def _in_words(receipt: Receipt, words: Mapping[str, str]) -> str:
    """A model chose the values in a summary, and a chat would draw a link among them."""
    label = receipt.call_label
    if not label or any(each in label for each in ("](", "://", "www.")):
        label = receipt.tool.replace("_", " ").capitalize()
    return words[_WORD_OF.get(receipt.fate, "not_confirmed")].format(label.rstrip("."))
