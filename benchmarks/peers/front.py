"""The FastAPI front that the peers share. It has no authentication, guards, logs or metrics."""

import gc
import os
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from fastapi import FastAPI
from pydantic import BaseModel

MODEL = "mistral-small-2603"
MODEL_URL = os.environ["MODEL_URL"]
DATABASE_URL = os.environ["DATABASE_URL"]
DATABASE_CONNECTIONS = 10  # As many as Ninefold has.

Answer = Callable[[str, str], Awaitable[str]]  # from a conversation's id and the user's text


class Posted(BaseModel):
    messages: list[dict[str, str]]


def front(opening: Callable[[], AbstractAsyncContextManager[Answer]]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI):
        async with opening() as app.state.answer:
            gc.freeze()  # These two are Ninefold's settings.
            gc.set_threshold(50_000)
            yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/conversations")
    async def create(body: Posted) -> dict[str, str]:
        conversation_id = str(uuid.uuid4())
        reply = await app.state.answer(conversation_id, body.messages[0]["content"])
        return {"conversation_id": conversation_id, "reply": reply}

    @app.get("/healthz")
    async def health() -> None: ...

    return app
