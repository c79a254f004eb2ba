"""A webhook's receiver, which counts the events of each type."""

from aiohttp import web

from benchmarks.stand_in import counts, serve


async def receive(request: web.Request) -> web.Response:
    counts[(await request.json())["type"]] += 1
    return web.Response(status=204)


if __name__ == "__main__":
    serve("/events", receive)
