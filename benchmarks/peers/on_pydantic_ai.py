from contextlib import asynccontextmanager

from pydantic_ai import Agent
from pydantic_ai.models.mistral import MistralModel
from pydantic_ai.providers.mistral import MistralProvider

from benchmarks import shop
from benchmarks.peers.front import MODEL, MODEL_URL, front


@asynccontextmanager
async def opening():
    model = MistralModel(MODEL, provider=MistralProvider(base_url=MODEL_URL, api_key="none"))
    agent = Agent(
        model, instructions=shop.INSTRUCTIONS, tools=[shop.get_order, shop.get_payment, shop.refund]
    )

    async def answer(_: str, text: str) -> str:
        return (await agent.run(text)).output

    async with agent:
        yield answer


app = front(opening)
