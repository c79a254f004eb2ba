"""What the operator and a tenant's owner send."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ninefold import clock
from ninefold.agents.caps import require_amount
from ninefold.api.inputs import Body, Context, Limit, Moment, Name, Names, TenantText, example, not_blank
from ninefold.domain.jsontext import Json
from ninefold.domain.locales import read_locale, read_timezone
from ninefold.domain.tenant import Role

Amount = Annotated[str, BeforeValidator(lambda value: f"{require_amount(value):f}")]
Locale = Annotated[str, Field(max_length=64), AfterValidator(read_locale)]
Timezone = Annotated[str, AfterValidator(read_timezone)]


def _lies_ahead(moment: datetime) -> datetime:
    now, latest = datetime.fromtimestamp(clock.now(), UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
    if not now < moment <= latest:
        raise ValueError("must be in the future, and before the year 10000")
    return moment


class NewKey(Body):
    model_config = example(name="Night shift", role="staff")
    name: Annotated[Name, AfterValidator(not_blank), AfterValidator(str.strip)] | None = None
    role: Role | None = Field(None, description="By default `owner`")
    expires_at: Annotated[Moment, Field(strict=False), AfterValidator(_lies_ahead)] | None = Field(
        None, description="UTC unless an offset is given"
    )


def _as_header_token(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text := text.strip()):
        raise ValueError('must be the key alone, in ASCII, with no spaces and no "Bearer"')
    return text


class ProviderKey(Body):
    model_config = example(api_key="the-tenants-own-key")
    api_key: Annotated[str, Field(max_length=4096, repr=False), AfterValidator(_as_header_token)]


class NewInstructions(Body):
    model_config = example(text="Returns are free for 30 days.", note="The new returns policy")
    text: TenantText
    note: str | None = Field(None, max_length=2000)


class NewToken(Body):
    model_config = example(user="alice", ttl=900)
    user: Name
    context: Context | None = None
    agents: Names | None = None
    locale: Locale | None = Field(None, description="The user's own, in place of the tenant's")
    ttl: int = Field(900, ge=1, le=86400, description="Seconds")


class Limits(Body):
    runs_per_minute: Limit | None = None
    concurrent_runs: Limit | None = None
    tokens_per_day: Limit | None = None


class ProfileChange(Body):
    """In `context`, `limits` and `caps`, null removes an entry. Null or `{}` for the whole removes all."""

    model_config = example(limits={"runs_per_minute": 60})
    agents: Names = Field(default_factory=list)
    tools: Names = Field(default_factory=list)
    context: Context | None = None
    limits: Limits | None = None
    caps: dict[Name, Amount | None] | None = Field(
        None, description="Its own maximum for any of the configured caps"
    )
    locale: Locale | None = Field(None, description="Such as `de` or `de-AT`. By default English")
    timezone: Timezone | None = Field(None, description="Such as `Europe/Berlin`. By default UTC")

    @property
    def mentioned(self) -> Json:
        return self.model_dump(exclude_unset=True)


class TenantProfile(ProfileChange):
    """In `limits` and `caps`, null lifts an entry, and null or `{}` for the whole lifts all."""

    model_config = example(agents=["*"], tools=["*"], context={"currency": "EUR"})
    agents: Names
    tools: Names
