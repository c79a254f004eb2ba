"""What a tenant has used, and at which prices. Usage holds no text and no user, and outlives erasure."""

from collections import defaultdict
from collections.abc import Sequence

from ninefold import clock
from ninefold.domain.entries import Prices, Step, Tokens
from ninefold.domain.jsontext import Json
from ninefold.ids import day_of
from ninefold.store.db.database import Database
from ninefold.store.db.dialects import free_shard
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import usage_by_model
from ninefold.store.tenants.profiles import still_there

COUNTS = ("runs", *Tokens._fields)
KIND = ("agent", "provider", "model", "prices", "own_key")
EMBEDDINGS = "(embeddings)"  # It stands in the place of an agent, none of which can have this name.
_KEY = ("tenant", "day", *KIND)

_row = usage_by_model.c


def adding_usage(database: Database) -> Prepared:
    adding = database.insert(usage_by_model).values(shard=free_shard())
    sums = {name: _row[name] + adding.excluded[name] for name in COUNTS}
    return Prepared(adding.on_conflict_do_update(index_elements=[*_KEY, "shard"], set_=sums))


class NewUsage:
    """What one commit adds."""

    def __init__(self) -> None:
        self._counts: defaultdict[tuple[object, ...], list[int]] = defaultdict(lambda: [0] * len(COUNTS))

    def add_steps(self, tenant: str, agent: str, steps: Sequence[Step]) -> None:
        for step in steps:
            counts = self._counts[tenant, agent, *_kind_of(step)]
            for place, number in enumerate(step.usage, 1):
                counts[place] += number

    def add_embeddings(
        self, tenant: str, model: tuple[str, str], prices: Prices | None, own_key: bool, tokens: int
    ) -> None:
        self._counts[tenant, EMBEDDINGS, *model, " ".join(prices or ()), own_key][1] += tokens

    def add_run(self, tenant: str, agent: str, last_step: Step | None) -> None:
        """A run counts under the model of its last step."""
        self._counts[tenant, agent, *(_kind_of(last_step) if last_step else ("", "", "", False))][0] += 1

    async def store(self, database: Database) -> None:
        """For one tenant's usage that belongs to no run. The tenant may have been deleted meanwhile."""
        if rows := self.rows:
            async with database.transaction() as connection:
                if await connection.scalar(still_there(rows[0]["tenant"])):
                    await adding_usage(database).run_many(connection, rows)

    @property
    def rows(self) -> list[Json]:
        today = day_of(clock.now()) if self._counts else ""
        return [
            dict(zip((*_KEY, *COUNTS), (tenant, today, *kind, *counts), strict=True))
            for (tenant, *kind), counts in sorted(self._counts.items())
        ]


def _kind_of(step: Step) -> tuple[str, str, str, bool]:
    return *step.request.model_key, " ".join(step.prices or ()), step.own_key


async def add_usage(database: Database, tenant: str, agent: str, steps: Sequence[Step]) -> None:
    new = NewUsage()
    new.add_steps(tenant, agent, steps)
    await new.store(database)
