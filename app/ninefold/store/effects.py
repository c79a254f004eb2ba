"""One tenant's writes whose outcome is, or was, unknown."""

import time
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import and_, select, update

from ninefold.errors import Refusal, not_found
from ninefold.store.database import Database
from ninefold.store.schema import effects
from ninefold.store.scope import Page, Paging, newest_first
from ninefold.transcript.jsontext import Json

State = Literal["unknown", "happened", "not_happened"]


@dataclass(frozen=True)
class Effects:
    database: Database
    tenant: str

    async def page(self, state: State, paging: Paging) -> Page[Json]:
        query = select(effects).where(effects.c.tenant == self.tenant, effects.c.state == state)
        page = await newest_first(self.database.read, query, paging)
        return Page([row._asdict() for row in page.items], page.next)

    async def by_key(self, conversation_id: str) -> dict[str, Json]:
        query = select(effects).where(
            effects.c.tenant == self.tenant, effects.c.conversation_id == conversation_id
        )
        return {row.id: row._asdict() for row in await self.database.read(query)}

    async def resolve(self, effect_id: str, *, happened: bool, by: str) -> Json:
        state = "happened" if happened else "not_happened"
        this = and_(effects.c.tenant == self.tenant, effects.c.id == effect_id)
        await self.database.write(
            update(effects)
            .where(this, effects.c.state == "unknown")
            .values(state=state, resolved_at=time.time(), resolved_by=by)
        )
        rows = await self.database.read(select(effects).where(this))
        if not rows:
            raise not_found("effect")
        if rows[0].state != state:
            raise Refusal(409, "already_resolved", f"This effect was already resolved as {rows[0].state}.")
        return rows[0]._asdict()
