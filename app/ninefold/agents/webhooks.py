"""A webhook's section of the configuration."""

from typing import get_args

from pydantic import Field

from ninefold.store.outbox.events import EventType
from ninefold.tools.definition import Section
from ninefold.tools.toolsets import HttpUrl


class WebhookConfig(Section):
    url: HttpUrl
    secret_env: str
    events: list[EventType] = Field(list(get_args(EventType)), min_length=1)
    tenants: list[str] = Field(["*"], min_length=1)
    timeout: float = Field(10, gt=0)
