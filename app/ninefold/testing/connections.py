"""Reads the connections that evals give to every case's tenant."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ninefold.agents.config import Config
from ninefold.agents.text_files import read_text_file
from ninefold.domain.connection import Connection
from ninefold.errors import SetupError, name_fields
from ninefold.features.tenants.inputs import NewConnection


def read_connections(path: Path, config: Config) -> dict[str, Connection]:
    try:
        given = TypeAdapter(dict[str, NewConnection]).validate_json(read_text_file(path, str(path)))
    except ValidationError as error:
        raise SetupError("\n".join(f"{path}: {line}" for line in name_fields(error.errors()))) from None
    for name in given.keys() - {name for name, each in config.toolsets.items() if each.per_tenant}:
        raise SetupError(f"{path}: {name} is not a toolset with per_tenant = true")
    return {name: each.connection for name, each in given.items()}
