"""What keeps a sandbox away from a developer's real store, traces and webhooks."""

import os
import secrets
from pathlib import Path

from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from ninefold.agents.config import Config, KnowledgeConfig
from ninefold.settings import Settings


class _DefaultSettings(Settings):
    """It reads no variable, so a developer's NINEFOLD_DATABASE_URL can never reach a test."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def settings(store: Path) -> Settings:
    keys = [secrets.token_hex(32)]
    return _DefaultSettings(database_url=f"sqlite:///{store}", log_content=True, encryption_keys=keys)


def config(given: Config) -> Config:
    return given.model_copy(update={"webhooks": {}, "sign_in": None})


def without_embeddings(given: Config) -> Config:
    return given.model_copy(update={"knowledge": KnowledgeConfig()})


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
