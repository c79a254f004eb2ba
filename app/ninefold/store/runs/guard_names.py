"""The names under which guards are stored, for every tenant. Each is "caps.NAME" or "tools.NAME"."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Text, select, type_coerce

from ninefold.domain.jsontext import dump
from ninefold.prompt.snapshot import Snapshot
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import now
from ninefold.store.db.schema import cap_totals, guard_names, snapshots, tenants, unknown_outcomes


@dataclass(frozen=True)
class GuardNames:
    database: Database

    async def seen(self) -> set[str]:
        """Those that some replica has started with, and each of their renames, as in "caps.NEW was OLD"."""
        return {name for (name,) in await self.database.read(select(guard_names))}

    async def add_seen(self, names: Collection[str]) -> None:
        adding = self.database.insert(guard_names).values([{"name": name} for name in sorted(names)])
        await self.database.write(adding.on_conflict_do_nothing())

    async def live(self) -> set[str]:
        """Those under which something still counts, an outcome is unknown, or a tenant has a maximum."""
        expiry, read = cap_totals.c.expires_at, partial(self.database.report, "")
        counting = select(cap_totals.c.name).where(expiry.is_(None) | (expiry > now())).distinct()
        blocked = select(unknown_outcomes.c.tool).where(unknown_outcomes.c.state == "unknown").distinct()
        profiles = select(tenants.c.profile).where(type_coerce(tenants.c.profile, Text).contains('"caps":'))
        return {
            *(name for (name,) in await read(counting)),
            *(f"tools.{name}" for (name,) in await read(blocked)),
            *(f"caps.{name}" for (profile,) in await read(profiles) for name in profile.get("caps", ())),
        }

    async def snapshots_with(self, tool: str) -> list[Snapshot]:
        query = select(snapshots.c.body).where(snapshots.c.body.contains(dump(tool), autoescape=True))
        found = (Snapshot.from_text(body) for (body,) in await self.database.report("", query))
        return [each for each in found if each.definition_of(tool)]
