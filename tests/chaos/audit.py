"""Runs a storm, and holds what the service stored against the tools' ledger and the clients' memory."""

import json
import shutil
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.chaos import desk, money, tenants
from tests.chaos.storm import LEASE, Storm, reply_to
from tests.support.client import at, eventually
from tests.support.judge import judge_mistral
from tests.support.model import Model
from tests.support.postgres import Cluster, query
from tests.support.proxy import Proxy
from tests.support.receiver import Receiver
from tests.support.service import Process, write_config

FAULTS = {
    "kill": "kill -9s",
    "pause": "pauses longer than the lease",
    "deploy": "deploys that change a tool",
    "restart_database": "database restarts",
    "go_read_only": "read-only spells",
    "fill_log": "spells with a full log",
}


def chaos(folder, *, conversations, seed, fresh=True, **strikes):
    """What happened, and the counts that must all be zero. `strikes` says how often each fault comes."""
    with ExitStack() as stack:
        cluster, model = stack.enter_context(Cluster(durable=True)), Model(judge_mistral)
        stack.callback(model.close)
        stack.callback((proxy := Proxy(cluster.url)).close)
        model.otherwise = reply_to
        stack.callback((receiver := Receiver()).close)
        receiver.answer = desk.refuses_some_once()
        _write_agent(folder, model.url, receiver.url)
        replicas, settings = [], {"NINEFOLD_DATABASE_URL": proxy.url, "NINEFOLD_LEASE_SECONDS": LEASE}
        for _ in range(3):
            replicas.append(Process(folder, fresh=fresh, HOOK_SECRET=receiver.secret, **settings))
            stack.callback(replicas[-1].kill)
        storm = Storm([each.ready() for each in replicas], cluster, proxy, folder, seed)
        storm.run(conversations, list(Counter(strikes).elements()))
        struck = Counter(each.kind for each in storm.connection_faults if each.struck.is_set())
        for each in replicas:
            eventually(lambda each=each: all(each.is_ready() for _ in range(12)))
        [(recovered,)] = query(cluster.url, "SELECT count(*) FROM entries WHERE kind = 'run_recovered'")
        unknown = {each["idempotency_key"] for each in _all(storm.clients[0], "/effects")}
        happened = {
            "conversations": len(storm.acknowledged),
            **{title: strikes[name] for name, title in FAULTS.items()},
            "silent connections": struck["silent"] + struck["lost_tail"],
            "lost acknowledgements": struck["lost_ack"],
            "duplicate requests": storm.duplicates,
            "runs recovered": recovered,
            "refunds in the ledger": sum(each["tool"] == "refund" for each in storm.ledger),
            "MCP writes that paid and then failed": sum(each["tool"] == "pay_out" for each in storm.ledger),
            "unknown outcomes": len(unknown),
        }
        more, faults = _audit_money(storm)
        happened |= more
        faults = _audit(storm, unknown) | faults
        more, desk_faults = desk.audit(storm.desk_clients[0], storm.desk_conversations, cluster.url, receiver)
        happened, faults = happened | more, faults | desk_faults
        api = storm.clients[0]
        stored = [api.read(f"/conversations/{each['id']}") for each in _all(api, "/conversations")]
        more, tenant_faults = tenants.audit(api, stored, model.requests)
        happened, faults = happened | more, faults | tenant_faults
        faults["requests that Mistral would refuse"] = len(model.refused)
        faults["faults of the service's own"] = sum(
            each.output.count('"internal_error"') for each in replicas
        )
        return happened, faults


def _write_agent(folder, model_url, receiver_url):
    here = Path(__file__).parent
    command = json.dumps([sys.executable, str(here / "payouts.py")])
    payouts = f'[toolsets.payouts]\nmcp = {command}\noperations = ["pay_out"]\nshared = true\n'
    toolsets = payouts + money.CONFIG + desk.CONFIG.format(url=receiver_url)
    write_config(
        folder, model_url, (here / "tools.py").read_text(), provider=tenants.PRICES, toolsets=toolsets
    )
    tenants.add_templates_and_canary(folder)
    for name in ("money_tools.py", "desk_tools.py"):
        shutil.copy(here / name, folder)
    (folder / "money").mkdir()


def _audit_money(storm):
    api, refused = storm.tab_clients[0], Counter(storm.tab_outcomes)
    with suppress(AssertionError):  # What is left is counted below.
        eventually(lambda: not api.read("/effects")["items"], 120)
    effects = {state: _all(api, "/effects", state=state) for state in ("unknown", "happened", "not_happened")}
    happened, faults = money.audit(storm.folder, effects, (storm.cluster.folder / "log").read_text())
    return {
        "more conversations, three for each customer at once": len(_all(api, "/conversations")),
        "calls denied by a cap": refused["over_cap"],
        "calls refused inside a window": refused["repeated_call"],
    } | happened, faults


def _audit(storm, unknown):
    api, ledger = storm.clients[0], storm.ledger
    stored = _all(api, "/conversations")
    runs = {each["user"]: {"conversation_id": each["id"]} for each in stored}
    texts = {order: [each["content"] for each in api.transcript(run)] for order, run in runs.items()}
    refunds = Counter(each["order"] for each in ledger if each["tool"] in ("refund", "pay_out"))
    keys = Counter(order for order, _ in {(e["order"], e["key"]) for e in ledger if e["tool"] == "reserve"})
    return {
        "writes run twice": sum(count > 1 for count in [*refunds.values(), *keys.values()]),
        "writes without the approval that they needed": sum(
            each["approver"] is not None and (each["order"], each["approver"]) not in storm.approved
            for each in ledger
        ),
        "conversations made twice": len(stored) - len(runs),
        "acknowledged messages lost or doubled": sum(
            texts.get(order, []).count(text) != 1
            for order, seen in storm.acknowledged.items()
            for text in seen
        ),
        "runs left running": sum(each["status"] in ("running", "awaiting_approval") for each in stored),
        "writes neither recorded nor listed as unknown": sum(
            each["key"] not in unknown and not _is_recorded(each, texts[each["order"]]) for each in ledger
        ),
        "transcripts illegal or not verified": sum(not _is_sound(api, run) for run in runs.values()),
    }


def _is_recorded(write, texts):
    if write["tool"] == "pay_out":
        return any(text.startswith('{"error":"remote_error"') and write["key"] in text for text in texts)
    return f'{{"key":"{write["key"]}"}}' in texts


def _is_sound(api, run):
    with suppress(Exception):
        judge_mistral(api.read(at(run, "/transcript"), view="request"))
        return api.replay(run)["ok"]
    return False


def _all(api, path, **filters):
    pages = [api.read(path, limit=1000, **filters)]
    while pages[-1]["next"]:
        pages.append(api.read(path, limit=1000, cursor=pages[-1]["next"], **filters))
    return [item for page in pages for item in page["items"]]
