"""The questions that a tenant's articles have not answered."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import delete, func, select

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
        row, times = knowledge_gaps.c, func.count().label("times")
        query = select(row.wording, times).filter_by(tenant=self.tenant).group_by(row.wording)
        if after := paging.position(int, str):
            count = min(max(after[0], 0), 2**31)
            query = query.having((times < count) | ((times == count) & (row.wording > after[1])))
        query = query.order_by(times.desc(), row.wording).limit(paging.limit + 1)
        page = paging.cut(
            await self.database.report(self.tenant, query), lambda each: [each.times, each.wording]
        )
        newest = await self._newest([each.wording for each in page.items])
        gaps = [
            answers.Gap(
                rows[0].query,
                each.times,
                list(dict.fromkeys(one.conversation_id for one in rows)),
                timestamp(rows[0].created_at),
            )
            for each in page.items
            if (rows := newest[each.wording])
        ]
        return Page(gaps, page.next)

    async def _newest(self, wordings: list[str]) -> Mapping[str, list[AnyRow]]:
        row, newest = knowledge_gaps.c, defaultdict[str, list[AnyRow]](list)
        place = (
            func.row_number().over(partition_by=row.wording, order_by=row.created_at.desc()).label("place")
        )
        rows = (
            select(knowledge_gaps, place)
            .where(row.tenant == self.tenant, row.wording.in_(wordings))
            .subquery()
        )
        query = select(rows).where(rows.c.place <= _CONVERSATIONS_OF_A_GAP).order_by(rows.c.place)
        for each in await self.database.report(self.tenant, query):
            newest[each.wording].append(each)
        return newest

    async def dismiss(self, query: str) -> None:
        its = delete(knowledge_gaps).filter_by(tenant=self.tenant, wording=wording_of(query))
        await self.database.write(its, slow=True)
