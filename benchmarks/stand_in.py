"""Serves a stand-in on the port that the command line gives, and tells a measure what it has seen."""

import sys
from collections import Counter

import uvloop
from aiohttp import web
from aiohttp.typedefs import Handler

counts: Counter[str] = Counter()


async def _take_counts(_: web.Request) -> web.Response:
    response = web.json_response(counts)
    counts.clear()
    return response


async def _health(_: web.Request) -> web.Response:
    return web.Response()


def serve(path: str, handler: Handler) -> None:
    app = web.Application(client_max_size=2**24)
    app.add_routes(
        [web.post(path, handler), web.delete("/counts", _take_counts), web.get("/healthz", _health)]
    )
    port, loop = int(sys.argv[-1]), uvloop.new_event_loop()
    web.run_app(app, host="127.0.0.1", port=port, backlog=4096, access_log=None, print=None, loop=loop)
