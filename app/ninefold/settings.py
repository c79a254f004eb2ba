"""What differs between deployments of one configuration, read from NINEFOLD_* variables."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ninefold.errors import SetupError

_MIB = 1024 * 1024
_SHORTEST_SECRET = 32


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NINEFOLD_", env_ignore_empty=True, str_strip_whitespace=True, allow_inf_nan=False
    )

    config: Path = Path("ninefold.toml")
    database_url: str = Field("sqlite:///ninefold.db", repr=False)
    database_connections: Annotated[int, Field(ge=2)] = 10
    admin_key: str | None = Field(None, repr=False)
    token_secret: str | None = Field(None, min_length=_SHORTEST_SECRET, repr=False)
    metrics_token: str | None = Field(None, repr=False)
    encryption_keys: Annotated[list[str], NoDecode] = Field([], repr=False)
    cors_origins: Annotated[list[str], NoDecode] = []
    root_path: str = ""
    public_url: str | None = None
    log_content: bool = False
    lease_seconds: PositiveFloat = 15
    approval_seconds: PositiveFloat = 86400
    assignment_seconds: PositiveFloat = 900
    idle_seconds: PositiveFloat = 86400
    retention_days: PositiveFloat | None = None
    database_seconds: PositiveFloat | None = None
    report_seconds: PositiveFloat = 30
    max_reports: PositiveInt | None = None
    max_runs: PositiveInt = 2500
    max_runs_per_user: PositiveInt = 32
    max_streams: PositiveInt = 10_000
    max_streams_per_user: PositiveInt = 32
    max_requests: PositiveInt = 10_000
    max_requests_per_user: PositiveInt = 64
    tenant_share: Annotated[float, Field(gt=0, le=1)] = 0.9
    body_seconds: PositiveFloat = 30
    send_seconds: PositiveFloat = 60
    max_header_bytes: PositiveInt = 256 * 1024
    max_body_values: PositiveInt = 200_000
    max_buffered_bytes: Annotated[int, Field(ge=16 * _MIB)] = 256 * _MIB
    max_loaded_bytes: Annotated[int, Field(ge=16 * _MIB)] = 256 * _MIB
    max_body_bytes: PositiveInt = 2 * _MIB
    max_message_parts: PositiveInt = 1000
    max_conversation_bytes: PositiveInt = 16 * _MIB
    max_conversation_entries: PositiveInt = 40_000
    max_attachment_bytes: PositiveInt = 100_000_000
    max_user_bytes: PositiveInt = 200_000_000
    max_posted_messages: PositiveInt = 100
    max_queued_messages: PositiveInt = 20
    max_mails_per_sender: PositiveInt = 20
    max_texts_per_sender: PositiveInt = 100
    max_article_bytes: PositiveInt = 500_000
    max_knowledge_bytes: PositiveInt = 50_000_000
    max_index_bytes: PositiveInt = 256 * _MIB

    @property
    def token_secrets(self) -> list[str]:
        """The first one signs. A comma parts two secrets only if each side is long enough to be one.

        Such a comma may still belong to a secret, so the sides of every such comma count, and the whole too.
        """

        def readings(text: str) -> list[str]:
            sides = [
                (text[:at].strip(), text[at + 1 :].strip()) for at, each in enumerate(text) if each == ","
            ]
            return [side for pair in sides if min(map(len, pair)) >= _SHORTEST_SECRET for side in pair] + [
                text
            ]

        given = self.token_secret or ""
        tidy = given.strip(", ")  # "$NEW,$OLD" ends in a comma once OLD is unset.
        whole = [*readings(tidy), given] if len(tidy) >= _SHORTEST_SECRET else [given] * bool(given)
        return list(dict.fromkeys(whole + [each for side in whole for each in readings(side)]))

    @field_validator("encryption_keys", mode="before")
    @classmethod
    def _split_keys(cls, value: str | list[str]) -> list[str]:
        listed = value.split(",") if isinstance(value, str) else value
        keys = [key.strip() for key in listed if key.strip()]
        for number, key in enumerate(keys, 1):
            if len(key) < _SHORTEST_SECRET:
                raise ValueError(f"each key needs 32 characters or more, and key {number} has {len(key)}")
        return keys

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: str | list[str]) -> list[str]:
        listed = value.split(",") if isinstance(value, str) else value
        origins = [origin.strip().rstrip("/").lower() for origin in listed if origin.strip()]
        for origin in origins:
            if origin != "*" and ("://" not in origin or origin.count("/") > 2):
                raise ValueError(f"{origin!r} is not an origin such as https://shop.example.com")
        return origins

    @field_validator("root_path")
    @classmethod
    def _is_a_prefix(cls, value: str) -> str:
        if not re.fullmatch(r"[\w./~-]*", value):
            raise ValueError("must be a path such as /agent")
        return "".join(f"/{part}" for part in value.split("/") if part)

    @field_validator("public_url")
    @classmethod
    def _is_an_address(cls, value: str | None) -> str | None:
        parts = re.fullmatch(
            r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::(\d+))?(?:/[\w./~-]*)?", value or "", re.A
        )
        if value and (not parts or int(parts[1] or 0) > 65535):
            raise ValueError("must be an address such as https://support.example.com/agent")
        return value and value.rstrip("/")

    @field_validator("max_reports")
    @classmethod
    def _leaves_a_connection(cls, value: int | None, info: ValidationInfo) -> int | None:
        if value and value >= info.data.get("database_connections", value + 1):
            raise ValueError("must be less than NINEFOLD_DATABASE_CONNECTIONS, or runs could be left none")
        return value

    @field_validator("max_body_bytes")
    @classmethod
    def _fits_a_users_share(cls, value: int, info: ValidationInfo) -> int:
        if 8 * value > info.data.get("max_buffered_bytes", 8 * value):
            raise ValueError(
                "must be at most an eighth of NINEFOLD_MAX_BUFFERED_BYTES, to fit in a user's share"
            )
        return value


def read_settings(**given: Any) -> Settings:
    """A keyword wins over its variable."""
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = []
        for each in error.errors():
            name = str(each["loc"][0])
            fault = "there is no such setting" if each["type"] == "extra_forbidden" else each["msg"]
            faults.append(f"{name if name in given else 'NINEFOLD_' + name.upper()}: {fault}")
        raise SetupError("\n".join(faults)) from None
