"""Runs the six checks over one reply, sentence by sentence, and releases a stream's pieces as they pass."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ninefold.checks.amounts import Amounts
from ninefold.checks.claims import Claims
from ninefold.checks.evidence import Evidence
from ninefold.checks.leaks import leaked_internals, leaked_tool_call, wordings
from ninefold.checks.references import References
from ninefold.checks.sentences import SENTENCE_END, as_read, sentences
from ninefold.domain.entries import CheckName
from ninefold.domain.messages import Call
from ninefold.prompt.snapshot import ROUTER

_LONGEST_PIECE = 20_000
_EARLY_TRIES = 3


class Objection(NamedTuple):
    reason: str  # For the model. It never repeats the false statement.
    sentence: str = ""  # For staff.


class Reading:
    """One reading of a reply. Each check keeps what it has worked out for the sentences that follow."""

    def __init__(
        self, evidence: Evidence, names: Collection[CheckName], text: str = "", calls: Sequence[Call] = ()
    ) -> None:
        state, references = evidence.state, References(evidence)
        notes = wordings(state.summary.text) if state.summary else set()
        if step := state.to_correct:
            notes |= wordings((step.correction or "").partition("\n")[0])
        checks: dict[CheckName, Callable[[str], str | None]] = {
            "leaked_internals": lambda sentence: leaked_internals(sentence, notes),
            "false_claim": Claims(evidence, text, calls).false_claim,
            "wrong_amount": Amounts(evidence).wrong_amount,
            "unknown_link": references.unknown_link,
            "unknown_id": references.unknown_id,
        }
        self._checks = {name: check for name, check in checks.items() if name in names}
        self._tools = (*evidence.vocabulary.tools, ROUTER) if "leaked_tool_call" in names else None

    def objections(self, text: str) -> dict[CheckName, Objection]:
        """Each check's first. Of a leaked call there is nothing more to say."""
        if self._tools and (reason := leaked_tool_call(text, self._tools)):
            return {"leaked_tool_call": Objection(reason)}
        found: dict[CheckName, Objection] = {}
        for sentence in filter(str.strip, dict.fromkeys(map(as_read, sentences(text)))):
            for name, check in self._checks.items():
                if name not in found and (reason := check(sentence)):
                    found[name] = Objection(reason, sentence.strip()[:300])
        return found

    def may_release(self, piece: str) -> bool:
        """A call that is written out may run over many lines, so its opening is enough to hold it back."""
        is_open = (
            piece.count("{") > piece.count("}")
            or "```" in piece
            or piece.strip() in ("[", *(self._tools or ()))
        )
        return not (self._tools and is_open) and not self.objections(piece)


class Gate:
    """Lets a stream through sentence by sentence. From the first that does not pass, it holds everything.

    That decides nothing: the whole reply is checked when it has arrived, and the rest follows if it passes.
    """

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._open = ""  # The sentence that is arriving.
        self._sent = self._tries = 0  # How much of it is out already, and how often that was tried.
        self._is_shut = False

    def add(self, text: str) -> str:
        self._is_shut |= len(self._open) + len(text) > _LONGEST_PIECE
        if self._is_shut:
            return ""
        searched, released = max(len(self._open) - 5, 0), ""
        self._open += text
        while end := SENTENCE_END.search(
            self._open, max(searched, len(self._open) - len(self._open.lstrip()))
        ):
            if not self._reading.may_release(piece := self._open[: end.end()]):
                self._is_shut = True
                return released
            released, self._open = released + piece[self._sent :], self._open[end.end() :]
            searched = self._sent = self._tries = 0
        # A last full stop may yet be part of a number or a link. The sentence is then checked again.
        if text.endswith((".", "!", "?")) and self._tries < _EARLY_TRIES:
            self._tries += 1
            if self._reading.may_release(self._open):
                released, self._sent = released + self._open[self._sent :], len(self._open)
        return released
