"""The operator's routes for a tenant's channels."""

from typing import Annotated

from fastapi import Body, Path, Response

from ninefold.api.access import Admin
from ninefold.api.json_body import JsonResponse, new_router
from ninefold.api.replica import Service
from ninefold.auth.keys import TENANT_ID
from ninefold.features.channels.directory import Directory
from ninefold.features.channels.inputs import ChannelConfig

router = new_router("Admin")

_PATH = "/tenants/{tenant_id}/channels/{name}"


def _directory(service: Service) -> Directory:
    directory: Directory = service.resources.features[Directory]
    return directory


@router.put(_PATH, status_code=204)
async def put_channel(
    tenant_id: str,
    name: Annotated[str, Path(pattern=TENANT_ID)],
    body: Annotated[ChannelConfig, Body()],
    service: Admin,
) -> None:
    """It is stored encrypted, and holds from the next message on."""
    await _directory(service).put(tenant_id, name, body)


@router.get(_PATH, response_model=dict[str, str | None])
async def read_channel(tenant_id: str, name: str, service: Admin) -> Response:
    """Its fields without its secrets, and the `url` at which its messages arrive."""
    channel = await (directory := _directory(service)).get(tenant_id, name)
    return JsonResponse(channel.config.without_secrets | {"url": directory.url(tenant_id, name)})


@router.delete(_PATH, status_code=204)
async def remove_channel(tenant_id: str, name: str, service: Admin) -> None:
    """Its conversations stay. Whatever is still to be sent in one of them puts that on the desk."""
    await _directory(service).remove(tenant_id, name)
