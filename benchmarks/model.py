"""The stand-in model: two parallel reads, one write, and an answer made of their results.

The user's message gives the order and the seconds that each call takes: "Refund A7 in 1.0". With "Repay" in
place of "Refund", it makes twenty writes and nothing else. A request without tools gets a summary, and
the message "Talk" gets a stream of timestamps.
"""

import asyncio
import json
import secrets
import time

from aiohttp import web

from benchmarks.stand_in import counts, serve

HEAD = {"id": "0f3c", "object": "chat.completion", "created": 1, "model": "mistral-small-2603"}
SUMMARY = "The customer asked for refunds of delivered orders. Each was paid, and was refunded in full. " * 4

waiting: set[int] = set()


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
    raw = await request.read()
    body = json.loads(raw)
    if body["messages"][-1]["content"] == "Talk":
        return await stream_the_time(request)
    counts["pooled"] += "Pooled" in request.headers
    counts["filled_templates"] += " for acme. Today is 2" in text_of(body["messages"][0])
    if "tools" in body:
        message = await take_step(body["messages"])
    else:
        counts["summaries"] += 1
        message = {"role": "assistant", "content": SUMMARY, "tool_calls": None}
    tokens = len(raw) // 4
    head = HEAD | {"usage": {"prompt_tokens": tokens, "completion_tokens": 30, "total_tokens": tokens + 30}}
    choice = {"index": 0, "finish_reason": "tool_calls" if message["tool_calls"] else "stop"}
    if not body.get("stream"):
        return web.json_response(head | {"choices": [choice | {"message": message}]})
    chunk = json.dumps(head | {"choices": [choice | {"delta": message}]})
    return web.Response(text=f"data: {chunk}\n\n", content_type="text/event-stream")


async def take_step(messages: list[dict]) -> dict:
    asked = next(index for index in reversed(range(len(messages))) if messages[index]["role"] == "user")
    verb, order_id, _, seconds = text_of(messages[asked]).split()[-4:]
    if isinstance(parts := messages[asked]["content"], list):
        counts["with_photos"] += sum(len(part.get("image_url", "")) for part in parts) > 8e6
    waiting.add(id(messages))
    counts["most_at_once"] = max(counts["most_at_once"], len(waiting))
    await asyncio.sleep(float(seconds))
    waiting.remove(id(messages))
    return reply_to(verb, order_id, [text_of(each) for each in messages[asked:] if each["role"] == "tool"])


async def stream_the_time(request: web.Request) -> web.StreamResponse:
    """A hundred lines, fifty a second, each of which is the moment when it was sent."""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for left in reversed(range(100)):
        await asyncio.sleep(0.02)
        choice = {
            "delta": {"content": f"@{time.monotonic():.6f}\n"},
            "finish_reason": None if left else "stop",
        }
        await response.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
    return response


if __name__ == "__main__":
    serve("/v1/chat/completions", complete)
