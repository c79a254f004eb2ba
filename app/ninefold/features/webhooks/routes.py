"""The operator's view of the deliveries."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Response

from ninefold.api.access import Admin
from ninefold.api.inputs import Name, PageQuery
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.features.webhooks import store
from ninefold.ids import timestamp
from ninefold.service.answers import Timestamp
from ninefold.store.outbox import deliveries
from ninefold.store.outbox.deliveries import DeliveryState
from ninefold.store.paging import Page

router = new_router("Admin")


class DeliveryQuery(PageQuery):
    state: DeliveryState | None = None
    webhook: Name | None = None
    tenant: Name | None = None


@dataclass(frozen=True)
class Delivery:
    id: str
    webhook: str
    tenant: str
    conversation_id: str
    type: str
    state: DeliveryState
    tries: int
    error: str | None
    created_at: Timestamp
    next_try_at: Timestamp | None


@router.get("/deliveries", response_model=Page[Delivery])
async def list_deliveries(service: Admin, query: Annotated[DeliveryQuery, Query()]) -> Response:
    """The events for webhooks, newest first. One is `failed` from its first failed try until it arrives."""
    wanted = query.model_dump(exclude={"limit", "cursor"}, exclude_none=True)
    page = await store.page(service.resources.database, query.paging, wanted)
    return JsonResponse(page.map(_delivery_answer))


@router.post("/deliveries/{delivery_id}/retry", response_model=Delivery)
async def retry_delivery(delivery_id: str, service: Admin) -> Response:
    """Send it again now, under the same `webhook-id`."""
    return JsonResponse(_delivery_answer(await store.retry(service.resources.database, delivery_id)))


def _delivery_answer(delivery: deliveries.Delivery) -> Delivery:
    return Delivery(
        id=delivery.id,
        webhook=delivery.webhook,
        tenant=delivery.tenant,
        conversation_id=delivery.conversation_id,
        type=delivery.type,
        state=delivery.state,
        tries=delivery.tries,
        error=delivery.error,
        created_at=timestamp(delivery.created_at),
        next_try_at=None if delivery.due_at is None else timestamp(delivery.due_at),
    )
