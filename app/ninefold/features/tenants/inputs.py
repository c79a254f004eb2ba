"""What the operator and a tenant's owner send."""

import re
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ninefold import clock
from ninefold.agents.caps import require_amount
from ninefold.api.inputs import Body, Context, Limit, Moment, Name, Names, TenantText, example, not_blank
from ninefold.domain.connection import Connection
from ninefold.domain.jsontext import Json
from ninefold.domain.locales import read_locale, read_timezone
from ninefold.domain.tenant import Role
from ninefold.tools.remote.exchange import fits_a_header
from ninefold.tools.toolsets import HeaderName, HttpUrl, OAuthOptions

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


def _as_header_value(text: str) -> str:
    if not fits_a_header(text := text.strip()) or not text:
        raise ValueError("must be printable ASCII on one line, and not empty")
    if re.fullmatch(r"(basic|bearer)( null| undefined)?", text, re.IGNORECASE):
        raise ValueError("holds no credential. Was a variable unset?")
    return text


def _not_the_transports(name: str) -> str:
    if name.lower() in ("host", "connection", "content-length", "transfer-encoding"):
        raise ValueError("is a header that HTTP itself sets")
    return name


_Secret = Annotated[str, Field(max_length=8192), AfterValidator(not_blank), AfterValidator(str.strip)]
_Header = Annotated[HeaderName, Field(max_length=100), AfterValidator(_not_the_transports)]
_HeaderValue = Annotated[str, Field(max_length=8192), AfterValidator(_as_header_value)]
_Url = Annotated[HttpUrl, Field(max_length=2048)]


class OAuthClient(OAuthOptions):
    """An option that is left out is the toolset's."""

    client_id: _HeaderValue
    client_secret: _HeaderValue


class NewConnection(Body):
    model_config = example(
        base_url="https://acme.example.com/api", headers={"Authorization": "Bearer the-key"}
    )
    base_url: _Url | None = Field(None, description="By default the toolset's")
    headers: dict[_Header, _HeaderValue] | None = Field(None, max_length=20)
    oauth: OAuthClient | None = None
    secrets: dict[Name, _Secret] | None = Field(None, max_length=20, description="For Python's `ctx.secrets`")

    @model_validator(mode="after")
    def _has_each_header_once(self) -> Self:
        names = [*map(str.lower, self.headers or ()), *(["authorization"] if self.oauth else ())]
        if len(set(names)) < len(names):
            raise ValueError("a header is set twice: case does not count, and oauth sets Authorization")
        return self

    @property
    def connection(self) -> Connection:
        oauth = self.oauth.model_dump(exclude_unset=True, exclude_none=True) if self.oauth else {}
        return Connection(self.base_url, self.headers or {}, oauth, self.secrets or {})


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
