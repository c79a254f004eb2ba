"""Puts attachments into a request just before it is sent, and bounds the memory that they take."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from ninefold.backoff import jitter
from ninefold.domain.attachments import MEDIA_TYPES, SLOT, File
from ninefold.domain.conversation import Conversation
from ninefold.domain.state import ConversationState
from ninefold.engine.run.photos import outgoing_url
from ninefold.shares import Holder, Shares
from ninefold.store.conversations.attachments import Attachments
from ninefold.store.db.database import Database
from ninefold.store.scope import Scope

_Read = Callable[[], Awaitable[File]]


@dataclass(frozen=True)
class AttachmentLoader:
    database: Database
    memory: Shares
    conversation: Conversation
    read: Callable[[_Read], Awaitable[File]] = lambda read: read()  # A run's own waits out an outage.

    @asynccontextmanager
    async def filled(self, body: bytes, state: ConversationState) -> AsyncIterator[bytearray]:
        """A short message can make a request of many megabytes, and so it waits for its share of memory."""
        pieces, shares = body.split(SLOT.encode()), self.memory
        sizes = {each.id: each.size for entry in state.attached for each in entry.attachments}
        encoded = sum(sizes[each.decode()] for each in pieces[1::2]) * 4 // 3
        amount, user = min(encoded, shares.capacity // 8), self.conversation.user
        holder = Holder(self.conversation.tenant, user, has_token=user is not None)
        while amount and shares.refusal(holder, amount):
            await asyncio.sleep(jitter(0.05))
        shares.add(holder, amount)
        try:
            yield await self._joined(pieces)
        finally:
            shares.add(holder, -amount)

    async def _joined(self, pieces: list[bytes]) -> bytearray:
        store = Attachments(self.database, Scope(self.conversation.tenant), self.conversation.id)
        whole = pieces[:1]
        for attachment_id, after in zip(pieces[1::2], pieces[2::2], strict=True):
            file = await self.read(partial(store.get, attachment_id.decode()))
            is_photo = file.media_type in MEDIA_TYPES["image"]
            whole += [await outgoing_url(file) if is_photo else file.clean_url, after]
        return bytearray().join(whole)
