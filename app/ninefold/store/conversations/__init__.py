"""Reading and erasing conversations, their unknown outcomes, and the snapshots that their steps point to."""

from ninefold.store.conversations.filters import Filter
from ninefold.store.conversations.queries import Conversations

__all__ = ["Conversations", "Filter"]
