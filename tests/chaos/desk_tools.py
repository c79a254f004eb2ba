import asyncio

from ninefold import tool


@tool
async def file_ticket(text: str):
    """A write that takes a moment, so that interrupts and handoffs meet it under way."""
    await asyncio.sleep(0.1)
