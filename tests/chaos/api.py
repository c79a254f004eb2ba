"""One tenant's client of all the replicas. It repeats a request until some replica has carried it out."""

import asyncio
import json
import random
from contextlib import suppress

import aiohttp

_TRY_AGAIN = ("no_connection", "database_unavailable", "request_in_progress", "draining")
_TRIES = 600


class Api:
    def __init__(self, session, urls, key):
        self._session, self.urls, self._headers = session, urls, {"Authorization": f"Bearer {key}"}
        self.duplicates = 0

    async def send(self, url, method, path, headers=None, **options):
        """Tries once."""
        try:
            async with self._session.request(
                method, url + path, headers=self._headers | (headers or {}), **options
            ) as response:
                return json.loads(await response.read() or "{}")
        except (aiohttp.ClientError, TimeoutError):
            return {"code": "no_connection"}

    async def post(self, dice, path, body, key, headers=None, may_get=()):
        """A third of the time, it goes to two replicas at once. `may_get` are codes that count as answers."""
        headers = {"Idempotency-Key": key} | (headers or {})
        for _ in range(_TRIES):
            urls = dice.sample(self.urls, dice.choice([1, 1, 2]))
            self.duplicates += len(urls) - 1
            sending = (self.send(url, "POST", path, headers, json=body) for url in urls)
            for answer in await asyncio.gather(*sending):
                if "tool_calls" in answer or "code" not in answer or answer["code"] in may_get:
                    return answer
                is_early_release = answer["code"] == "conversation_busy" and path.endswith("/release")
                assert is_early_release or answer["code"] in _TRY_AGAIN, (path, answer)
            await asyncio.sleep(0.3)
        raise AssertionError(f"{path} was never answered")

    async def post_once(self, dice, path):
        answer = await self.send(dice.choice(self.urls), "POST", path)
        assert "code" not in answer or answer["code"] in _TRY_AGAIN, (path, answer)
        return answer

    async def stream(self, dice, path, body):
        """Posts to a protocol's route until one stream has come to its end."""
        for _ in range(_TRIES):
            with suppress(aiohttp.ClientError, TimeoutError):
                url = dice.choice(self.urls) + path
                async with self._session.post(url, headers=self._headers, json=body) as response:
                    answer = await response.read()
                if response.ok:
                    return
                assert json.loads(answer)["code"] in _TRY_AGAIN, (path, answer)
            await asyncio.sleep(0.3)
        raise AssertionError(f"{path} was never answered")

    async def as_user(self, dice, name):
        token = await self.post(dice, "/tokens", {"user": name}, f"token {name}")
        return self.using(token["token"])

    def using(self, key):
        return Api(self._session, self.urls, key)

    async def read(self, path, method="GET", **params):
        for _ in range(_TRIES):
            answer = await self.send(random.choice(self.urls), method, path, params=params)
            if answer.get("code") not in _TRY_AGAIN:
                return answer
            await asyncio.sleep(0.3)
        raise AssertionError(f"{path} was never answered")

    async def all(self, path, **filters):
        pages = [await self.read(path, limit=1000, **filters)]
        while pages[-1]["next"]:
            pages.append(await self.read(path, limit=1000, cursor=pages[-1]["next"], **filters))
        return [item for page in pages for item in page["items"]]

    async def of_each(self, conversations, rest="", method="GET", **params):
        """Reads the same route of each conversation, and gives the answers by the conversation's id."""
        ids, answers = iter([each["id"] for each in conversations]), {}

        async def reader():
            for each in ids:
                answers[each] = await self.read(f"/conversations/{each}{rest}", method, **params)

        await asyncio.gather(*(reader() for _ in range(24)))
        return answers

    async def unverified(self, conversations):
        verdicts = await self.of_each(conversations, "/replay", "POST")
        return [each for each, verdict in verdicts.items() if not verdict.get("ok")]


async def wait_until(is_done, seconds=120):
    """Gives up in silence, because the audit counts whatever is left."""
    for _ in range(seconds * 2):
        if await is_done():
            return
        await asyncio.sleep(0.5)
