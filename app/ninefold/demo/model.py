"""Serves the script on loopback in Mistral's wire format, so the demo uses the real provider client."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from ninefold.demo.script import reply_to
from ninefold.domain.jsontext import dump


@asynccontextmanager
async def scripted_model() -> AsyncIterator[str]:
    """Gives its base URL."""
    app = web.Application(client_max_size=64 * 1024 * 1024)
    app.router.add_post("/v1/chat/completions", _complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener).start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    finally:
        await runner.cleanup()


async def _complete(request: web.Request) -> web.StreamResponse:
    body = await request.json()
    message = reply_to(body)
    finish = "tool_calls" if message["tool_calls"] else "stop"
    # A script has no tokens. Four characters for each gives the usage pages something to show.
    usage = {"prompt_tokens": len(dump(body)) // 4, "completion_tokens": len(dump(message)) // 4}
    if not body.get("stream"):
        return web.json_response({"choices": [{"message": message, "finish_reason": finish}], "usage": usage})
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for word in re.findall(r"\s*\S+", message["content"]):
        await response.write(f"data: {dump({'choices': [{'delta': {'content': word}}]})}\n\n".encode())
        await asyncio.sleep(0.02)
    last = {"choices": [{"delta": message | {"content": ""}, "finish_reason": finish}], "usage": usage}
    await response.write(f"data: {dump(last)}\n\ndata: [DONE]\n\n".encode())
    return response
