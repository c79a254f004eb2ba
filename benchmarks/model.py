"""The stand-in model: two parallel reads, one write, and an answer made of their results.

The user's message gives the order and the seconds that each call takes: "Refund A7 in 1.0". With "Repay" in
place of "Refund", it makes twenty writes and nothing else.
"""

import asyncio
import json
import secrets
import sys
import time

from aiohttp import web

USAGE = {"prompt_tokens": 400, "completion_tokens": 30, "total_tokens": 430}
HEAD = {
    "id": "0f3c",
    "object": "chat.completion",
    "created": 1,
    "model": "mistral-small-2603",
    "usage": USAGE,
}

waiting = {"now": 0, "most": 0}


def text_of(message: dict) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "".join(chunk.get("text", "") for chunk in content)


def reply_to(verb: str, order_id: str, results: list[str]) -> dict:
    if len(results) >= 3:
        return {"role": "assistant", "content": "; ".join(sorted(results)), "tool_calls": None}
    wanted = [("refund", {"cents": 4990})] if results else [("get_order", {}), ("get_payment", {})]
    if verb == "Repay":
        wanted = [("refund", {"cents": cents}) for cents in range(1, 21)]
    calls = [
        {
            "id": secrets.token_hex(5)[:9],
            "type": "function",
            "function": {"name": name, "arguments": json.dumps({"order_id": order_id} | more)},
            "index": index,
        }
        for index, (name, more) in enumerate(wanted)
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls}


async def complete(request: web.Request) -> web.StreamResponse:
    body = json.loads(await request.read())
    messages = body["messages"]
    if messages[-1]["content"] == "Talk":
        return await stream_the_time(request)
    asked = next(index for index in reversed(range(len(messages))) if messages[index]["role"] == "user")
    verb, order_id, _, seconds = text_of(messages[asked]).split()
    if isinstance(parts := messages[asked]["content"], list):  # With photos, it answers only if it has them.
        assert sum(len(part.get("image_url", "")) for part in parts) > 8e6 or len(parts) == 1
    waiting["now"] += 1
    waiting["most"] = max(waiting.values())
    await asyncio.sleep(float(seconds))
    waiting["now"] -= 1
    message = reply_to(verb, order_id, [text_of(each) for each in messages[asked:] if each["role"] == "tool"])
    finish = "tool_calls" if message["tool_calls"] else "stop"
    if body.get("stream"):
        return await as_stream(request, {"delta": message, "finish_reason": finish})
    return web.json_response(HEAD | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]})


async def as_stream(request: web.Request, choice: dict) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await response.write(f"data: {json.dumps(HEAD | {'choices': [choice]})}\n\n".encode())
    return response


async def stream_the_time(request: web.Request) -> web.StreamResponse:
    """A hundred tokens, fifty a second, each of which is the moment when it was sent."""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for left in reversed(range(100)):
        await asyncio.sleep(0.02)
        choice = {
            "delta": {"content": f"@{time.monotonic():.6f} "},
            "finish_reason": None if left else "stop",
        }
        await response.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
    return response


async def most_at_once(_: web.Request) -> web.Response:
    most, waiting["most"] = waiting["most"], 0
    return web.json_response(most)


if __name__ == "__main__":
    app = web.Application(client_max_size=2**24)
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/healthz", most_at_once)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[-1]), backlog=4096, access_log=None, print=None)
