"""The ways in which a storm makes the replicas, their database and the network between them fail."""

import os
import random
import re
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.support.postgres import set_read_only

LEASE = 2

# Each is a method of `Faults`, which is given the replica that has just begun a refund.
TITLES = {
    "kill": "kill -9s",
    "pause": "pauses longer than the lease",
    "deploy": "deploys that change a tool",
    "restart_database": "database restarts",
    "go_read_only": "read-only spells",
    "fill_log": "spells with a full log",
    "silence_connections": "pairs of silent connections",
    "lose_acknowledgements": "pairs of lost acknowledgements",
}


@dataclass
class Faults:
    cluster: object
    proxy: object
    folder: Path
    dice: random.Random
    armed: list = field(default_factory=list)  # the proxy's faults, each of which waits for its transaction
    version: int = 0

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
        self._arm("silent", "lost_tail")

    def lose_acknowledgements(self, _):
        self._arm("lost_ack", "lost_ack")

    def _arm(self, *kinds):
        entries = self.dice.sample(["run_started", "call_started", '"ran":', "run_ended"], len(kinds))
        self.armed += map(self.proxy.arm, kinds, entries)
        time.sleep(LEASE)

    def go_read_only(self, _):
        set_read_only(self.cluster.url, True)
        time.sleep(LEASE * 1.5)
        set_read_only(self.cluster.url, False)

    def fill_log(self, replica):
        """No file may grow past the log's size, so the log is first padded to leave the ledger room."""
        log, process = self.folder / f"{replica.port}.log", psutil.Process(replica.process.pid)
        size = log.stat().st_size + (self.folder / "ledger").stat().st_size + 1_000_000
        os.truncate(log, size)
        process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))
        time.sleep(LEASE * 2)
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
