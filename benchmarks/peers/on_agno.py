from contextlib import asynccontextmanager

import httpx2
from agno.agent import Agent
from agno.db.postgres import AsyncPostgresDb
from agno.db.postgres.engine import create_async_postgres_engine
from agno.models.mistral import MistralChat
from httpx_aiohttp.httpx2 import AiohttpTransport

from benchmarks import shop
from benchmarks.peers.front import DATABASE_CONNECTIONS, DATABASE_URL, MODEL, MODEL_URL, front
from benchmarks.peers.pool import open_session


@asynccontextmanager
async def opening():
    http = httpx2.AsyncClient(transport=AiohttpTransport(client=open_session))
    # By default it keeps only five connections open, and pings each before every use.
    engine = create_async_postgres_engine(
        DATABASE_URL, pool_size=DATABASE_CONNECTIONS, max_overflow=0, pool_pre_ping=False
    )
    agent = Agent(
        model=MistralChat(id=MODEL, endpoint=MODEL_URL, api_key="none", client_params={"async_client": http}),
        tools=[shop.get_order, shop.get_payment, shop.refund],
        instructions=shop.INSTRUCTIONS,
        db=AsyncPostgresDb(db_engine=engine),
        add_history_to_context=True,
        telemetry=False,
    )

    async def answer(conversation_id: str, text: str) -> str:
        return (await agent.arun(text, session_id=conversation_id)).content

    yield answer


app = front(opening)
