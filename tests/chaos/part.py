"""One part of the proof: a fresh database and three replica processes, a storm on them, and its audit."""

import asyncio
import random
import shutil
import subprocess
from collections import Counter
from contextlib import AsyncExitStack, closing
from pathlib import Path

import aiohttp
import uvloop

from tests.chaos import channels, customers, desk, money, orders, pending, reports, tenants, webhooks
from tests.chaos.api import Api
from tests.chaos.audit import audit
from tests.chaos.backends import HOOK_SECRET, Backends
from tests.chaos.faults import LEASE, TITLES, Faults
from tests.chaos.second_thoughts import SecondThoughts
from tests.chaos.storm import Storm
from tests.support.channels import MailServer, Twilio
from tests.support.client import TOKEN_SECRET, Client, eventually
from tests.support.configs import write_config
from tests.support.postgres import Cluster, find_binaries
from tests.support.processes import Process
from tests.support.proxy import Proxy

_HERE = Path(__file__).parent


def run_part(folder, conversations, seed, strikes):
    """Gives what `audit` does. `strikes` says how often each fault comes."""
    return uvloop.run(_run(folder, conversations, seed, strikes))


async def _run(folder, conversations, seed, strikes):
    async with AsyncExitStack() as stack:
        cluster, broken = stack.enter_context(Cluster(durable=True)), None

        @stack.callback
        def keep_evidence():
            if broken is None or any(broken.values()):
                _dump(cluster, folder)

        stack.callback((proxy := Proxy(cluster.url)).close)
        backends = await stack.enter_async_context(Backends())
        # The proxy costs processor time, and its faults need only one replica.
        replicas = await asyncio.to_thread(
            _start, stack, folder, backends.url, [proxy.url, cluster.url, cluster.url]
        )
        session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(60)
        )
        await stack.enter_async_context(session)

        def tenant(name):
            return Api(session, [each.url for each in replicas], Client(replicas[0].url).tenant(name).key)

        shift = desk.Shift(tenant("hooli"), [tenant("hooli") for _ in range(desk.CREW)])
        providers = [stack.enter_context(closing(each())) for each in (Twilio, MailServer)]
        admin = Client(replicas[0].url)
        storm = Storm(
            replicas,
            Faults(cluster, proxy, folder, random.Random(seed)),
            orders.Orders(tenant("acme"), folder),
            money.Tabs(tenant("globex"), folder),
            desk.Desk(tenant("initech"), cluster.url, shift),
            SecondThoughts(tenant("umbrella"), folder),
            pending.Requests(tenant("stark"), folder),
            channels.Senders(tenant(channels.TENANT), admin, *providers, folder, cluster.url),
            seed,
        )
        await storm.run(conversations, list(Counter(strikes).elements()))
        for each in replicas:
            await asyncio.to_thread(eventually, lambda each=each: all(each.is_ready() for _ in range(12)))
        happened, broken = await audit(storm, backends)
        return {TITLES[name]: count for name, count in strikes.items()} | happened, broken


def _start(stack, folder, backends_url, database_urls):
    def start(**options):
        stack.callback((process := Process(folder, fresh=False, **options)).kill)
        return process

    for path in (_HERE / "payouts.py", *_HERE.glob("*_tools.py")):
        shutil.copy(path, folder)
    (folder / "money").mkdir()
    payouts = start(module="payouts").ready()
    more = orders.CONFIG.format(url=payouts.url) + money.CONFIG + desk.CONFIG + customers.CONFIG
    more += pending.CONFIG + channels.CONFIG + webhooks.CONFIG.format(url=backends_url)
    write_config(
        folder, backends_url, (_HERE / "tools.py").read_text(), provider=tenants.PRICES, toolsets=more
    )
    tenants.add_templates_and_canary(folder)
    settings = channels.ENVIRONMENT | {
        "HOOK_SECRET": HOOK_SECRET,
        "NINEFOLD_ASSIGNMENT_SECONDS": "86400",  # A lapse would rightly give a customer to a second person.
        "NINEFOLD_IDLE_SECONDS": reports.IDLE_SECONDS,
        "NINEFOLD_LEASE_SECONDS": LEASE,
        "NINEFOLD_TOKEN_SECRET": TOKEN_SECRET,
    }
    replicas = [start(NINEFOLD_DATABASE_URL=url, **settings) for url in database_urls]
    return [each.ready() for each in replicas]


def _dump(cluster, folder):
    shutil.copy(cluster.folder / "log", folder / "postgres.log")
    subprocess.run([find_binaries() / "pg_dump", "--file", folder / "database.sql", cluster.url], check=False)
