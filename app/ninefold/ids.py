"""Ids and times, as clients see them."""

import secrets
from datetime import UTC, datetime
from zoneinfo import ZoneInfo


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def day_of(moment: float, timezone: str | None = None) -> str:
    return datetime.fromtimestamp(moment, ZoneInfo(timezone) if timezone else UTC).date().isoformat()
