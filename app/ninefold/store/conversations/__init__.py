"""Reading and erasing conversations, their unknown outcomes, and the snapshots that their steps point to."""

from ninefold.store.conversations.queries import Conversations, Filter

__all__ = ["Conversations", "Filter"]
