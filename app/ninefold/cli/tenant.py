"""`ninefold tenant`: tenants and their keys. It works on the database, and needs no running service."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from ninefold.cli.terminal import printable
from ninefold.domain.tenant import Role, Tenant
from ninefold.errors import SetupError, name_fields
from ninefold.settings import read_settings

if TYPE_CHECKING:
    from ninefold.features.tenants.administration import Administration

_Value = TypeVar("_Value")

TenantId = Annotated[str, typer.Argument(metavar="ID")]

app = typer.Typer(help="Manage tenants and their keys.", no_args_is_help=True)


@app.command("create")
def create_tenant(tenant_id: TenantId) -> None:
    """Create a tenant that may use every agent and tool, and print its first key, which is an owner's."""
    from ninefold.auth.keys import TENANT_ID

    if not re.fullmatch(TENANT_ID, tenant_id):
        raise SetupError("A tenant's id is up to 64 letters, digits, dots, dashes and underscores.")

    async def create(admin: "Administration") -> str:
        if not await admin.tenants.add(Tenant(tenant_id, ["*"], ["*"])):
            raise SetupError(
                f"Tenant {tenant_id} exists. `ninefold tenant add-key {tenant_id}` makes another key."
            )
        return (await admin.add_key(tenant_id)).key

    print(
        f"Created tenant {tenant_id}. Its key is shown only this once:\n{_as_admin(create, may_migrate=True)}"
    )


@app.command()
def add_key(
    tenant_id: TenantId,
    name: Annotated[str | None, typer.Option(help="Whose it is. Decisions are recorded under it.")] = None,
    role: Annotated[Role, typer.Option(help="What it may do.")] = "owner",
    expires_at: Annotated[
        str | None, typer.Option(help="A day or a time, in UTC unless it has an offset.")
    ] = None,
) -> None:
    """Make another key for a tenant, and print it."""
    from pydantic import ValidationError

    from ninefold.features.tenants.inputs import NewKey

    try:
        wanted = NewKey.model_validate({"name": name, "expires_at": expires_at})
    except ValidationError as error:
        raise SetupError(
            "; ".join(f"--{each.replace('_', '-')}" for each in name_fields(error.errors()))
        ) from None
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
    """Encrypt all provider keys and connections again, under the first of NINEFOLD_ENCRYPTION_KEYS."""
    if not read_settings().encryption_keys:
        raise SetupError("Set NINEFOLD_ENCRYPTION_KEYS to the new key, a comma, and the old ones.")
    from ninefold.auth.provider_keys import KeyCipher
    from ninefold.features.tenants.reencrypting import Reencryption

    job = Reencryption(KeyCipher(read_settings().encryption_keys))
    _as_admin(lambda admin: job.run(admin.tenants))
    print(f"Provider keys encrypted under the first key: {job.counts['provider_keys']}.")
    if connections := job.counts["connections"]:
        print(f"Connections encrypted under the first key: {connections}.")
    if names := ", ".join(job.unreadable):
        raise SetupError(f"None of NINEFOLD_ENCRYPTION_KEYS decrypts these, which are unchanged: {names}.")


def _as_admin(work: Callable[["Administration"], Awaitable[_Value]], *, may_migrate: bool = False) -> _Value:
    from ninefold.auth.provider_keys import KeyCipher
    from ninefold.features.tenants.administration import Administration
    from ninefold.store.db.database import Database, parse_url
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
