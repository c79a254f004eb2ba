"""What every run on one replica shares."""

from dataclasses import dataclass

from ninefold.agents.agent import Agent
from ninefold.store.database import Database
from ninefold.store.journal import Journal
from ninefold.store.openings import Openings
from ninefold.store.snapshots import Snapshots
from ninefold.store.standing import Standings
from ninefold.telemetry import Telemetry
from ninefold.telemetry.secrets import Redactor


@dataclass(frozen=True)
class Resources:
    agents: dict[str, Agent]
    database: Database
    journal: Journal
    openings: Openings
    standings: Standings
    snapshots: Snapshots
    telemetry: Telemetry
    redact: Redactor
    approval_seconds: float
    max_conversation_bytes: int
