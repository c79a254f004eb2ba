"""Stores events in the transaction that causes them, so that no crash can lose one or make one up."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from sqlalchemy import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from ninefold.domain.jsontext import dump
from ninefold.ids import new_id, timestamp
from ninefold.store.db.dialects import now
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import deliveries
from ninefold.store.outbox.events import Event, EventType

_ADD = Prepared(insert(deliveries).values(state="pending", tries=0, due_at=now()))


@dataclass(frozen=True)
class Subscriber:
    name: str
    events: Collection[EventType]
    tenants: Collection[str]  # "*" stands for all.

    def wants(self, event: Event) -> bool:
        tenant = event.conversation.tenant
        return event.type in self.events and ("*" in self.tenants or tenant in self.tenants)


@dataclass(frozen=True)
class Outbox:
    subscribers: list[Subscriber] = field(default_factory=list)  # It is whole before any run starts.

    async def add(self, connection: AsyncConnection, events: Iterable[Event]) -> None:
        """Give it a generator: without a subscriber, the events are then not even made."""
        rows = [
            {
                "webhook": subscriber.name,
                "tenant": event.conversation.tenant,
                "conversation_id": event.conversation.id,
                "lane": event.conversation.user or event.conversation.id,
                "type": event.type,
                "body": _body(event),
                "created_at": event.at,
            }
            for event in (events if self.subscribers else ())
            for subscriber in self.subscribers
            if subscriber.wants(event)
        ]
        ids = sorted(new_id("evt") for _ in rows)  # Events of one moment are read in the order of their ids.
        await _ADD.run_many(connection, [row | {"id": each} for row, each in zip(rows, ids, strict=True)])


NO_READERS = Outbox()


def _body(event: Event) -> str:
    about = event.conversation
    data = {"tenant": about.tenant, "conversation_id": about.id, "agent": about.agent, "user": about.user}
    return dump({"type": event.type, "timestamp": timestamp(event.at), "data": data | event.data})
