"""Caps and repeat windows: how they hold across conversations, replicas and crashes.

A cap counts for a subject, such as one user of one tenant. Each write adds a charge to its subject, in the
very commit that records the write's start, and under a lock on that subject. So there is no moment at which a
write has started and is not counted, and no two writes can both see the same room. If the charge would pass
the cap, nothing is stored, and the write does not start. A repeat window is a cap of one on "this write by
this user".

A subject has a running total, so that a check does not add up its history. The check takes off the charges
that have left the window since the last one, and deletes them. To give a charge back, it is dated to 1970,
and the next check takes it off like any other old one. That needs no lock.

A lock is tried and never waited for, so there can be no deadlock, and a busy subject holds up no other run
in a shared commit. The append that did not get its locks is tried again shortly.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import (
    ARRAY,
    Double,
    Text,
    bindparam,
    delete,
    func,
    insert,
    null,
    select,
    tuple_,
    union_all,
    update,
)
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.dialects import now
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import cap_charges, cap_totals

_MOST_OLD_AT_ONCE = 500  # It bounds one check's work, however many charges have left the window at once.
_MOST_FORGOTTEN_AT_ONCE = 50
_EXACT = Context(prec=120)  # It holds any sum of the amounts that a cap accepts.

_charge, _total = cap_charges.c, cap_totals.c
_SUBJECTS: Any = bindparam("subjects", expanding=True)
_EACH = func.unnest(bindparam("subjects", type_=ARRAY(Text))).column_valued("subject")
_TRY_LOCKS = Prepared(select(_EACH).where(func.pg_try_advisory_xact_lock(func.hashtextextended(_EACH, 0))))
_OLD = (
    select(_charge.subject, _charge.amount, _charge.call)
    .where(
        _charge.subject.in_(_SUBJECTS),
        _charge.at <= func.coalesce(now() - bindparam("window", type_=Double), 0),
    )
    .order_by(_charge.subject, _charge.at)
    .limit(_MOST_OLD_AT_ONCE)
)
# It is one statement, so that the totals and the charges agree even without the lock.
_TOTALS = select(_total.subject, _total.used, null()).where(_total.subject.in_(_SUBJECTS))
_TOTALS_AND_OLD = Prepared(union_all(select(_OLD.subquery()), _TOTALS))
_DELETE = Prepared(
    delete(cap_charges).where(_charge.call == bindparam("key"), _charge.subject == bindparam("whose"))
)
_ADD = Prepared(insert(cap_charges).values(at=now()))
# A row that is locked is being deleted, since it has left the window.
_HELD = select(_charge.call, _charge.subject).where(_charge.call.in_(bindparam("keys", expanding=True)))
_GIVE_BACK = (
    update(cap_charges)
    .where(tuple_(_charge.call, _charge.subject).in_(_HELD.with_for_update(skip_locked=True).correlate(None)))
    .values(at=0)
)


class Charge(NamedTuple):
    call: str  # The write's idempotency key.
    subject: str
    amount: Decimal
    most: Decimal | None  # None if staff have approved it, so that it counts whatever the total.
    window: float | None
    name: str  # Of the cap or the tool.
    tenant: str
    is_former: bool = False  # Only an older release can have begun to count under this subject.


Overruns = dict[str, Decimal]  # For each subject that would pass its maximum: what it has used already.


@dataclass
class _Totals:
    used: defaultdict[str, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    old: list[tuple[str, str]] = field(default_factory=list)  # The call and subject of what was taken off.
    behind: set[str] = field(default_factory=set)  # These subjects may have more to take off.

    def overruns(self, charges: Sequence[Charge]) -> Overruns | None:
        """None if it cannot be said yet."""
        over = {
            each.subject: self.used[each.subject]
            for each in charges
            if each.most is not None and _EXACT.add(self.used[each.subject], each.amount) > each.most
        }
        return over if self.behind.isdisjoint(over) else None


class Caps:
    def __init__(self, database: Database) -> None:
        self._database = database
        times = {"updated_at": now(), "expires_at": now() + bindparam("window", type_=Double)}
        adding = database.insert(cap_totals).values(times)
        new = {name: adding.excluded[name] for name in ("used", "tenant", *times)}
        self._set_totals = Prepared(adding.on_conflict_do_update(index_elements=["subject"], set_=new))

    async def preview(self, charges: Sequence[Charge]) -> Overruns:
        """What `take` would say now. It takes nothing, and promises nothing."""
        return (await _read(partial(self._database.read, _TOTALS_AND_OLD), charges)).overruns(charges) or {}

    async def take(
        self, connection: AsyncConnection, writes: Sequence[Sequence[Charge]]
    ) -> list[Overruns | None]:
        """Adds all of a write's charges, or none. Gives each write's overruns, or None to try it again."""
        locked = await self._try_locks(connection, {each.subject for write in writes for each in write})
        ours = [each for write in writes for each in write if each.subject in locked]
        totals, taken = await _read(partial(_TOTALS_AND_OLD.run, connection), ours), list[Charge]()
        answers = []
        for write in writes:
            has_locks = all(each.subject in locked for each in write)
            answers.append(totals.overruns(write) if has_locks else None)
            for each in write if answers[-1] == {} else ():
                if totals.used[each.subject] or not each.is_former:
                    totals.used[each.subject] = _EXACT.add(totals.used[each.subject], each.amount)
                    taken.append(each)
        changed = {subject for _, subject in totals.old} | {each.subject for each in taken}
        new_totals = [
            {
                "subject": subject,
                "used": str(totals.used[subject]),
                "window": each.window,
                "name": each.name,
                "tenant": each.tenant,
            }
            for subject, each in {each.subject: each for each in ours if each.subject in changed}.items()
        ]
        for statement, values in (
            (_DELETE, [{"key": call, "whose": subject} for call, subject in totals.old]),
            (_ADD, [{"call": e.call, "subject": e.subject, "amount": str(e.amount)} for e in taken]),
            (self._set_totals, new_totals),
        ):
            await statement.run_many(connection, values)
        return answers

    async def forget_expired(self, windows: Mapping[str, float | None]) -> None:
        """Deletes the subjects whose charges have left both their own window and today's for that name."""
        expired = select(_total.subject).where(_total.expires_at < now())
        for name, window in windows.items():
            start = 0 if window is None else now() - window
            expired = expired.where((_total.name != name) | (_total.updated_at < start))
        while found := await self._database.read(expired.limit(_MOST_FORGOTTEN_AT_ONCE)):
            async with self._database.transaction(slow=True) as connection:
                if not (locked := await self._try_locks(connection, [row.subject for row in found])):
                    return
                still = (await connection.scalars(expired.where(_total.subject.in_(locked)))).all()
                await connection.execute(delete(cap_charges).where(_charge.subject.in_(still)))
                await connection.execute(delete(cap_totals).where(_total.subject.in_(still)))

    async def _try_locks(self, connection: AsyncConnection, subjects: Collection[str]) -> set[str]:
        """The subjects that are ours until the transaction ends."""
        if self._database.is_sqlite:  # The transaction holds SQLite's one write lock.
            return set(subjects)
        return {subject for (subject,) in await _TRY_LOCKS.run(connection, {"subjects": sorted(subjects)})}


async def give_back(connection: AsyncConnection, keys: Collection[str]) -> None:
    """Frees what these writes took. Call it in the commit that records that they had no effect."""
    await connection.execute(_GIVE_BACK, {"keys": list(keys)})


async def _read(read: Callable[[Any], Awaitable[list[AnyRow]]], charges: Sequence[Charge]) -> _Totals:
    totals = _Totals()
    for window in {each.window for each in charges}:
        subjects = list({each.subject for each in charges if each.window == window})
        old_before = len(totals.old)
        for subject, amount, call in await read({"subjects": subjects, "window": window}):
            change = _EXACT.add if call is None else _EXACT.subtract
            totals.used[subject] = change(totals.used[subject], Decimal(amount))
            if call is not None:
                totals.old.append((call, subject))
        if len(totals.old) - old_before == _MOST_OLD_AT_ONCE:
            totals.behind.update(subjects)
    return totals
