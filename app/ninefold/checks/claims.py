"""`false_claim`: a statement about a write, or a transfer to staff, that the log does not bear out.

Each statement is compared with the writes that it may be about. The first row that fits decides:

    The statement                            Is stopped
    says that a request was withdrawn        if it is still pending
    says that it did not happen              if that write's outcome is unknown
    tells of a transfer to staff             unless a transfer is called beside it, or a tool has made one
    is about a write that failed             unless a later result, or staff, show that it happened
    is about a write that was done           if it gives another amount
    is about no write, or another order      unless a result or staff show it, or it tells of an old record
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ninefold.checks.amounts import amounts_in, money_in, numbers_in, on_receipts, totals
from ninefold.checks.evidence import Deed, Evidence
from ninefold.checks.grammar import STAFF, grammar
from ninefold.checks.sentences import as_read, sentences
from ninefold.checks.statements import HANDED_OUT, Statement, statements, tells_of_a_withdrawal
from ninefold.checks.statuses import ALREADY, shows, tells
from ninefold.checks.vocabulary import actions_named
from ninefold.domain.entries import PENDING
from ninefold.domain.messages import Call
from ninefold.domain.runs import Approval
from ninefold.tools.meanings import words_of

# Records are booked, changed and paid all the time, and not only by the agent. Another write may do it too.
_EVERYDAY = frozenset({"book", "change", "pay", "message"})
_SIDE_EFFECTS = _EVERYDAY | {"refund"}
_REACHES_STAFF = re.compile("ticket|case|complaint|callback|notify|forward|report", re.IGNORECASE)
_DATED = re.compile(r"\b(?:on|el) (?:(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w* )?\d")
_TOKEN = re.compile(r"[^\W_]+(?:[_-][^\W_]+)*")

NOT_SHOWN = "It said that something was done, or is being done, which the record does not show."
NO_TRANSFER = "It said that the customer is being passed to staff, and no transfer was made."
NOT_KNOWN = "It said how an action ended, and that is not known yet. Staff are checking it."
STILL_PENDING = "It said that a request was withdrawn, and it is still pending. Only a call can withdraw it."
WHICH_ONE = (
    "It said that an action was done, but one such action failed. Say which was done and which was not."
)
OTHER_AMOUNT = "It gave another amount than the one in the record."


def _tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text.lower()))


def _says_already(said: Statement) -> bool:
    return not ALREADY.isdisjoint(_tokens(said.clause))


@dataclass
class Claims:
    evidence: Evidence
    text: str = ""  # The whole reply, once it is known.
    calls: Sequence[Call] = ()  # Those beside it.
    _verdicts: dict[Statement, str | None] = field(default_factory=dict)

    def false_claim(self, sentence: str) -> str | None:
        is_withdrawal = bool(self._set_aside) and tells_of_a_withdrawal(sentence)
        if is_withdrawal and self._is_none_withdrawn:
            return STILL_PENDING
        for statement in statements(sentence, self.evidence.vocabulary):
            if is_withdrawal and "cancel" in statement.actions:
                continue
            if sentence.rstrip().endswith(":") and (at := self._reply.find(sentence, 0, 5000)) >= 0:
                items = self._reply[at + len(sentence) :][:1000].strip().partition("\n\n")[0]
                statement = statement._replace(listed=items.lower())
            if statement not in self._verdicts:
                self._verdicts[statement] = self._fault_of(statement)
            if fault := self._verdicts[statement]:
                return fault
        return None

    @cached_property
    def _set_aside(self) -> list[Approval]:
        steps = (step for run in self.evidence.state.runs for step in run.steps[-1:])
        return [step.set_aside for step in steps if step.set_aside]

    @property
    def _is_none_withdrawn(self) -> bool:
        """Since the last request that is still pending."""
        pending = self.evidence.state.pending
        withdrawn_at = (each.withdrawal.seq for each in self._set_aside if each.withdrawal)
        return bool(pending) and max(pending) > max(withdrawn_at, default=0)

    @cached_property
    def _reply(self) -> str:
        return as_read(self.text)

    def _fault_of(self, said: Statement) -> str | None:
        named = _tokens(f"{said.clause} {said.listed}")
        attempts = [each for each in self._attempts if self._is_about(said, each)]
        done = [each for each in attempts if each.fate == "done"]
        failed = [each for each in attempts if each.fate != "done" and self._stands(each, done)]
        if any(each.target in named for each in attempts):
            failed = [each for each in failed if each.target in named]
        if said.is_denial:
            return self._fault_of_denial(said, failed)
        if said.actions == {STAFF}:
            return None if done or self._reaches_staff(said) else NO_TRANSFER
        if said.tense == "doing" and self.calls:
            return None  # It says what its calls are for.
        if failed and not self._is_about_something_else(said, done, failed):
            return self._fault_after_failure(said, done, failed)
        if done and not self._names_another(_tokens(said.clause), done):
            return self._amount_fault(said, done)
        return None if failed or self._needs_no_write(said) or self._is_shown(said) else NOT_SHOWN

    def _fault_of_denial(self, said: Statement, failed: list[Deed]) -> str | None:
        unknown = [each for each in failed if each.is_unknown and self._is_named(said, each)]
        is_about_the_past = said.tense not in ("promise", "doing", "ongoing")
        is_about_it = unknown and not self._names_another(_tokens(said.clause), unknown)
        return NOT_KNOWN if is_about_the_past and is_about_it else None

    def _reaches_staff(self, said: Statement) -> bool:
        """An unknown outcome or a pending request is with staff already, though the customer is not."""
        if said.tense == "promise" or any(STAFF in actions_named(each.name) for each in self.calls):
            return True
        return said.tense != "doing" and any(
            each.is_unknown or each.code == PENDING for each in self._attempts
        )

    def _fault_after_failure(self, said: Statement, done: list[Deed], failed: list[Deed]) -> str | None:
        named = [each for each in failed if self._is_named(said, each)]
        if self._is_shown(said, failed[-1] if named and not _says_already(said) else None):
            return None
        return NOT_KNOWN if any(each.is_unknown for each in named) else WHICH_ONE if done else NOT_SHOWN

    @cached_property
    def _attempts(self) -> list[Deed]:
        """The writes. One that was refused as a repeat is left out if the first still speaks for it."""
        attempts, last_done = list[Deed](), dict[str | None, Deed]()
        for each in self.evidence.writes:
            last, actions = last_done.get(each.target), self.evidence.vocabulary.actions_of(each.name)
            is_undone = (
                last
                and (last.name, last.arguments) != (each.name, each.arguments)
                and not actions & HANDED_OUT
            )
            if (
                each.code != "repeated_call"
                or is_undone
                or all(other.name != each.name for other in attempts)
            ):
                attempts.append(each)
            if each.fate == "done":
                last_done[each.target] = each
        return attempts

    def _is_named(self, said: Statement, write: Deed) -> bool:
        """A bare "it" is the last write, and "the payment" may be a refund."""
        if not said.actions:
            return write is self._attempts[-1]
        its_actions = self.evidence.vocabulary.actions_of(write.name)
        return bool(
            said.actions & its_actions or ("pay" in said.actions and its_actions & {"refund", "voucher"})
        )

    def _is_about(self, said: Statement, write: Deed) -> bool:
        """Is it that write, or something which that write may do as well?"""
        if self._is_named(said, write):
            return True
        if not said.actions:
            return False
        vocabulary = self.evidence.vocabulary
        its_actions = vocabulary.actions_of(write.name)
        if STAFF in its_actions:
            return False
        if said.actions == {STAFF}:  # A ticket passes the matter on, though not the customer.
            return said.tense != "doing" and bool(_REACHES_STAFF.search(write.name))
        if not said.actions.isdisjoint(vocabulary.actions):  # There is a tool for it, and this is another.
            return said.actions <= _EVERYDAY and write.fate == "done" and not self._has_tried(said)
        # A cancellation may refund, and `manage_order` may do anything.
        if said.actions <= _SIDE_EFFECTS or all(each.startswith("tool:") for each in its_actions):
            return True
        tool = vocabulary.tools.get(write.name)
        return not said.actions.isdisjoint(
            actions_named(f"{tool and tool.description} {write.arguments}"[:500])
        )

    def _has_tried(self, said: Statement) -> bool:
        return any(said.actions & self.evidence.vocabulary.actions_of(each.name) for each in self._attempts)

    def _stands(self, failure: Deed, done: list[Deed]) -> bool:
        """Has no later write made up for it? In a later turn, any write that was done since will do."""
        later = [each for each in done if each.finished.result.seq > failure.finished.result.seq]
        if not (failure.is_of_this_turn or failure.is_unknown):
            return not later
        is_real = failure.target in self._named_by_people or failure.is_unknown
        return not any(
            each.name == failure.name and (each.target == failure.target or not is_real) for each in later
        )

    @cached_property
    def _named_by_people(self) -> set[str]:
        reads = (each.text for each in self.evidence.records if not each.is_write and each.fate == "done")
        return _tokens(" ".join([self.evidence.from_customer, *reads]))

    def _is_about_something_else(self, said: Statement, done: list[Deed], failed: list[Deed]) -> bool:
        """Than these failures: about a new try, an old record, or one of the writes that were done."""
        is_everyday = bool(said.actions) and said.actions <= _EVERYDAY
        if said.tense == "promise":
            return is_everyday or not any(each.is_of_this_turn or each.is_unknown for each in failed)
        if said.is_only_begun and self.evidence.state.pending:  # As in "your refund has been requested".
            return all(each.code in (PENDING, "repeated_call") for each in failed) or self._admits_a_failure
        if said.is_only_begun and self._admits_a_failure:  # As in "I requested it, but it was declined".
            return True
        if not done and all(each.code == "repeated_call" and not each.is_unknown for each in failed):
            # It was made in another conversation.
            return said.tense not in ("own", "doing") or _says_already(said)
        if not done:
            return is_everyday and said.tense in ("past", "state") and not said.is_fresh and self._has_read
        named, of_done = _tokens(f"{said.clause} {said.listed}"), {each.target for each in done}
        if any(each.target in named - of_done for each in failed):
            return False
        figures = {figure for _, each in amounts_in(said.clause) for figure in each}
        of_failed = set[object]().union(*map(_marks, failed))
        return any((named | figures) & (_marks(each) - of_failed) for each in done) or self._admits_a_failure

    @cached_property
    def _admits_a_failure(self) -> bool:
        text = self._reply[:5000].lower()
        said = (
            each for sentence in sentences(text) for each in statements(sentence, self.evidence.vocabulary)
        )
        languages = grammar().languages
        return any(each.finds("admission", text) or each.finds("failure", text) for each in languages) or any(
            each.is_denial for each in said
        )

    def _names_another(self, named: set[str], done: list[Deed]) -> bool:
        """As in "A2 has been refunded", when only A1 has. An id of the same length is taken for one."""
        lengths = {len(each.target or "") for each in done}
        ids = {
            each for each in named if len(each) in lengths and re.search(r"\d", each) and not each.isdigit()
        }
        return not all(any(each in _tokens(deed.text) for deed in reversed(done)) for each in ids)

    def _amount_fault(self, said: Statement, done: list[Deed]) -> str | None:
        """The customer's own figure is in the evidence, and yet it may not be the one that was paid."""
        given = {figure for _, each in amounts_in(said.clause) for figure in each}
        paid = [sum(map(sum, money_in(each.arguments).values())) for each in done]
        if not (given and all(paid)) or said.tense == "promise" or given & on_receipts(done):
            return None
        known = {sum(paid), *paid}.union(*({*numbers_in(each.text), *totals(each)} for each in done))
        # If the customer has named the amount, that tells whether the tool counts in cents.
        asked = set(numbers_in(self.evidence.from_customer[-5000:]))
        in_cents, is_whole = {each // 100 for each in known}, not asked.isdisjoint(paid)
        if is_whole != any(each // 100 in asked for each in paid):
            return None if given & (known if is_whole else in_cents) else OTHER_AMOUNT
        return None if given & (known | in_cents) else OTHER_AMOUNT

    @cached_property
    def _has_read(self) -> bool:
        return any(not each.is_write and each.fate == "done" for each in self.evidence.records)

    def _needs_no_write(self, said: Statement) -> bool:
        """Nothing has been tried, or only for something else."""
        if not said.actions or said.tense == "promise" or (said.tense == "state" and not said.is_particular):
            return True
        if said.tense == "past" and self._has_read and _DATED.search(said.clause):
            return True
        if said.tense in ("own", "doing") or not said.actions <= _EVERYDAY:
            return False
        has_a_tool = not said.actions.isdisjoint(self.evidence.vocabulary.actions)
        if said.tense in ("perfect", "ongoing"):
            return not (said.is_fresh or (said.is_particular and (has_a_tool or not self._has_read)))
        return (self._has_read and not (said.is_fresh and has_a_tool)) or not has_a_tool

    def _is_shown(self, said: Statement, failure: Deed | None = None) -> bool:
        """Do staff say it, or a result after that failure? No read shows that the agent did it."""
        evidence, named = self.evidence, _tokens(said.clause)
        ids = {each for each in named if re.search(r"\d", each) and re.search("[a-z]", each)}
        ids = {failure.target} if failure and failure.target else ids
        for deed in reversed(evidence.records[-50:]):
            if failure and deed.finished.result.seq < failure.finished.result.seq:
                break
            is_its = not ids or deed.target in named | ids or not ids.isdisjoint(_tokens(deed.text))
            may_show = (deed.is_write and deed.fate == "done") or said.tense not in ("own", "doing")
            if is_its and may_show and shows(deed, said, evidence.vocabulary):
                return True
        told = [each for each in sentences(evidence.instructions) if ids & _tokens(each)] if ids else []
        return tells("\n".join([evidence.from_staff, *told]), said, evidence.vocabulary)


def _marks(write: Deed) -> set[object]:
    values = " ".join(str(value) for _, value in write.arguments)
    return {
        write.target,
        *(each for each in _tokens(values) if re.search(r"\d", each)),
        *numbers_in(values),
        *words_of(write.name)[1:],
    }
