"""`ninefold export`: prints stored conversations as cases for `ninefold eval`."""

import sys
from typing import Annotated, Any
from urllib.parse import quote

import httpx
import typer

from ninefold.cli.connection import DEFAULT_URL, Key, ServiceError, Url, connect
from ninefold.cli.terminal import printable
from ninefold.domain.jsontext import Json, load


def export(
    ids: Annotated[list[str], typer.Argument(metavar="ID...")], key: Key, url: Url = DEFAULT_URL
) -> None:
    """Print stored conversations as cases for `ninefold eval`, which expect the calls that were made."""
    with connect(url, key) as client:
        tenant = _get(client, "/me")["tenant"]
        agents = {each["name"]: each for each in _get(client, "/agents", limit=1000)["items"]}
        cases = [_case(client, tenant, agents, each.strip()) for each in dict.fromkeys(ids)]
    print("".join(cases), end="")


def _case(client: httpx.Client, tenant: str, agents: dict[str, Json], conversation_id: str) -> str:
    from ninefold.evals.case_writer import as_yaml
    from ninefold.evals.export import Exported

    try:
        conversation = _get(client, f"/conversations/{quote(conversation_id, safe='')}/timeline")
    except ServiceError as error:
        raise ServiceError(error.status, f"{printable(conversation_id)}: {error}") from None
    if not conversation["runs"]:
        raise ServiceError(409, f"{printable(conversation_id)}: It has no run yet, so it makes no case.")
    agent = agents.get(conversation["agent"], {})
    canary = agent["canary"]["definition"] if agent.get("canary") else {}
    by_canary = any(run["variant"] == canary.get("name") for run in conversation["runs"])
    tools = agent.get("tools", []) + (canary["tools"] if by_canary else [])
    exported = Exported(tenant, conversation, [tool["name"] for tool in tools if tool["effect"] != "read"])
    if by_canary:
        exported.notes.append(f"A canary served it. Play it with --as-agent {canary['name']}.")
    if not agent:
        exported.notes.append("Its agent is gone. Name another one, and add stubs for its writes.")
    elif agent["editable"]:
        versions = _get(client, f"/agents/{agent['name']}/instructions", limit=1)["items"]
        exported.tenant_instructions = versions[0]["text"] if versions else None
    text = as_yaml(exported.case())
    for note in map(printable, exported.notes):
        print(f"note: {conversation['id']}: {note}", file=sys.stderr)
    return "".join(f"# {printable(note)}\n" for note in exported.notes) + text


def _get(client: httpx.Client, path: str, **query: int) -> Any:
    return load(client.get(path, params=query).text)
