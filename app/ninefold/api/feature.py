"""What a feature adds. Its tables are in the one schema, where export and erasure find them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass

from fastapi import APIRouter

from ninefold.agents.config import AgentConfig, Config
from ninefold.agents.secrets import Secrets
from ninefold.auth.callers import WayIn
from ninefold.engine.chores import Chore
from ninefold.engine.readers import Reader
from ninefold.engine.resources import Resources
from ninefold.service.queries import ConversationFields
from ninefold.settings import Settings
from ninefold.telemetry.metrics import Metrics
from ninefold.tools.definition import Tool

# It is entered before the database is opened, so a fault in the configuration stops the start early.
OpenReaders = Callable[[Config, Secrets, Metrics], AbstractAsyncContextManager[Sequence[Reader]]]


# What it yields is kept while a replica runs. It is in `resources.features`, its tools' `ctx.deps`.
Start = Callable[[Settings, Config, Resources], AbstractAsyncContextManager[object]]

# It is called before the database is opened, and gives None if it is off. The way is in `resources.features`.
MakeWayIn = Callable[[Resources], WayIn]
PrepareWayIn = Callable[[Settings, Config, Secrets], MakeWayIn | None]


@dataclass(frozen=True)
class Feature:
    routers: Sequence[APIRouter] = ()
    tools: Callable[[AgentConfig], Sequence[Tool]] = lambda _: ()  # For an agent that is configured so.
    chores: Callable[[Resources], Sequence[Chore]] = lambda _: ()
    start: Start | None = None
    open_readers: OpenReaders = lambda *_: nullcontext(())
    readers: Callable[[Resources], Sequence[Reader]] = lambda _: ()  # Those that need the database.
    way_in: PrepareWayIn = lambda *_: None
    conversation_fields: ConversationFields | None = None
