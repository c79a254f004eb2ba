"""The desk's SQL. What takes a `Transaction` runs under the lock on the conversation's row."""

from sqlalchemy.ext.asyncio import AsyncConnection

Transaction = AsyncConnection
