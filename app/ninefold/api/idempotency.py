"""The `Idempotency-Key` header."""

from fastapi import Request

from ninefold.api.inputs import Body
from ninefold.api.prefix import route_path
from ninefold.api.replica import Access
from ninefold.domain.jsontext import digest
from ninefold.store.runs.idempotency import IdempotencyRecord

DESCRIPTION = "For 24 hours, a duplicate gets the first request's answer and does nothing."

# A field that a release adds counts only if it is given, so that a duplicate is still known after an upgrade.
_ALWAYS_COUNTED = ("messages", "context", "tool_choice", "agent", "user", "approve", "reason", "by")


def record_of(request: Request, access: Access, body: Body) -> IdempotencyRecord | None:
    if not (key := request.headers.get("idempotency-key", "").strip().strip('"')):
        return None
    fields = {
        name: value for name, value in vars(body).items() if value is not None or name in _ALWAYS_COUNTED
    }
    if fields.get("messages"):
        fields["messages"] = access.agents.for_hashing(fields["messages"])
    for name in filter(fields.get, ("reason", "opening")):
        fields[name] = access.agents.for_hashing([{"content": fields[name]}])[0]["content"]
    caller = access.caller
    return IdempotencyRecord(
        digest(caller.tenant.id, caller.user, key), digest(route_path(request.scope), fields)
    )


def header(name: str, description: str) -> dict[str, object]:
    """For OpenAPI."""
    return {"name": name, "in": "header", "description": description, "schema": {"type": "string"}}
