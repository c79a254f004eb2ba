"""Conversations on three replica processes and a PostgreSQL, while each of them is made to fail."""

import json
import os
import random
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psutil

from tests.chaos import desk, money
from tests.support.client import Client, at, eventually, outcomes
from tests.support.model import call, calls, says, user
from tests.support.postgres import set_read_only

LEASE = 2


def reply_to(request):
    """Reads and reserves, refunds, and answers. In the next turn it tries the same again."""
    if request["messages"][1]["content"].startswith("Credit"):
        return money.reply_to(request)
    if request["messages"][1]["content"].startswith("Desk"):
        return desk.reply_to(request)
    time.sleep(0.05)
    order = {"order_id": request["messages"][1]["content"].split()[-1]}
    last = request["messages"][-1]
    if len(request["messages"]) == 2:
        return calls(call("read_order", order), call("reserve", order))
    if last["role"] == "user" or last["name"] == "reserve":
        return calls(call("pay_out" if order["order_id"][-1] in "37" else "refund", order))
    return says(f"Answer {random.getrandbits(64)}")


@dataclass
class Storm:
    replicas: list
    cluster: object
    proxy: object
    folder: Path
    seed: int
    acknowledged: dict = field(default_factory=dict)  # for each order, the texts that its client saw taken
    approved: set = field(default_factory=set)  # each order and approver that a client said yes for
    connection_faults: list = field(default_factory=list)
    duplicates: int = 0
    tab_outcomes: list = field(default_factory=list)
    desk_conversations: list = field(default_factory=list)
    version: int = 0

    def __post_init__(self):
        key = Client(self.replicas[0].url).tenant("acme").key
        self.clients = [Client(each.url, key) for each in self.replicas]
        key = self.clients[0].tenant("globex").key  # The customers with several tabs are this tenant's.
        self.tab_clients = [Client(each.url, key) for each in self.replicas]
        key = self.clients[0].tenant("initech").key  # And those who meet staff are this one's.
        self.desk_clients = [Client(each.url, key) for each in self.replicas]

    @property
    def ledger(self):
        path = self.folder / "ledger"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def run(self, conversations, faults):
        """Each fault gets its share of the conversations, and strikes while they are writing."""
        random.Random(self.seed).shuffle(faults)
        with ThreadPoolExecutor(64) as customers, ThreadPoolExecutor(256) as self._senders:
            started = []
            for number, fault in enumerate(faults):
                written = len(self.ledger)
                share = range(number, conversations, len(faults))
                started += [customers.submit(self._converse, f"A{each}") for each in share]
                with_tabs = range(2 * number, 2 * number + 2)  # The two share a pool.
                started += [customers.submit(self._open_tabs, each) for each in with_tabs]
                started += [customers.submit(self._meet_staff, 4 * number + each) for each in range(4)]
                refunds = eventually(
                    lambda n=written: [e for e in self.ledger[n:] if e["tool"] == "refund"], 120
                )
                with suppress(httpx.TransportError):  # Runs are under way, and must keep their text.
                    self.clients[0].put("/agents/support/instructions", json={"text": f"Version {number}"})
                writers = [each for each in self.replicas if each.process.pid == refunds[-1]["pid"]]
                getattr(self, fault)((writers or self.replicas)[0])
            for each in started:
                each.result()

    def kill(self, replica):
        replica.kill()
        replica.launch()
        replica.ready()

    def pause(self, replica):
        replica.process.send_signal(signal.SIGSTOP)
        time.sleep(LEASE * 2.5)
        replica.process.send_signal(signal.SIGCONT)

    def restart_database(self, _):
        self.cluster.crash()
        time.sleep(LEASE * 1.5)
        self.cluster.start()

    def deploy(self, replica):
        """One replica gets a changed tool, so the next move of a conversation may meet another version."""
        self.version += 1
        tools = self.folder / "shop_tools.py"
        tools.write_text(re.sub(r"VERSION = \d+", f"VERSION = {self.version}", tools.read_text()))
        replica.process.terminate()
        replica.process.wait(60)
        replica.launch()
        replica.ready()

    def silence_connections(self, _):
        self._strike("silent", "lost_tail")

    def lose_acknowledgements(self, _):
        self._strike("lost_ack", "lost_ack")

    def _strike(self, *kinds):
        dice = random.Random(f"{self.seed} {len(self.connection_faults)}")
        entries = dice.sample(["run_started", "call_started", '"ran":', "run_ended"], len(kinds))
        self.connection_faults += map(self.proxy.arm, kinds, entries)
        time.sleep(LEASE)

    def go_read_only(self, _):
        set_read_only(self.cluster.url, True)
        time.sleep(LEASE * 1.5)
        set_read_only(self.cluster.url, False)

    def fill_log(self, replica):
        """No file may grow past the log's size, which is first made larger than the ledger ever gets."""
        log, process = self.folder / f"{replica.port}.log", psutil.Process(replica.process.pid)
        os.truncate(log, size := max(log.stat().st_size, 4_000_000))
        process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))
        time.sleep(LEASE * 2)
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))

    def _converse(self, order):
        dice, seen = random.Random(f"{self.seed} {order}"), self.acknowledged.setdefault(order, [])
        run = None
        for text in (f"Refund {order}", f"Please, again {order}"):
            path, more = (at(run, "/messages"), {}) if run else ("/conversations", {"user": order})
            run = self._post(dice, path, {"messages": [user(text)]} | more, text)
            seen.append(text)
            while run["status"] == "awaiting_approval":
                approval = run["approvals"][0]["id"]
                self.approved.add((order, run["approvals"][0]["approver"]))
                run = self._post(dice, f"/approvals/{approval}", {"approve": True}, approval)
            seen.extend(filter(None, [run["reply"]]))

    def _open_tabs(self, customer):
        def ask(tab):
            text, dice = money.wish(customer, tab), random.Random(f"{self.seed} {customer} {tab}")
            body = {"messages": [user(text)], "user": f"U{customer}"}
            return outcomes(self._post(dice, "/conversations", body, text, self.tab_clients))

        with ThreadPoolExecutor(money.TABS) as tabs:
            self.tab_outcomes += [each for found in tabs.map(ask, range(money.TABS)) for each in found]

    def _meet_staff(self, customer):
        dice = random.Random(f"{self.seed} desk {customer}")

        def post(path, body, key, headers):
            return self._post(dice, path, body, key, self.desk_clients, headers)

        self.desk_conversations.append(desk.converse(post, customer, dice))

    def _post(self, dice, path, body, key, clients=None, headers=None):
        """Sends a request until it is carried out, a third of the time to two replicas at once."""

        def send(client):
            try:
                return client.post(path, json=body, headers={"Idempotency-Key": key} | (headers or {})).json()
            except httpx.TransportError:
                return {"code": "no_connection"}

        for _ in range(600):
            chosen = dice.sample(clients or self.clients, dice.choice([1, 1, 2]))
            self.duplicates += len(chosen) - 1
            for answer in list(self._senders.map(send, chosen)):
                if "tool_calls" in answer or "code" not in answer:
                    return answer
                if answer["code"] == "conversation_busy" and path.endswith("/release"):
                    continue
                assert answer["code"] in (
                    "no_connection",
                    "database_unavailable",
                    "request_in_progress",
                    "draining",
                ), answer
            time.sleep(0.3)
        raise AssertionError(f"{path} was never answered")
