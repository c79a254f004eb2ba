"""Sign-ins. Each is stored under the hash of its cookie, with all that is known of its person."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import delete, insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold import clock
from ninefold.store.db.database import Database
from ninefold.store.db.schema import sign_ins, staff_grants

_row = sign_ins.c


class SignIn(NamedTuple):
    id: str
    person: str
    issuer: str
    name: str
    groups: list[str]
    expires_at: float


@dataclass(frozen=True)
class SignIns:
    database: Database

    async def add(self, sign_in: SignIn, staff_in: set[str]) -> None:
        async with self.database.transaction() as connection:
            await connection.execute(insert(sign_ins).values(sign_in._asdict()))
            await _grant(connection, sign_in.id, staff_in)

    async def find(self, sign_in_id: str) -> SignIn | None:
        query = select(sign_ins).where(_row.id == sign_in_id, _row.expires_at > clock.now())
        return next((SignIn(*row) for row in await self.database.read(query)), None)

    async def end(self, sign_in_id: str) -> str | None:
        """Gives the id of its person."""
        ending = delete(sign_ins).where(_row.id == sign_in_id).returning(_row.person)
        return next((row.person for row in await self.database.write(ending)), None)

    async def end_outdated(self, person: str, groups: list[str]) -> None:
        """Ends those in which the person had other groups than the provider gives them now."""
        await self.database.write(delete(sign_ins).where(_row.person == person, _row.groups != groups))

    async def forget_expired(self) -> None:
        await self.database.write(delete(sign_ins).where(_row.expires_at <= clock.now()))

    async def regrant(self, staff_in: Callable[[SignIn], set[str]]) -> None:
        """Brings `staff_grants` up to today's configuration."""
        stored: dict[str, set[str]] = {}
        for sign_in_id, granted in await self.database.read(select(staff_grants)):
            stored.setdefault(sign_in_id, set()).add(granted)
        for each in (SignIn(*row) for row in await self.database.read(select(sign_ins))):
            if (wanted := staff_in(each)) != stored.get(each.id, set()):
                async with self.database.transaction() as connection:
                    if await connection.scalar(select(_row.id).where(_row.id == each.id).with_for_update()):
                        await connection.execute(delete(staff_grants).filter_by(sign_in=each.id))
                        await _grant(connection, each.id, wanted)


async def _grant(connection: AsyncConnection, sign_in_id: str, tenants: set[str]) -> None:
    if rows := [{"sign_in": sign_in_id, "granted": each} for each in tenants]:
        await connection.execute(insert(staff_grants), rows)
