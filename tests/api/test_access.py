"""Every route, with every kind of caller. A route that is missing from the table fails the test."""

import pytest
from fastapi.routing import iter_route_contexts

from ninefold.asgi import build_app
from tests.support.bank import Bank
from tests.support.client import at
from tests.support.configs import as_module
from tests.support.databases import sql
from tests.support.files import image, text
from tests.support.model import error, user
from tests.support.openid import Person, StandIn, options
from tests.support.shop import Shop, raising, refunding

STRANGERS = ("nobody", "revoked key", "expired key", "admin", "other tenant", "other user")
CALLERS = (*STRANGERS, "viewer", "staff", "token", "owner")
TURN = {"messages": [user("Hello")]}
THREAD = {"threadId": "1", "runId": "1", "messages": [user("Hello") | {"id": "1"}]}
CHAT = {"id": "1", "messages": [{"id": "1", "role": "user", "parts": [text("Hello")]}]}
CHANNEL = {"kind": "email", "agent": "support", "address": "help@acme.example"}
CHANNEL |= {"smtp_url": "smtp://127.0.0.1", "inbound_secret": "the-secret"}

# Statuses in the order of CALLERS. A key of any role gets them, unless `needing` says otherwise.
OPEN = (200, 200, 200, 200, 200, 200, 200, 200, 200, 200)
ANY_LIST = (401, 401, 401, 403, 200, 200, 200, 200, 200, 200)
KEYS_LIST = (401, 401, 401, 403, 200, 403, 200, 200, 403, 200)
THEIRS = (401, 401, 401, 403, 404, 404, 200, 200, 200, 200)
THEIR_KEYS = (401, 401, 401, 403, 404, 403, 200, 200, 403, 200)
ADMIN = (401, 401, 401, 200, 403, 403, 403, 403, 403, 403)


def giving(status, statuses):
    return tuple(status if each == 200 else each for each in statuses)


def needing(role, statuses):
    refused = {"staff": ["viewer"], "owner": ["viewer", "staff"]}[role]
    return tuple(403 if caller in refused else each for caller, each in zip(CALLERS, statuses, strict=True))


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
    "GET /desk": (KEYS_LIST, None),
    "GET /desk/counts": (KEYS_LIST, None),
    "GET /desk/colleagues": (KEYS_LIST, None),
    "POST /desk/next": (needing("staff", giving(204, KEYS_LIST)), None),
    "POST /desk/heartbeat": (needing("staff", giving(204, KEYS_LIST)), None),
    "GET /approvals/{approval_id}": (THEIR_KEYS, None),
    "GET /effects/{effect_id}": (THEIR_KEYS, None),
    "GET /conversations/{conversation_id}/timeline": (THEIR_KEYS, None),
    "GET /writes": (KEYS_LIST, None),
    "GET /agents": (KEYS_LIST, None),
    "GET /me": (KEYS_LIST, None),
    "PUT /agents/{agent}/instructions": (needing("owner", KEYS_LIST), {"text": "Be kind."}),
    "GET /agents/{agent}/instructions": (KEYS_LIST, None),
    "PUT /articles/{article_id:ninefold_text}": (needing("owner", KEYS_LIST), {"title": "A", "text": "B"}),
    "GET /articles/{article_id:ninefold_text}": (KEYS_LIST, None),
    "GET /articles": (KEYS_LIST, None),
    "DELETE /articles/{article_id:ninefold_text}": (needing("owner", giving(204, KEYS_LIST)), None),
    "GET /knowledge-gaps": (KEYS_LIST, None),
    "DELETE /knowledge-gaps": (needing("owner", giving(204, KEYS_LIST)), None),
    "GET /usage": (KEYS_LIST, None),
    "GET /stats": (KEYS_LIST, None),
    "GET /outcomes": (KEYS_LIST, None),
    "GET /conversations/{conversation_id}": (THEIRS, None),
    "GET /conversations/{conversation_id}/attachments/{attachment_id}": (THEIRS, None),
    "GET /attachment-limits": (ANY_LIST, None),
    "GET /language": (ANY_LIST, None),
    "GET /handoff-options": (ANY_LIST, None),
    "GET /conversations/{conversation_id}/events": (THEIRS, None),
    "GET /conversations/{conversation_id}/runs/{run_id}": (THEIR_KEYS, None),
    "GET /conversations/{conversation_id}/transcript": (THEIR_KEYS, None),
    "POST /conversations/{conversation_id}/replay": (needing("staff", THEIR_KEYS), {}),
    "POST /conversations/{conversation_id}/cancel": (needing("staff", THEIRS), None),
    # The token has resumed it by the time that the owner asks.
    "POST /conversations/{conversation_id}/resume": (needing("owner", (*THEIRS[:-1], 409)), None),
    "POST /conversations/{conversation_id}/messages": (needing("owner", THEIRS), TURN),
    "POST /conversations/{conversation_id}/feedback": (needing("staff", giving(201, THEIRS)), {"good": True}),
    "POST /conversations/{conversation_id}/handoff": (needing("staff", THEIRS), None),
    "POST /conversations/{conversation_id}/notes": (
        needing("staff", giving(201, THEIR_KEYS)),
        {"content": "A secret"},
    ),
    "GET /conversations/{conversation_id}/mails": (THEIR_KEYS, None),
    "GET /conversations/{conversation_id}/notes": (THEIR_KEYS, None),
    # Staff have it by the time that the owner writes.
    "POST /conversations/{conversation_id}/staff-messages": (
        needing("staff", (*giving(201, THEIR_KEYS)[:-1], 409)),
        {"content": "Hello"},
    ),
    "POST /conversations/{conversation_id}/release": (needing("staff", THEIR_KEYS), None),
    "POST /conversations/{conversation_id}/assign": (needing("staff", THEIR_KEYS), {"to": None}),
    "POST /conversations/{conversation_id}/close": (needing("staff", THEIR_KEYS), None),
    "GET /deliveries": (ADMIN, None),
    "POST /deliveries/{delivery_id}/retry": (giving(404, ADMIN), None),
    "POST /conversations": (needing("owner", giving(201, ANY_LIST)), TURN),
    "POST /agents/{agent}/ag-ui": (needing("owner", ANY_LIST), THREAD),
    "POST /agents/{agent}/ai-sdk": (needing("owner", ANY_LIST), CHAT),
    "GET /agents/{agent}/ai-sdk/{chat:ninefold_text}/stream": (giving(204, ANY_LIST), None),
    "GET /agents/{agent}/ai-sdk/{chat:ninefold_text}/messages": (ANY_LIST, None),
    "POST /approvals/{approval_id}": (needing("staff", THEIRS), {"approve": False}),
    "POST /approvals/{approval_id}/withdraw": (needing("staff", THEIRS), None),
    "POST /effects/{effect_id}/followed-up": (needing("staff", THEIR_KEYS), None),
    "POST /effects/{effect_id}": (needing("staff", THEIR_KEYS), {"happened": True}),
    "POST /tokens": (needing("owner", giving(201, KEYS_LIST)), {"user": "alice"}),
    "DELETE /conversations/{conversation_id}": (needing("owner", giving(204, THEIR_KEYS)), None),
    # Each tenant has an alice of its own.
    "GET /users/{user:ninefold_text}/export": (needing("owner", KEYS_LIST), None),
    "DELETE /users/{user:ninefold_text}": (needing("owner", giving(204, KEYS_LIST)), None),
    "GET /tenants/{tenant_id}/usage": (ADMIN, None),
    "PUT /tenants/{tenant_id}/providers/{provider}": (giving(204, ADMIN), {"api_key": "its-own-key"}),
    "DELETE /tenants/{tenant_id}/providers/{provider}": (giving(204, ADMIN), None),
    "PUT /tenants/{tenant_id}/connections/{toolset}": (giving(204, ADMIN), {"secrets": {"a": "A secret"}}),
    "GET /tenants/{tenant_id}/connections/{toolset}": (ADMIN, None),
    "DELETE /tenants/{tenant_id}/connections/{toolset}": (giving(204, ADMIN), None),
    "PUT /tenants/{tenant_id}/channels/{name}": (giving(204, ADMIN), CHANNEL),
    "GET /tenants/{tenant_id}/channels/{name}": (ADMIN, None),
    "POST /channels/{tenant_id}/{name}": (giving(401, OPEN), None),  # Only its own secret counts.
    "DELETE /tenants/{tenant_id}/channels/{name}": (giving(204, ADMIN), None),
    "DELETE /tenants/{tenant_id}": (giving(404, ADMIN), None),  # It is asked of one that does not exist.
    "GET /tenants": (ADMIN, None),
    "GET /tenants/{tenant_id}": (ADMIN, None),
    "PUT /tenants/{tenant_id}": (ADMIN, {"agents": ["*"], "tools": ["*"]}),
    "PATCH /tenants/{tenant_id}": (ADMIN, {"tools": ["*"]}),
    "POST /tenants/{tenant_id}/keys": (giving(201, ADMIN), None),
    "DELETE /tenants/{tenant_id}/keys/{key_id}": (giving(204, ADMIN), None),
    # Where sign-in is off. They come last, since people are signed out by them.
    "GET /sign-in": (OPEN, None),
    "POST /sign-in/begin": (giving(404, OPEN), {}),
    "POST /sign-in/finish": (giving(404, OPEN), {"attempt": "a", "state": "b", "code": "c"}),
    "POST /sign-out": (giving(404, OPEN), None),
}
WITH_SIGN_IN = {"POST /sign-in/begin": 200, "POST /sign-in/finish": 403, "POST /sign-out": 204}
INTRUDER = "a person of another tenant who names this one"


def people_for_keys(api, provider, database):
    """Each takes the place of one of CALLERS. "nobody" has lost their grant."""

    def person(name, group, tenant="acme"):
        return provider.sign_in(api, name, [group], tenant=tenant)

    people = {name: person(name, "acme owner") for name in ("nobody", "revoked key", "expired key")}
    people["revoked key"].post("/sign-out").raise_for_status()
    sql(database, "UPDATE sign_ins SET groups = '[\"another group\"]' WHERE name = 'nobody'")
    sql(database, "UPDATE sign_ins SET expires_at = 1 WHERE name = 'expired key'")
    people |= {role: person(role, f"acme {role}") for role in ("viewer", "staff", "owner")}
    return people | {
        "other tenant": person("Bo", "globex owner", "globex"),
        INTRUDER: person("Cy", "globex owner"),
    }


def with_sign_in(route, caller, client):
    """A person gets what a key of that role gets, except where this says otherwise."""
    statuses, is_person = dict(zip(CALLERS, ROUTES[route][0], strict=True)), isinstance(client, Person)
    if route in WITH_SIGN_IN:
        return WITH_SIGN_IN[route] if is_person else 403
    if not is_person or statuses["nobody"] != 401:
        return statuses.get(caller, statuses["nobody"])
    if statuses["admin"] != 403:  # It is for the admin key alone.
        return 401
    if caller == INTRUDER or (route == "POST /tokens" and statuses[caller] == 201):
        return 403
    return statuses[caller]


@pytest.mark.parametrize("who", ["keys", "people"])
def test_each_caller_gets_only_what_is_theirs_on_every_route(who, serve, model, database, tmp_path, stack):
    stack.callback((provider := StandIn()).close)
    given = {"settings": {"encryption_keys": ["s" * 32]}}
    shop = Shop(approval="user")
    (tmp_path / "support.md").write_text("{{ tenant_instructions }}")
    agent = {"handoff": True, "instructions": "", "instructions_file": "support.md", "attachments": ["image"]}
    own = {"own": {"python": as_module(Bank().tools), "per_tenant": True}}
    api = serve(
        shop.tools, agent=agent, toolsets=own, **options(provider.url, **given) if who == "people" else given
    )
    api.put("/agents/support/instructions", json={"text": "A secret"}).raise_for_status()
    served = {
        f"{method} {route.path}"
        for route in iter_route_contexts(build_app(api.server.service, []).routes)
        for method in (route.methods or {"GET"}) - {"HEAD"}
    }
    assert served == ROUTES.keys()

    revoked, spare, globex = api.tenant("acme"), api.tenant("acme"), api.tenant("globex")
    api.admin.delete(f"/tenants/acme/keys/{revoked.key_id}")
    expired, roles = api.with_new_key(), [api.with_new_key(role=role) for role in ("viewer", "staff")]
    sql(database, f"UPDATE keys SET expires_at = 1 WHERE id = '{expired.key_id}'")
    strangers = [api.using(None), revoked, expired, api.admin, globex, api.as_user("bob")]
    callers = dict(zip(CALLERS, [*strangers, *roles, api.as_user("alice"), api], strict=True))
    if who == "people":
        callers |= people_for_keys(api, provider, database)
    model.will(refunding("A3"), refunding(), refunding("A2"), error(400))
    unwanted = api.ask(user="alice")
    waiting, failed = api.ask("A secret", user="alice"), api.ask([text("A secret"), image()], user="alice")
    shop.during_refund = raising(ConnectionError())
    assert api.decide(failed).status_code == 502
    names = {
        "{approval_id}/withdraw": unwanted["approvals"][0]["id"] + "/withdraw",
        "{conversation_id}": failed["conversation_id"],
        "{run_id}": failed["run_id"],
        "{approval_id}": waiting["approvals"][0]["id"],
        "{effect_id}": api.read("/effects")["items"][0]["id"],
        "{user:ninefold_text}": "alice",
        "{agent}": "support",
        "{chat:ninefold_text}": "1",
        "{attachment_id}": api.read(at(failed))["messages"][0]["attachments"][0]["id"],
        "{delivery_id}": "none",
        "{tenant_id}": "acme",
        "{article_id:ninefold_text}": "returns",  # Each tenant puts its own.
        "{toolset}": "own",
        "{name}": "mail",
        "{provider}": "mistral",
        "{key_id}": spare.key_id,
    }

    for route, (statuses, body) in ROUTES.items():
        method, path = (
            ("DELETE", "/tenants/none") if route == "DELETE /tenants/{tenant_id}" else route.split()
        )
        for name, value in names.items():
            path = path.replace(name, value)
        for caller, client in callers.items():
            status = (
                with_sign_in(route, caller, client) if who == "people" else statuses[CALLERS.index(caller)]
            )
            if caller == "owner" and path == "/users/alice":
                api.read(at(waiting))  # nobody else's request has erased it
            query = {"query": "Hello"} if route == "DELETE /knowledge-gaps" else None
            response = client.request(method, path, json=body, params=query)
            assert response.status_code == status, f"{route} as {caller}: {response.text}"
            if caller in (*STRANGERS, INTRUDER):
                for private in ("A secret", failed["conversation_id"], waiting["conversation_id"]):
                    assert private not in response.text, f"{route} as {caller}"
                if caller == "other tenant" and path in ("/usage", "/stats", "/outcomes"):
                    assert "refund" not in response.text and '"runs":1' not in response.text
