"""A webhook's section of the configuration."""

from typing import Annotated, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from ninefold.store.outbox.events import EventType
from ninefold.tools.definition import Section
from ninefold.tools.toolsets import http_url


def _address(text: str) -> str:
    """Unlike a base URL, it may have a query: some receivers are told apart by one."""
    parts = urlsplit(text.strip())
    http_url(parts._replace(query="").geturl())
    return parts.geturl()


class WebhookConfig(Section):
    url: Annotated[str, AfterValidator(_address)]
    secret_env: str
    events: list[EventType] = Field(list(get_args(EventType)), min_length=1)
    tenants: list[str] = Field(["*"], min_length=1)
    timeout: float = Field(10, gt=0)
