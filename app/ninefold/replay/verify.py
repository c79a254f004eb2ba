"""Proves that the store still yields the very requests that were sent. Needs no provider."""

import asyncio

from ninefold.runs.asking import Requests
from ninefold.store.snapshots import Snapshots
from ninefold.transcript.entries import Log
from ninefold.transcript.jsontext import Json
from ninefold.transcript.request import request_hash


async def verify(conversation_id: str, log: Log, store: Snapshots) -> Json:
    replies = [entry for entry in log if entry.kind == "assistant"]
    snapshots = await store.get({entry.facts["snapshot"] for entry in replies if entry.is_step})
    requests = Requests(conversation_id, log)
    steps = []
    for number, entry in enumerate(replies, 1):
        if entry.imported:
            steps.append({"step": number, "verdict": "not_recorded"})
            continue
        try:
            rebuilt = request_hash(requests.rebuild(entry, snapshots[entry.facts["snapshot"]]))
        except (LookupError, ValueError):  # the store was damaged so that no request follows from it
            rebuilt = None
        verdict = "same" if rebuilt == entry.facts["hash"] else "mismatch"
        steps.append(
            {"step": number, "verdict": verdict, "recorded": entry.facts["hash"], "replayed": rebuilt}
        )
        await asyncio.sleep(0)  # a long conversation must not hold up this replica's runs
    return {"mode": "verify", "ok": all(step["verdict"] != "mismatch" for step in steps), "steps": steps}
