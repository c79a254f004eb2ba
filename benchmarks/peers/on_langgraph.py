from contextlib import asynccontextmanager

import httpx
from httpx_aiohttp import AiohttpTransport
from langchain.agents import create_agent
from langchain_mistralai import ChatMistralAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from benchmarks import shop
from benchmarks.peers.front import DATABASE_CONNECTIONS, DATABASE_URL, MODEL, MODEL_URL, front
from benchmarks.peers.pool import open_session


@asynccontextmanager
async def opening():
    transport = AiohttpTransport(client=open_session)
    http = httpx.AsyncClient(transport=transport, base_url=f"{MODEL_URL}/v1", timeout=120)
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(
        DATABASE_URL, min_size=DATABASE_CONNECTIONS, kwargs=options, open=False
    ) as pool:
        checkpointer = AsyncPostgresSaver(pool)
        await checkpointer.setup()
        agent = create_agent(
            ChatMistralAI(model=MODEL, base_url=f"{MODEL_URL}/v1", api_key="none", async_client=http),
            [shop.get_order, shop.get_payment, shop.refund],
            system_prompt=shop.INSTRUCTIONS,
            checkpointer=checkpointer,
        )

        async def answer(conversation_id: str, text: str) -> str:
            thread = {"configurable": {"thread_id": conversation_id}}
            state = await agent.ainvoke({"messages": [{"role": "user", "content": text}]}, thread)
            return state["messages"][-1].content

        yield answer


app = front(opening)
