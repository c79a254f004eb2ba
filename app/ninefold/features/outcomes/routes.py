"""The route of outcomes."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import Field

from ninefold.api.access import Viewer
from ninefold.api.inputs import Name, PeriodQuery
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.features.outcomes import answers
from ninefold.features.outcomes.report import By, outcomes_page
from ninefold.features.outcomes.store.sums import OutcomeCounts
from ninefold.store.reports.totals import NEVER

router = new_router("Tenant")


class OutcomeQuery(PeriodQuery):
    by: By = "day"
    agent: Name | None = Field(None, description="Count only this agent's conversations")


@router.get("/outcomes", response_model=answers.Outcomes)
async def read_outcomes(access: Viewer, query: Annotated[OutcomeQuery, Query()]) -> Response:
    """What became of the conversations that started in a period, and what they cost. Days are in UTC."""
    await access.service.resources.reports.catch_up(access.caller.scope)
    since, until = (
        query.since.timestamp() if query.since else 0,
        query.until.timestamp() if query.until else NEVER,
    )
    counts = OutcomeCounts(access.database, access.caller.tenant.id)
    return JsonResponse(await outcomes_page(counts, query.by, since, until, query.agent, query.paging))
