"""What differs between deployments of one configuration, read from NINEFOLD_* variables."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ninefold.errors import SetupError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NINEFOLD_", env_ignore_empty=True, str_strip_whitespace=True, allow_inf_nan=False
    )

    config: Path = Path("ninefold.toml")
    database_url: str = Field("sqlite:///ninefold.db", repr=False)
    database_connections: Annotated[int, Field(ge=2)] = 10
    admin_key: str | None = Field(None, repr=False)
    token_secret: str | None = Field(None, min_length=32, repr=False)
    metrics_token: str | None = Field(None, repr=False)
    cors_origins: Annotated[list[str], NoDecode] = []
    log_content: bool = False
    lease_seconds: PositiveFloat = 15
    approval_seconds: PositiveFloat = 86400
    retention_days: PositiveFloat | None = None
    max_runs: PositiveInt = 2500

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: str | list[str]) -> list[str]:
        listed = value.split(",") if isinstance(value, str) else value
        origins = [origin.strip().rstrip("/").lower() for origin in listed if origin.strip()]
        for origin in origins:
            if origin != "*" and ("://" not in origin or origin.count("/") > 2):
                raise ValueError(f"{origin!r} is not an origin such as https://shop.example.com")
        return origins


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"NINEFOLD_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
        raise SetupError("\n".join(faults)) from None
