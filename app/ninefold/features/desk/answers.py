"""What the desk answers."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import get_args

from ninefold.domain.actor import Actor
from ninefold.domain.attachments import Kind as AttachmentKind
from ninefold.features.desk.store.counts import Kind, Work
from ninefold.features.desk.store.waiting import WithStaff
from ninefold.ids import timestamp
from ninefold.service import answers, views
from ninefold.service.answers import Colleague


@dataclass(frozen=True)
class DeskItem(answers.ConversationRow):
    handoff: answers.Handoff
    waiting_since: answers.Timestamp | None  # None if staff have answered.
    text: str  # A line of the user's last message.
    attachments: list[AttachmentKind]  # Those of that message.
    assignee: Colleague | None


@dataclass(frozen=True)
class HandoffOptions:
    may_ask_for_staff: bool  # A user's token may hand a conversation off.


@dataclass(frozen=True)
class Split:
    mine: int = 0
    nobody: int = 0
    others: int = 0


@dataclass(frozen=True)
class Counts:
    waiting: Split
    answered: Split
    approvals: Split  # Only those that staff decide.
    unknown_outcomes: Split
    follow_ups: Split
    assignees: dict[str, Colleague]  # By the id of each assigned conversation that has any of that work.
    me: Colleague


@dataclass(frozen=True)
class Note:
    id: str
    conversation_id: str
    content: str
    by: str | None
    key_id: str
    key_name: str | None
    created_at: answers.Timestamp


def colleague(actor: Actor) -> Colleague:
    return Colleague(actor.id, actor.name)


def desk_item(row: WithStaff) -> DeskItem:
    return DeskItem(
        **vars(views.conversation_row(row.conversation)),
        handoff=views.handoff_answer(row.handoff, for_user=False),
        waiting_since=None if row.waiting_since is None else timestamp(row.waiting_since),
        text=row.text,
        attachments=row.attachments,
        assignee=colleague(row.assignee) if row.assignee else None,
    )


def counts(work: list[Work], me: Actor) -> Counts:
    sums: defaultdict[Kind, Counter[str]] = defaultdict(Counter)
    for kind, _, assignee, amount in work:
        sums[kind]["nobody" if not assignee else "mine" if assignee.id == me.id else "others"] += amount
    return Counts(
        **{kind: Split(**sums[kind]) for kind in get_args(Kind)},
        # `as_json` leaves a dictionary as it is.
        assignees={its: answers.as_json(colleague(holder)) for _, its, holder, _ in work if its and holder},
        me=colleague(me),
    )
