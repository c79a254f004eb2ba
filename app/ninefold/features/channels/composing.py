"""What a widget would have shown of a log, as the messages of a channel.

A message holds all that has happened until the conversation comes to rest: a run ends or waits, staff write,
or a receipt changes. It is named by the entry at that point, so two replicas never compose it twice.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import CallResult, Fate, RunEnded
from ninefold.domain.jsontext import readable
from ninefold.domain.state import ConversationState, apply
from ninefold.features.channels.consent import IN_PLACE_OF_A_CODE
from ninefold.features.channels.files import left_out_in
from ninefold.features.channels.formatting import from_markdown, in_parts, printable
from ninefold.service import answers, events
from ninefold.texts import failure_words, words

_LONGEST_TEXT = 1600  # Twilio's limit.
_WORD_OF: dict[Fate, str] = {
    "done": "receiptDone",
    "fell_back": "receiptFellBack",
    "not_run": "receiptNotRun",
    "no_effect": "receiptNoEffect",
    "may_have_run": "receiptMayHaveRun",
}


class Part(NamedTuple):
    seq: int
    part: int
    text: str
    asks_consent: bool


def compose(
    conversation: Conversation, state: ConversationState, first: int, *, discloses: bool
) -> Iterator[Part]:
    """The messages for the entries from `first` on."""
    still_open = [each.request.seq for each in state.open_approvals]
    then, draft = state.before(first), _Draft(conversation, still_open)
    for entry in state.between(first):
        apply(then, entry)
        locale = then.run.start.locale
        for event in events.events_of(conversation, then, for_user=True):
            draft.add(event, then)
        is_followed = isinstance(entry, RunEnded) and then.run.is_refused_by_message
        if then.run.status != "running" and not is_followed and (blocks := draft.blocks):
            if discloses:
                blocks.insert(0, then.run.start.disclosure or words(locale)["disclosure"])
            texts = _parts(conversation, blocks, draft.request)
            for number, text in enumerate(texts):
                yield Part(entry.seq, number, text, bool(draft.request) and number == len(texts) - 1)
            draft, discloses = _Draft(conversation, still_open), False


def _parts(conversation: Conversation, blocks: list[str], request: str) -> list[str]:
    """A request for consent is the last block. It stays in one part, if it fits in one."""
    whole = printable("\n\n".join(blocks))
    if conversation.medium == "email":
        return [whole]
    if len(parts := list(in_parts(whole, _LONGEST_TEXT))) == 1 or not request:
        return parts
    apart = printable("\n\n".join(blocks[:-1])), printable(request)
    return [part for each in apart for part in in_parts(each, _LONGEST_TEXT)]


@dataclass
class _Draft:
    conversation: Conversation
    still_open: Collection[int]  # The seqs of the requests for approval that can still be answered.
    said: list[str] = field(default_factory=list)
    receipts: dict[str, str] = field(default_factory=dict)  # The last line for each write.
    request: str = ""
    _notice: str = ""  # Who has the conversation now. It is told only once somebody speaks.

    @property
    def blocks(self) -> list[str]:
        return list(filter(None, [*self.said, "\n".join(self.receipts.values()), self.request]))

    def add(self, event: events.StoredEvent, then: ConversationState) -> None:
        shown = words(then.run.start.locale, "widget")
        match event:
            case events.UserSpoke() if not then.handoff:
                self.said += left_out_in(event.message.content, shown)
            case events.AgentSpoke() | events.OtherSpoke():
                self._add_message(event.message, shown)
            case events.HandoffStarted() if then.run.ending:  # A run that hands off says so itself.
                self._notice = "withStaff"
            case events.HandoffEnded():
                self._notice = "" if self._notice == "withStaff" else "withAgent"
            case events.ReceiptChanged(receipt=receipt):
                self._add_receipt(receipt, then, shown)
            case events.ApprovalRequested() if event.seq in self.still_open:
                self._add_request(event.run.approvals[0], shown)
            case events.RunFinished(run=run) if run.code and not then.run.notice:
                self.said.append(failure_words(run.code, run.locale))

    def _add_receipt(
        self, receipt: answers.Receipt, then: ConversationState, shown: Mapping[str, str]
    ) -> None:
        """A repeat that was refused has none here: it would read as if the write had failed."""
        is_repeat = isinstance(entry := then.log[-1], CallResult) and entry.outcome == "repeated_call"
        if receipt.fate in _WORD_OF and (not is_repeat or then.run.steps[-1].approvals):
            label = _label(receipt.summary, receipt.tool).rstrip(".")
            self.receipts[receipt.id] = f"{label}: {shown[_WORD_OF[receipt.fate]]}."

    def _add_message(self, message: answers.VisibleMessage, shown: Mapping[str, str]) -> None:
        if self._notice:
            self.said.append(shown[self._notice])
        self._notice = ""
        self.said.append(from_markdown(message.content, for_whatsapp=self.conversation.medium == "whatsapp"))
        if lines := [
            f"- {each.title}: {each.url}" if each.url else f"- {each.title}" for each in message.sources
        ]:
            self.said.append("\n".join([f"{shown['sources']}:", *lines]))

    def _add_request(self, approval: answers.Approval, shown: Mapping[str, str]) -> None:
        label = _label(approval.summary, approval.tool, approval.arguments)
        if approval.approver == "staff":
            self.said.append(f"{label}\n{shown['waitingForStaff']}")
            return
        asks = words(approval.locale, "channels")
        how = asks["ask_for_code" if self.conversation.may_be_forged else "ask_for_yes"]
        self.request = f"{shown['confirm']}\n{label}\n\n{how.format(IN_PLACE_OF_A_CODE)}"


def _label(summary: str | None, tool: str, arguments: Mapping[str, Any] | None = None) -> str:
    """Without a summary the call is spelt out, so that nobody approves what they cannot see."""
    given = [
        f"{name.replace('_', ' ')}: {readable(each)}"
        for name, each in (arguments or {}).items()
        if each not in (None, "")
    ]
    return summary or tool.replace("_", " ").capitalize() + (f" ({', '.join(given)})" if given else "")
