"""`python -m tests.released COMMIT FOLDER` freezes a release.

It runs that commit's code as a real server, on each database, and leaves a conversation in every state. It
keeps the database as SQL, the answers that the API gave, and the interface that the commit's manual shows.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.released.features import leave_in_flight, use_features
from tests.released.manual import documented
from tests.released.stores import A_CENTURY, HERE, SECRETS, dump, kind_of, write_agents
from tests.support.checkout import unpack
from tests.support.client import ASYNC, Client, at
from tests.support.judge import judge_mistral
from tests.support.model import TOO_LONG, Model, call, calls, error, says, user
from tests.support.ports import free_port
from tests.support.postgres import Cluster, new_database
from tests.support.processes import Process, clean_environment
from tests.support.shop import read


def refund(order_id, amount=10.5, **more):
    return call("refund", {"order_id": order_id, "amount": amount}, **more)


def write_conversations(api, model):
    runs = {}

    def start(name, *replies, text="Hello", **body):
        model.will(*replies)
        body = {"agent": "support", "user": name} | body
        runs[name] = api.start(text, {"Idempotency-Key": name}, **body).json()
        assert not model.script, name
        return runs[name]

    start("done", calls(read(), refund("done")), says("Refunded, café \U0001f600."), context={"rate": 0.25})
    start("ceiling", *(calls(refund("ceiling")) for _ in range(6)))
    start("rejected", error(400, "Invalid text"), text="Half an emoji: \ud83d")
    odd = calls(read(id="null"), call("no such tool", "{broken"), refund("repaired", id="")) | {"extra": 1}
    start("repaired", odd, says(""), says("Mended."))
    api.say(runs["repaired"])
    result = {"role": "tool", "tool_call_id": "call_Zq81xT0pLm3", "content": "Refunded."}
    earlier = [user("Refund it"), calls(refund("imported", id="call_Zq81xT0pLm3")), result, user("Thanks")]
    start("imported", messages=[{"role": "system", "content": "Be kind."}, *earlier])
    start("trimmed", calls(refund("trimmed")), says("Refunded."))
    api.say(runs["trimmed"], "The second turn")
    model.will(TOO_LONG)
    api.say(runs["trimmed"], "The third turn")
    start("overflowed", says("Hello."))
    model.will(TOO_LONG, TOO_LONG)
    api.say(runs["overflowed"], "A paste. " * 150)
    start(
        "routed",
        calls(call("select_tool_group", {"group": "money"})),
        calls(refund("routed")),
        agent="routed",
    )
    start("waits_for_user", calls(refund("waits_for_user", 60), read()))
    start("waits_for_staff", calls(read(), refund("waits_for_staff", 149.9)))
    api.decide(start("approved", calls(refund("approved", 200))), by="support-desk")
    api.post(at(start("cancelled", calls(refund("cancelled", 200))), "/cancel"))
    start("unknown", calls(refund("lost")))
    return {name: run["conversation_id"] for name, run in runs.items()}


def answers_of(api, conversation_ids):
    paths = ["/conversations", "/approvals", "/effects", "/usage", "/stats?since=2020-01-01T00:00:00Z"]
    for path in (f"/conversations/{each}" for each in conversation_ids):
        paths += [path, f"{path}/transcript"]
        paths += [f"{path}/runs/{run['run_id']}" for run in api.read(path)["runs"]]
    return {path: api.get(path).raise_for_status().json() for path in paths}


def freeze(code, database_url, target):
    with ExitStack() as stack:
        folder, model = Path(stack.enter_context(tempfile.TemporaryDirectory())), Model(judge_mistral)
        stack.callback(model.close)
        write_agents(folder, model.url, f"http://127.0.0.1:{free_port()}")  # Nobody takes its events.
        settings = {"NINEFOLD_DATABASE_URL": database_url, "NINEFOLD_APPROVAL_SECONDS": A_CENTURY}
        server = Process(folder, PYTHONPATH=code / "app", LEDGER=folder / "ledger", **settings, **SECRETS)
        stack.callback(server.kill)
        api = Client(server.ready().url).tenant("acme")
        conversations = write_conversations(api, model)
        answers = answers_of(api, conversations.values())
        features = use_features(api, model)
        listing = [sys.executable, HERE / "surface.py", server.url]
        surface = subprocess.check_output(listing, env=clean_environment(PYTHONPATH=code / "app"), text=True)

        # Another tenant's, so that its recovery changes none of the answers above.
        globex = api.tenant("globex")
        features["in_flight"] = leave_in_flight(globex, model, folder / "ledger")
        model.will(calls(refund("fatal")))
        cut_off = globex.start(headers=ASYNC, agent="support").json()
        assert server.process.wait(30) == -9
        assert not model.refused

    kept = {"key": api.key, "conversations": conversations, "cut_off": cut_off["conversation_id"]}
    kept |= {"features": features} | answers
    lines = ",\n".join(
        f"{json.dumps(name)}: {json.dumps(each, separators=(',', ':'))}" for name, each in kept.items()
    )
    (target / f"{kind_of(database_url)}.json").write_text(f"{{\n{lines}\n}}\n")
    (target / f"{kind_of(database_url)}.sql").write_text(dump(database_url))
    (target / "surface.txt").write_text("".join(documented(surface.splitlines(keepends=True), code)))


def main(commit, name):
    (HERE / name).mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as code,
        Cluster() as cluster,
        new_database(cluster.url) as postgres_url,
    ):
        unpack(commit, code)
        for database_url in (f"sqlite:///{code}/frozen.db", postgres_url):
            freeze(Path(code), database_url, HERE / name)


main(*sys.argv[1:])
