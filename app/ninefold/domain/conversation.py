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
    channel: str | None = None  # The name of the tenant's channel by which its user writes.
    external_id: str | None = None
    loaded_bytes: int = 0  # The size of its entries, if they were loaded for a run.

    @property
    def medium(self) -> str | None:
        """On a channel, it is `email`, `sms` or `whatsapp`, which is how its user's id begins."""
        return None if self.channel is None else (self.user or "").partition(":")[0]

    @property
    def may_be_forged(self) -> bool:
        """Anybody can write under another's e-mail address or SMS number. WhatsApp proves its senders."""
        return self.medium not in (None, "whatsapp")
