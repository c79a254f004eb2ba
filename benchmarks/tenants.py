"""What 1,000 tenants with a connection each cost beside one, and what deleting a tenant costs the others."""

import json
from statistics import median

from benchmarks import shop
from benchmarks.backend import PARAMETERS
from benchmarks.load import drive, timed, turns
from benchmarks.report import Report
from benchmarks.seeding import copy_conversation
from benchmarks.stage import Server, Stage
from tests.support.client import ADMIN_KEY
from tests.support.postgres import query

ROUNDS = 5
TENANTS = 1000
CLIENTS = 32
SETTINGS = {"NINEFOLD_ADMIN_KEY": ADMIN_KEY, "NINEFOLD_ENCRYPTION_KEYS": "e" * 32}
TOOLSET = """
toolsets.shop.{source}
toolsets.shop.per_tenant = true
toolsets.shop.operations = ["get_order", "get_payment", "refund"]
toolsets.shop.tools = {{ get_order.effect = "read", get_payment.effect = "read" }}
"""


def tenants(stage: Stage, report: Report) -> None:
    backend = stage.start_module("benchmarks.backend")
    (stage.folder / "shop.json").write_text(json.dumps(_description()))
    for kind in ("OpenAPI and a header", "OpenAPI and OAuth", "MCP and a header"):
        source = f'mcp = "{backend.url}/operator/mcp"' if "MCP" in kind else 'openapi = "shop.json"'
        costs = []
        for count in (TENANTS, 1):
            server = stage.ninefold(toolset=TOOLSET.format(source=source), **SETTINGS)
            costs.append((server, [_add(server, backend, f"shop{number}", kind) for number in range(count)]))
        ratios = []
        for _ in range(1 + ROUNDS):  # The first round warms them up.
            many, one = (_cpu(stage, server, backend, keys) for server, keys in costs)
            ratios.append(many / one)
        measure = f"CPU with 1,000 tenants to one, by {kind}"
        report.target("tenants", measure, ratios[1:], 1.2)


def deleting(stage: Stage, report: Report) -> None:
    server = stage.ninefold(**SETTINGS)
    with server.client() as client:
        stays = Server(server.url, server.process, key=client.tenant("stays").key)
        copy_conversation(server, drive(server, turns(), 1, 1)[0], 100_000)
        query(server.database, "VACUUM ANALYZE")
        query(stage.cluster.url, "CHECKPOINT")
        before = drive(stays, timed(turns()), 500, 1)[100:]
        assert client.admin.delete("/tenants/acme").status_code == 202
        during = []
        while client.admin.get("/tenants/acme").is_success:
            during += drive(stays, timed(turns()), 20, 1)
    measure = "A turn during an erasure"
    report.target("tenants", f"{measure}: median time, to before", [median(during) / median(before)], 2)
    report.target("tenants", f"{measure}: the slowest, s", [max(during)], 1)


def _description() -> dict:
    def operation(name: str) -> dict:
        parameters = [{"name": key, "in": "query", "schema": each} for key, each in PARAMETERS[name].items()]
        return {"operationId": name, "description": getattr(shop, name).__doc__, "parameters": parameters}

    return {"openapi": "3.1.0", "paths": {f"/{name}": {"post": operation(name)} for name in PARAMETERS}}


def _add(server: Server, backend: Server, name: str, kind: str) -> str:
    """Gives the new tenant's key."""
    url = f"{backend.url}/{name}"
    connection = {"base_url": f"{url}/mcp" if "MCP" in kind else url}
    if "OAuth" in kind:
        connection["oauth"] = {
            "client_id": name,
            "client_secret": f"secret-of-{name}",
            "token_url": f"{url}/token",
        }
    else:
        connection["headers"] = {"Authorization": f"Bearer key-of-{name}"}
    with server.client() as client, client.admin as admin, client.tenant(name) as new:
        admin.put(f"/tenants/{name}/connections/shop", json=connection).raise_for_status()
        return new.key


def _cpu(stage: Stage, server: Server, backend: Server, keys: list[str]) -> float:
    """The server's and the database's. The tenants take turns, which is the worst order for a cache."""
    before = server.cpu + stage.database_cpu(server)
    drive(server, turns(has_user=True, keys=keys), TENANTS, CLIENTS)
    used = server.cpu + stage.database_cpu(server) - before
    assert list(backend.take_counts().values()) == [3 * TENANTS // len(keys)] * len(keys)
    return used
