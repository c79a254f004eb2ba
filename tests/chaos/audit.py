"""Runs a storm, and holds what the service stored against the tools' ledger and the clients' memory."""

from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.chaos.storm import LEASE, Storm, reply_to
from tests.support.client import at, eventually
from tests.support.judge import judge_mistral
from tests.support.model import Model
from tests.support.postgres import Cluster, query
from tests.support.service import Process, write_config


def chaos(folder, *, conversations, kills, pauses, seed):
    """What happened, and the counts that must all be zero."""
    with ExitStack() as stack:
        cluster, model = stack.enter_context(Cluster(durable=True)), Model(judge_mistral)
        stack.callback(model.close)
        model.otherwise = reply_to
        write_config(folder, model.url, Path(__file__).with_name("tools.py").read_text())
        replicas = []
        for _ in range(3):
            replicas.append(Process(folder, NINEFOLD_DATABASE_URL=cluster.url, NINEFOLD_LEASE_SECONDS=LEASE))
            stack.callback(replicas[-1].kill)
        storm = Storm([each.ready() for each in replicas], cluster, folder, seed)
        storm.run(conversations, ["kill"] * kills + ["pause"] * pauses + ["restart_database"])
        for each in replicas:
            eventually(lambda each=each: all(each.is_ready() for _ in range(12)))
        [(recovered,)] = query(cluster.url, "SELECT count(*) FROM entries WHERE kind = 'run_recovered'")
        unknown = {each["idempotency_key"] for each in _all(storm.clients[0], "/effects")}
        happened = {
            "conversations": len(storm.acknowledged),
            "kill -9s": kills,
            "pauses longer than the lease": pauses,
            "database restarts": 1,
            "duplicate requests": storm.duplicates,
            "runs recovered": recovered,
            "refunds in the ledger": sum(each["tool"] == "refund" for each in storm.ledger),
            "unknown outcomes": len(unknown),
        }
        faults = _audit(storm, unknown)
        faults["requests that Mistral would refuse"] = len(model.refused)
        faults["faults of the service's own"] = sum(
            each.output.count('"internal_error"') for each in replicas
        )
        return happened, faults


def _audit(storm, unknown):
    api, ledger = storm.clients[0], storm.ledger
    stored = _all(api, "/conversations")
    runs = {each["user"]: {"conversation_id": each["id"]} for each in stored}
    texts = {order: [each["content"] for each in api.transcript(run)] for order, run in runs.items()}
    refunds = Counter(each["order"] for each in ledger if each["tool"] == "refund")
    keys = Counter(order for order, _ in {(e["order"], e["key"]) for e in ledger if e["tool"] == "reserve"})
    return {
        "writes run twice": sum(count > 1 for count in [*refunds.values(), *keys.values()]),
        "conversations made twice": len(stored) - len(runs),
        "acknowledged messages lost or doubled": sum(
            texts.get(order, []).count(text) != 1
            for order, seen in storm.acknowledged.items()
            for text in seen
        ),
        "runs left running": sum(each["status"] in ("running", "awaiting_approval") for each in stored),
        "writes neither recorded nor listed as unknown": sum(
            each["key"] not in unknown and f'{{"key":"{each["key"]}"}}' not in texts[each["order"]]
            for each in ledger
        ),
        "transcripts illegal or not verified": sum(not _is_sound(api, run) for run in runs.values()),
    }


def _is_sound(api, run):
    with suppress(Exception):
        judge_mistral(api.read(at(run, "/transcript"), view="request"))
        return api.replay(run)["ok"]
    return False


def _all(api, path):
    pages = [api.read(path, limit=1000)]
    while pages[-1]["next"]:
        pages.append(api.read(path, limit=1000, cursor=pages[-1]["next"]))
    return [item for page in pages for item in page["items"]]
