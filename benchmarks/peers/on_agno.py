from contextlib import asynccontextmanager

from agno.agent import Agent
from agno.db.postgres import AsyncPostgresDb
from agno.models.mistral import MistralChat

from benchmarks import shop
from benchmarks.peers.front import DATABASE_URL, MODEL, MODEL_URL, front


@asynccontextmanager
async def opening():
    agent = Agent(
        model=MistralChat(id=MODEL, endpoint=MODEL_URL, api_key="none"),
        tools=[shop.get_order, shop.get_payment, shop.refund],
        instructions=shop.INSTRUCTIONS,
        db=AsyncPostgresDb(db_url=DATABASE_URL.replace("postgresql:", "postgresql+psycopg_async:")),
        add_history_to_context=True,
        telemetry=False,
    )

    async def answer(conversation_id: str, text: str) -> str:
        return (await agent.arun(text, session_id=conversation_id)).content

    yield answer


app = front(opening)
