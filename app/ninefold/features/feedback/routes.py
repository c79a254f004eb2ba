"""The route that takes feedback."""

from fastapi import Response
from pydantic import Field

from ninefold.api.access import UserOrStaff
from ninefold.api.inputs import Body, Name, example
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.features.feedback.service import Ratings
from ninefold.service import answers

router = new_router("Desk")


class Feedback(Body):
    model_config = example(good=False, comment="It did not find my order.")
    good: bool
    run_id: Name | None = Field(None, description="By default the last run that has ended")
    comment: str | None = Field(None, max_length=2000)


@router.post("/conversations/{conversation_id}/feedback", status_code=201, response_model=answers.Feedback)
async def add_feedback(conversation_id: str, body: Feedback, access: UserOrStaff) -> Response:
    """Say whether an answer was good. It replaces the caller's earlier feedback on that run."""
    service = access.service
    ratings = Ratings(
        access.caller, access.agents, access.store, service.user_bytes, service.telemetry.metrics
    )
    return JsonResponse(await ratings.give(conversation_id, body.good, body.run_id, body.comment), 201)
