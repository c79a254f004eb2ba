"""Keeps customers coming, and times each fault to strike while a refund is under way."""

import asyncio
import itertools
import random
import time
import traceback

from tests.chaos import money
from tests.chaos.customers import conversations_of

# With many more, a replica that has only a third of a core loses its short leases without any fault.
CUSTOMERS_AT_ONCE = 48
# Of the conversations. The others ask for refunds. Those who reload bring the last share to a fifth.
TAB_SHARE, DESK_SHARE, SECOND_THOUGHTS_SHARE, PENDING_SHARE = 0.3, 0.1, 0.18, 0.12
CHANNEL_SHARE = 0.08


class Storm:
    def __init__(self, replicas, faults, orders, tabs, desk, second_thoughts, requests, senders, seed):
        self.replicas, self.faults, self.seed = replicas, faults, seed
        self.orders, self.tabs, self.desk, self.second_thoughts = orders, tabs, desk, second_thoughts
        self.requests, self.senders = requests, senders
        self.kinds = orders, tabs, desk, second_thoughts, requests, senders
        self.stranded = []  # what went wrong for each customer who could not go on
        self._places, self._customers = asyncio.Semaphore(CUSTOMERS_AT_ONCE), set()
        self._numbers = {kind: itertools.count() for kind in self.kinds}

    async def run(self, conversations, strikes):
        """Each fault gets an equal share of the customers, who keep coming while it lasts."""
        pools, at_desk = int(conversations * TAB_SHARE / money.PER_POOL), int(conversations * DESK_SHARE)
        in_doubt, pending = int(conversations * SECOND_THOUGHTS_SHARE), int(conversations * PENDING_SHARE)
        customers = [self.tabs] * pools + [self.desk] * at_desk + [self.second_thoughts] * in_doubt
        on_channels = int(conversations * CHANNEL_SHARE)
        taken = pools * money.PER_POOL + at_desk + conversations_of(in_doubt) + pending + on_channels
        customers += [self.requests] * pending + [self.senders] * on_channels
        customers += [self.orders] * (conversations - taken)
        dice = random.Random(self.seed)
        dice.shuffle(strikes)
        async with asyncio.TaskGroup() as self._tasks:
            for number, name in enumerate(strikes):
                share = customers[number :: len(strikes)]
                admitting = self._tasks.create_task(self._admit(dice.sample(share, len(share))))
                self._tasks.create_task(self._edit_instructions(dice.choice(self.replicas), number))
                writer = await self._with_customers_until(self._find_writer)
                await asyncio.to_thread(getattr(self.faults, name), writer)
                await admitting
            await self._with_customers_until(lambda: all(each.struck.is_set() for each in self.faults.armed))

    async def _admit(self, customers):
        for kind in customers:
            await self._places.acquire()
            self._customers.add(task := self._tasks.create_task(self._serve(kind, next(self._numbers[kind]))))
            task.add_done_callback(self._customers.discard)

    async def _serve(self, kind, number):
        try:
            await kind.converse(number, random.Random(f"{self.seed} {type(kind).__name__} {number}"))
        except Exception:
            self.stranded.append(traceback.format_exc(limit=-2))
        finally:
            self._places.release()

    async def _edit_instructions(self, replica, number):
        """Runs are under way, and must keep their text."""
        await asyncio.sleep(0.2)
        path = "/agents/support/instructions"
        await self.orders.api.send(replica.url, "PUT", path, json={"text": f"Version {number}"})

    async def _with_customers_until(self, look):
        """If the planned customers have left too soon, more come, so that no fault meets an idle service."""
        end = time.monotonic() + 120
        while not (found := look()):
            assert time.monotonic() < end, "a fault found no write or transaction to strike"
            if not self._customers:
                await self._admit([self.orders])
            await asyncio.sleep(0.02)
        return found

    def _find_writer(self):
        """A replica whose refund is in the ledger, and has not yet returned."""
        refunds = [each for each in self.orders.ledger.read_on() if each["tool"] == "refund"]
        pids = {each["pid"] for each in refunds if each["returns_at"] > time.time() + 0.05}
        return next((each for each in self.replicas if each.process.pid in pids), None)
