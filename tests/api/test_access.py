"""Every route, with every kind of caller. A route that is missing from the table fails the test."""

from fastapi.routing import iter_route_contexts

from ninefold.api.app import build_app
from tests.support.client import ADMIN_KEY, at
from tests.support.model import error, user
from tests.support.shop import Shop, raising, refunding

CALLERS = ("nobody", "revoked key", "admin", "other tenant", "other user", "token", "key")
TURN = {"messages": [user("Hello")]}
THREAD = {"threadId": "1", "runId": "1", "messages": [user("Hello") | {"id": "1"}]}

# Statuses in the order of CALLERS.
OPEN = (200, 200, 200, 200, 200, 200, 200)
ANY_LIST = (401, 401, 403, 200, 200, 200, 200)
KEYS_LIST = (401, 401, 403, 200, 403, 403, 200)
OWNERS = (401, 401, 403, 404, 404, 200, 200)
OWNERS_KEY = (401, 401, 403, 404, 403, 403, 200)
ADMIN = (401, 401, 200, 403, 403, 403, 403)


def giving(status, statuses):
    return tuple(status if each == 200 else each for each in statuses)


ROUTES = {
    "GET /openapi.json": (OPEN, None),
    "GET /docs": (OPEN, None),
    "GET /console": (giving(307, OPEN), None),
    "GET /client": (giving(307, OPEN), None),
    "GET /widget.js": (OPEN, None),
    "GET /healthz": (OPEN, None),
    "GET /readyz": (OPEN, None),
    "GET /metrics": (OPEN, None),
    "GET /conversations": (ANY_LIST, None),
    "GET /approvals": (ANY_LIST, None),
    "GET /effects": (KEYS_LIST, None),
    "GET /writes": (KEYS_LIST, None),
    "GET /agents": (KEYS_LIST, None),
    "GET /usage": (KEYS_LIST, None),
    "GET /stats": (KEYS_LIST, None),
    "GET /conversations/{conversation_id}": (OWNERS, None),
    "GET /conversations/{conversation_id}/events": (OWNERS, None),
    "GET /conversations/{conversation_id}/runs/{run_id}": (OWNERS_KEY, None),
    "GET /conversations/{conversation_id}/transcript": (OWNERS_KEY, None),
    "POST /conversations/{conversation_id}/replay": (OWNERS_KEY, {}),
    "POST /conversations/{conversation_id}/cancel": (OWNERS, None),
    "POST /conversations/{conversation_id}/resume": ((*OWNERS[:-1], 409), None),  # the token has resumed it
    "POST /conversations/{conversation_id}/messages": (OWNERS, TURN),
    "POST /conversations/{conversation_id}/feedback": (giving(201, OWNERS), {"good": True}),
    "POST /conversations/{conversation_id}/handoff": (OWNERS, None),
    "POST /conversations/{conversation_id}/staff-messages": (giving(201, OWNERS_KEY), {"content": "Hello"}),
    "POST /conversations/{conversation_id}/release": (OWNERS_KEY, None),
    "GET /deliveries": (ADMIN, None),
    "POST /deliveries/{delivery_id}/retry": (giving(404, ADMIN), None),
    "POST /conversations": (giving(201, ANY_LIST), TURN),
    "POST /agents/{agent}/ag-ui": (ANY_LIST, THREAD),
    "POST /approvals/{approval_id}": (OWNERS, {"approve": False}),
    "POST /effects/{effect_id}": (OWNERS_KEY, {"happened": True}),
    "POST /tokens": (giving(201, KEYS_LIST), {"user": "alice"}),
    "DELETE /conversations/{conversation_id}": (giving(204, OWNERS_KEY), None),
    "DELETE /users/{user:ninefold_text}": (
        giving(204, KEYS_LIST),
        None,
    ),  # each tenant has an alice of its own
    "GET /tenants": (ADMIN, None),
    "GET /tenants/{tenant_id}": (ADMIN, None),
    "PUT /tenants/{tenant_id}": (ADMIN, {"agents": ["*"], "tools": ["*"]}),
    "POST /tenants/{tenant_id}/keys": (giving(201, ADMIN), None),
    "DELETE /tenants/{tenant_id}/keys/{key_id}": (giving(204, ADMIN), None),
}


def test_each_caller_gets_only_what_is_theirs_on_every_route(serve, model):
    shop = Shop(approval="user")
    api = serve(shop.tools, agent={"handoff": True})
    served = {
        f"{method} {route.path}"
        for route in iter_route_contexts(build_app(api.server.service, []).routes)
        for method in (route.methods or {"GET"}) - {"HEAD"}
    }
    assert served == ROUTES.keys()

    revoked, spare, globex = api.tenant("acme"), api.tenant("acme"), api.tenant("globex")
    api.using(ADMIN_KEY).delete(f"/tenants/acme/keys/{revoked.key_id}")
    strangers = [api.using(None), revoked, api.using(ADMIN_KEY), globex, api.as_user("bob")]
    callers = dict(zip(CALLERS, [*strangers, api.as_user("alice"), api], strict=True))
    model.will(refunding(), refunding("A2"), error(400))
    waiting, failed = api.ask("A secret", user="alice"), api.ask("A secret", user="alice")
    shop.during_refund = raising(ConnectionError())
    assert api.decide(failed).status_code == 502
    names = {
        "{conversation_id}": failed["conversation_id"],
        "{run_id}": failed["run_id"],
        "{approval_id}": waiting["approvals"][0]["id"],
        "{effect_id}": api.read("/effects")["items"][0]["id"],
        "{user:ninefold_text}": "alice",
        "{agent}": "support",
        "{delivery_id}": "none",
        "{tenant_id}": "acme",
        "{key_id}": spare.key_id,
    }

    for route, (statuses, body) in ROUTES.items():
        method, path = route.split()
        for name, value in names.items():
            path = path.replace(name, value)
        for (caller, client), status in zip(callers.items(), statuses, strict=True):
            if caller == "key" and path == "/users/alice":
                api.read(at(waiting))  # nobody else's request has erased it
            response = client.request(method, path, json=body)
            assert response.status_code == status, f"{route} as {caller}: {response.text}"
            if client in strangers:
                for private in ("A secret", failed["conversation_id"], waiting["conversation_id"]):
                    assert private not in response.text, f"{route} as {caller}"
                if caller == "other tenant" and path in ("/usage", "/stats"):
                    assert "refund" not in response.text and '"runs":1' not in response.text
