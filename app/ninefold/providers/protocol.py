"""What the service needs from a provider. `client.py` speaks HTTP, and `ninefold.testing` has a script."""

from collections.abc import Mapping
from typing import Protocol

from ninefold.domain.entries import Recipient
from ninefold.providers.embeddings import Embeddings
from ninefold.providers.habits import Habits
from ninefold.providers.reply import Reply
from ninefold.telemetry.logs import Logger

Body = bytes | bytearray  # A provider may change a bytearray, which spares a large request a copy.


class TextSink(Protocol):
    def add(self, text: str) -> None: ...

    def reset(self) -> None:
        """The attempt failed: forget its text."""


class Provider(Protocol):
    @property
    def recipient(self) -> Recipient: ...

    @property
    def habits(self) -> Mapping[str, Habits]:
        """What this replica has seen of each model, by its name. Any name has an entry."""

    def count_fault(self, code: str) -> None:
        """For a fault that only the caller can see."""

    def with_key(self, api_key: str | None) -> "Provider":
        """The same provider under a tenant's own key. None stands for one that cannot be decrypted."""

    async def embed(self, texts: list[str], model: str) -> Embeddings:
        """One attempt. Raises ProviderFault."""

    async def complete(
        self,
        body: Body,
        model: str,
        logger: Logger,
        sink: TextSink | None = None,
        *,
        waits_out_rate_limit: bool = True,
    ) -> Reply:
        """Answers a finished request, or raises ProviderFault. `model` names it in metrics and rate limits.

        If there is a sink, it may be given the reply's text as that arrives. A caller that has another model
        to ask does not wait out a limit by the minute.
        """
