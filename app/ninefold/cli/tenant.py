"""`ninefold tenant`: what the operator can do. It works on the database, and needs no running service.

No command takes a secret as an argument, where the shell's history and the list of processes would show it.
"""

import asyncio
import contextlib
import json
import math
import os
import re
import sys
from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from pydantic import BaseModel, ValidationError

from ninefold.cli.options import ConfigOption
from ninefold.cli.terminal import printable
from ninefold.domain.tenant import Role, Tenant
from ninefold.errors import RequestError, SetupError, name_fields
from ninefold.settings import read_settings

if TYPE_CHECKING:
    from ninefold.features.tenants.administration import Administration

_Value = TypeVar("_Value")
_Model = TypeVar("_Model", bound=BaseModel)

TenantId = Annotated[str, typer.Argument(metavar="ID")]
Toolset = Annotated[str, typer.Argument(metavar="TOOLSET")]
Locale = Annotated[str | None, typer.Option(help="Its customers' language, such as de or de-AT.")]
Timezone = Annotated[str | None, typer.Option(help="Such as Europe/Berlin.")]
Moment = Annotated[str | None, typer.Option(help="A day or a time, in UTC unless it has an offset.")]

app = typer.Typer(help="Manage tenants, their keys and their connections.", no_args_is_help=True)


@app.command("create")
def create_tenant(
    tenant_id: TenantId, locale: Locale = None, timezone: Timezone = None, config: ConfigOption = None
) -> None:
    """Create a tenant that may use every agent and tool, and print its first key, which is an owner's."""
    from ninefold.agents.config import read_config
    from ninefold.auth.keys import TENANT_ID
    from ninefold.features.tenants.inputs import ProfileChange

    if not re.fullmatch(TENANT_ID, tenant_id):
        raise SetupError("A tenant's id is up to 64 letters, digits, dots, dashes and underscores.")
    tenant = Tenant(tenant_id, ["*"], ["*"]).merged(
        _options(ProfileChange, locale=locale, timezone=timezone).mentioned
    )

    async def create(admin: "Administration") -> str:
        if not await admin.tenants.add(tenant):
            raise SetupError(
                f"Tenant {tenant_id} exists. `ninefold tenant add-key {tenant_id}` makes another key."
            )
        return (await admin.add_key(tenant_id)).key

    key = _as_admin(create, may_migrate=True)
    with contextlib.suppress(SetupError):  # This command needs no configuration.
        for name, toolset in read_config(config or read_settings().config).toolsets.items():
            if toolset.per_tenant and tenant_id not in toolset.tenants:
                print(f"It has no {name} tools until you run `ninefold tenant connect {tenant_id} {name}`.")
    print(f"Created tenant {tenant_id}. Its key is shown only this once:\n{key}")


@app.command("set")
def set_profile(tenant_id: TenantId, locale: Locale = None, timezone: Timezone = None) -> None:
    """Change a tenant's locale or time zone."""
    from ninefold.features.tenants.inputs import ProfileChange

    if not (change := _options(ProfileChange, locale=locale, timezone=timezone).mentioned):
        raise SetupError("Give --locale or --timezone.")
    now = _as_admin(lambda admin: admin.patch_tenant(tenant_id, change))
    print(f"{tenant_id} has the locale {now.locale or 'en'}, and the time zone {now.timezone or 'UTC'}.")


@app.command()
def show(tenant_id: TenantId, config: ConfigOption = None) -> None:
    """Print a tenant as JSON, with its connections and those that it lacks, but with no secret."""
    from ninefold.agents.config import read_config
    from ninefold.agents.loading import open_agents
    from ninefold.agents.secrets import Secrets
    from ninefold.assembly import feature_tools
    from ninefold.telemetry.metrics import Metrics

    path, secrets = config or read_settings().config, Secrets(os.environ, required=False)

    async def read(admin: "Administration") -> dict[str, object]:
        tenant, missing = await admin.tenant(tenant_id), None
        try:
            async with open_agents(
                read_config(path), path.parent, secrets, Metrics(), feature_tools
            ) as agents:
                missing = (await replace(admin, agents=agents).tenant(tenant_id)).missing_connections
        except SetupError as error:
            print(f"warning: missing_connections is unknown: {error}", file=sys.stderr)
        shown: dict[str, object] = dict.fromkeys(tenant.connections, "cannot be decrypted")
        for toolset in shown:
            with contextlib.suppress(RequestError):
                shown[toolset] = asdict(await admin.connection(tenant_id, toolset))
        names = sorted(tenant.context)  # Its values may be credentials.
        return asdict(tenant) | {"context": names, "connections": shown, "missing_connections": missing}

    with contextlib.redirect_stdout(sys.stderr):  # A toolset may print as it is imported.
        found = _as_admin(read)
    print(json.dumps(found, indent=2))


@app.command()
def connect(tenant_id: TenantId, toolset: Toolset, config: ConfigOption = None) -> None:
    """Set or rotate a tenant's connection. It is read from standard input, as JSON."""
    from ninefold.agents.config import read_config
    from ninefold.agents.loading import open_toolset
    from ninefold.agents.secrets import Secrets
    from ninefold.features.tenants.inputs import NewConnection
    from ninefold.features.tenants.reencrypting import Reencryption

    if sys.stdin.isatty():
        raise SetupError(
            f"Pipe the connection in as JSON, as in: ninefold tenant connect {tenant_id} {toolset} < FILE"
        )
    try:
        new = NewConnection.model_validate(json.loads(sys.stdin.buffer.read())).connection
    except ValidationError as error:
        raise SetupError("; ".join(name_fields(error.errors()))) from None
    except ValueError as error:
        raise SetupError(f"Standard input must hold the connection as JSON: {error}") from None
    path = config or read_settings().config
    toolsets = {name: each for name, each in read_config(path).toolsets.items() if each.per_tenant}
    if toolset not in toolsets:
        raise SetupError(f"No such toolset has per_tenant = true. There is: {', '.join(toolsets) or 'none'}.")

    async def put(admin: "Administration") -> None:
        if await Reencryption(admin.cipher).has_other_secrets(admin.tenants):
            raise SetupError(
                "NINEFOLD_ENCRYPTION_KEYS decrypts nothing that is stored. Give it the service's value."
            )
        # Only this toolset is loaded, so another's outage cannot hold up a rotation.
        async with open_toolset(
            toolset, toolsets[toolset], path.parent, Secrets(os.environ, required=False)
        ) as tools:
            await admin.put_connection(tenant_id, toolset, new, tools)

    _as_admin(put)
    print(f"{tenant_id} uses this connection for {toolset} from its next call on.")


@app.command()
def disconnect(tenant_id: TenantId, toolset: Toolset) -> None:
    """Remove a tenant's connection, and with it that toolset."""

    async def remove(admin: "Administration") -> None:
        if toolset not in (held := (await admin.tenant(tenant_id)).connections):
            raise SetupError(f"{tenant_id} has no such connection. It has: {', '.join(held) or 'none'}.")
        await admin.remove_connection(tenant_id, toolset)

    _as_admin(remove)
    print(f"Removed {tenant_id}'s connection for {toolset}.")


@app.command()
def writes(tenant_id: TenantId, since: Moment = None, until: Moment = None) -> None:
    """Print a tenant's ledger as CSV."""
    from ninefold.api.inputs import WriteQuery
    from ninefold.api.ledger_csv import csv_pieces
    from ninefold.store.runs.ledger import Ledger

    period = _options(WriteQuery, since=since, until=until)
    start, end = (each.timestamp() if each else None for each in (period.since, period.until))

    async def write(admin: "Administration") -> None:
        await admin.tenant(tenant_id)
        ledger = Ledger(admin.tenants.database, tenant_id, since=start, until=end)
        async for piece in csv_pieces(ledger, await ledger.cap_names()):
            sys.stdout.buffer.write(piece)

    _as_admin(write)


@app.command()
def delete(
    tenant_id: TenantId, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """End a tenant's keys, and erase all that it has, its ledger and its usage too."""
    _as_admin(lambda admin: admin.tenant(tenant_id))
    if not yes:
        typer.confirm(f"Erase all of {tenant_id}, its ledger and its usage too? This is final.", abort=True)
    if _as_admin(lambda admin: admin.delete_tenant(tenant_id, math.inf)):
        print(f"Erased {tenant_id}.")
    else:
        print(f"The keys of {tenant_id} have ended. A running service erases the rest when its runs end.")


@app.command()
def add_key(
    tenant_id: TenantId,
    name: Annotated[str | None, typer.Option(help="Whose it is. Decisions are recorded under it.")] = None,
    role: Annotated[Role, typer.Option(help="What it may do.")] = "owner",
    expires_at: Moment = None,
) -> None:
    """Make another key for a tenant, and print it."""
    from ninefold.features.tenants.inputs import NewKey

    wanted = _options(NewKey, name=name, expires_at=expires_at)
    until = wanted.expires_at.timestamp() if wanted.expires_at else None
    made = _as_admin(lambda admin: admin.add_key(tenant_id, wanted.name, role, until))
    print(f"Made the {role} key {made.id}. It is shown only this once:\n{made.key}")


@app.command()
def list_keys(tenant_id: TenantId) -> None:
    """List a tenant's keys, oldest first."""
    keys = _as_admin(lambda admin: admin.tenant(tenant_id)).keys
    print(f"{'ID':20}  {'ROLE':6}  {'CREATED (UTC)':19}  {'EXPIRES (UTC)':19}  NAME")
    for key in keys:
        times = f"{key.created_at:19.19}  {key.expires_at or 'never':19.19}"
        print(f"{key.id:20}  {key.role:6}  {times}  {printable(' '.join((key.name or '').split()))}".rstrip())


@app.command()
def revoke_key(tenant_id: TenantId, key_id: Annotated[str, typer.Argument(metavar="KEY_ID")]) -> None:
    """End a key, and every token that it minted, at once."""
    _as_admin(lambda admin: admin.revoke_key(tenant_id, key_id))
    print(f"Revoked {key_id}.")


@app.command()
def reencrypt() -> None:
    """Encrypt provider keys, connections and channels again, under the first of NINEFOLD_ENCRYPTION_KEYS."""
    if not (keys := read_settings().encryption_keys):
        raise SetupError("Set NINEFOLD_ENCRYPTION_KEYS to the new key, a comma, and the old ones.")
    from ninefold.auth.provider_keys import KeyCipher
    from ninefold.features.tenants.reencrypting import Reencryption

    job = Reencryption(KeyCipher(keys))
    _as_admin(lambda admin: job.run(admin.tenants))
    print(f"Provider keys encrypted under the first key: {job.counts['provider_keys']}.")
    for which in ("connections", "channels"):
        if job.counts[which]:
            print(f"{which.capitalize()} encrypted under the first key: {job.counts[which]}.")
    if names := ", ".join(job.unreadable):
        raise SetupError(f"None of NINEFOLD_ENCRYPTION_KEYS decrypts these, which are unchanged: {names}.")


def _options(model: type[_Model], **given: str | None) -> _Model:
    """They are checked as the API checks its fields of those names."""
    try:
        return model.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        faults = (each.partition(":") for each in name_fields(error.errors()))
        raise SetupError(
            "; ".join(f"--{name.replace('_', '-')}:{fault}" for name, _, fault in faults)
        ) from None


def _as_admin(work: Callable[["Administration"], Awaitable[_Value]], *, may_migrate: bool = False) -> _Value:
    from ninefold.auth.provider_keys import KeyCipher
    from ninefold.features.tenants.administration import Administration
    from ninefold.store.db.database import Database
    from ninefold.store.db.urls import parse_url
    from ninefold.store.migrate import migrate, require_current
    from ninefold.store.tenants import Tenants

    settings = read_settings()
    url = parse_url(settings.database_url)

    async def run() -> _Value:
        await (migrate(url) if may_migrate else require_current(url))
        database = Database(url)
        try:
            return await work(Administration(Tenants(database), {}, KeyCipher(settings.encryption_keys)))
        finally:
            await database.close()

    return asyncio.run(run())
