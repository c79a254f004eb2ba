"""What is known about a conversation without reading its entries."""

from dataclasses import dataclass

from ninefold.domain.entries import Handler, Status
from ninefold.domain.jsontext import Json


@dataclass(frozen=True)
class Conversation:
    id: str
    tenant: str
    agent: str
    user: str | None
    context: Json
    status: Status
    created_at: float
    updated_at: float
    handler: Handler = "agent"
    queued: int = 0  # How many entries wait for its run to end.
    loaded_bytes: int = 0  # The size of its entries, if they were loaded for a run.
