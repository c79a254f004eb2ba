"""The questions that a tenant's articles have not answered."""

from dataclasses import dataclass
from itertools import groupby, islice

from sqlalchemy import Select, delete, func, select

from ninefold.features.knowledge import answers
from ninefold.ids import timestamp
from ninefold.store.db.database import AnyRow, Database
from ninefold.store.db.schema import knowledge_gaps
from ninefold.store.paging import Page, Paging
from ninefold.store.runs.knowledge_gaps import wording_of

_CONVERSATIONS_OF_A_GAP = 20


@dataclass(frozen=True)
class Gaps:
    database: Database
    tenant: str

    async def page(self, paging: Paging) -> Page[answers.Gap]:
        row, commonest = knowledge_gaps.c, self._commonest(paging).subquery()
        query = (
            select(commonest.c.times, knowledge_gaps)
            .join_from(commonest, knowledge_gaps, row.wording == commonest.c.wording)
            .where(row.tenant == self.tenant, row.created_at >= commonest.c.shown_since)
            .order_by(commonest.c.times.desc(), row.wording, row.created_at.desc())
        )
        found = groupby(await self.database.report(self.tenant, query), lambda each: each.wording)
        newest = [list(islice(rows, _CONVERSATIONS_OF_A_GAP)) for _, rows in found]
        return paging.cut(newest, lambda rows: [rows[0].times, rows[0].wording]).map(_gap)

    def _commonest(self, paging: Paging) -> Select[str, int, float]:
        row, same, times = knowledge_gaps.c, knowledge_gaps.alias().c, func.count().label("times")
        query = select(row.wording, times).filter_by(tenant=self.tenant).group_by(row.wording)
        if after := paging.position(int, str):
            count = min(max(after[0], 0), 2**31)
            query = query.having((times < count) | ((times == count) & (row.wording > after[1])))
        asked = select(same.created_at).where(same.tenant == self.tenant, same.wording == row.wording)
        last_shown = asked.order_by(same.created_at.desc()).offset(_CONVERSATIONS_OF_A_GAP - 1).limit(1)
        shown_since = func.coalesce(last_shown.scalar_subquery(), 0).label("shown_since")
        return query.add_columns(shown_since).order_by(times.desc(), row.wording).limit(paging.limit + 1)

    async def dismiss(self, query: str) -> None:
        its = delete(knowledge_gaps).filter_by(tenant=self.tenant, wording=wording_of(query))
        await self.database.write(its, slow=True)


def _gap(newest: list[AnyRow]) -> answers.Gap:
    last, conversations = newest[0], dict.fromkeys(each.conversation_id for each in newest)
    return answers.Gap(last.query, last.times, list(conversations), timestamp(last.created_at))
