from contextlib import asynccontextmanager

import httpx2
from httpx_aiohttp.httpx2 import AiohttpTransport
from pydantic_ai import Agent
from pydantic_ai.models.mistral import MistralModel
from pydantic_ai.providers.mistral import MistralProvider

from benchmarks import shop
from benchmarks.peers.front import MODEL, MODEL_URL, front
from benchmarks.peers.pool import open_session


@asynccontextmanager
async def opening():
    http = httpx2.AsyncClient(transport=AiohttpTransport(client=open_session))
    model = MistralModel(
        MODEL, provider=MistralProvider(base_url=MODEL_URL, api_key="none", http_client=http)
    )
    agent = Agent(
        model, instructions=shop.INSTRUCTIONS, tools=[shop.get_order, shop.get_payment, shop.refund]
    )

    async def answer(_: str, text: str) -> str:
        return (await agent.run(text)).output

    async with agent:
        yield answer


app = front(opening)
