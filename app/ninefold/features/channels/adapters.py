"""What an adapter is given and gives. It knows its provider, and nothing of conversations."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

SEND_SECONDS = 15  # For one try.

# Why a message did not arrive. After `no_answer`, it may have.
Reason = Literal["window_closed", "refused", "bounced", "no_answer", "unreachable", "channel_removed"]


class Attached(NamedTuple):
    name: str
    read: Callable[[], Awaitable[bytes]]  # It gives nothing if the file cannot be had.
    is_inline: bool = False  # It stands within a mail's text, which may be its quote.
    is_decoration: bool = False  # It is inline and small, as a logo is.


@dataclass(frozen=True)
class Incoming:
    user: str
    id: str  # The provider's. A repeat has the same.
    text: str  # Only what is new: no quoted text, and no signature.
    files: Sequence[Attached] = ()
    sender_name: str = ""
    subject: str | None = None  # Only mail has one, though it may be empty.
    whole_text: str | None = None  # A mail's text with its quotes. Staff can read it.
    replies_to: Sequence[str] = ()  # The provider's ids of earlier messages, oldest first.
    own_ids: Sequence[str] = ()  # Our ids for those of them that we sent.


class Ignored(NamedTuple):
    """It must not be answered."""

    sign: str  # The name of what shows that a machine sent it.


class Failure(NamedTuple):
    reason: Reason
    detail: str = ""  # A code. A provider's own words may quote the message or a credential.
    retry_after: float | None = None  # It is given only if another try is safe, and may succeed.

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


class Report(NamedTuple):
    """What became of a message that we sent. It has at least one of the two ids."""

    own_id: str | None
    provider_id: str | None
    failure: Failure | None


class Outgoing(NamedTuple):
    id: str
    user: str
    text: str
    subject: str | None = None
    replies_to: Sequence[str] = ()


class Adapter(Protocol):
    most_bytes: int  # Of a request's body.
    may_send_twice: bool  # A second copy has the id of the first, so its receiver can drop it.
    tells_of_refusals: bool  # The provider tries a refused message again, or else tells its sender.

    def admit(self, headers: Mapping[str, str]) -> None:
        """Refuses what it can before the body is read."""

    async def read(self, headers: Mapping[str, str], query: str, body: bytes) -> Incoming | Report | Ignored:
        """It also checks a signature."""

    async def send(self, message: Outgoing) -> str | Failure | None:
        """It gives the provider's id for the message, if there is one."""
