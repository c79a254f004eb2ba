"""A whole conversation as UI messages, for a page that has been loaded again."""

from dataclasses import dataclass

from ninefold.api.protocols.ai_sdk.chunks import Translation, for_javascript
from ninefold.api.protocols.ai_sdk.stream import answer_id
from ninefold.domain.jsontext import Json
from ninefold.service import events
from ninefold.service.answers import VisibleMessage, as_json
from ninefold.service.subscription import Subscription

_STATES = {
    "tool-input-available": "input-available",
    "tool-approval-request": "approval-requested",
    "tool-output-available": "output-available",
    "tool-output-error": "output-error",
    "tool-output-denied": "output-denied",
}
_COPIED = ("toolCallId", "input", "output", "errorText", "title", "providerExecuted")


@dataclass(frozen=True)
class UIMessages:
    messages: list[Json]


async def ui_messages(subscription: Subscription) -> UIMessages:
    translation, messages, turn = Translation(version=7), list[Json](), range(0)
    answer: Json = {}
    receipts: dict[str, list[Json]] = {}
    for event in subscription.history():
        if event.seq not in turn:
            turn = subscription.turn_at(event.seq)
            answer = {"id": answer_id(subscription.conversation.id, turn), "role": "assistant", "parts": []}
        for chunk in translation.of(event):
            is_receipt = isinstance(event, events.ReceiptChanged)  # It stays in the turn of its write.
            _add(receipts.setdefault(chunk["id"], answer["parts"]) if is_receipt else answer["parts"], chunk)
        has_failed = isinstance(event, events.RunFinished) and event.run.status == "failed"
        if isinstance(event, events.UserSpoke):
            _add_users(messages, event.message)
        elif (answer["parts"] or has_failed) and not (messages and messages[-1] is answer):
            messages.append(answer)
        if isinstance(event, events.RunFinished | events.ApprovalRequested):
            answer["metadata"] = as_json(event.run)
    queued = await subscription.queued_messages() if subscription.conversation.queued else []
    for each in (each for each in queued if each.message.author == "user"):
        _add_users(messages, each.message)
    return UIMessages(for_javascript(messages))


def _add_users(messages: list[Json], message: VisibleMessage) -> None:
    """Of a message that was edited, only the newest version keeps the client's id."""
    known = as_json(message)
    for earlier in (each for each in messages if each["id"] == message.shown_id):
        earlier["id"] = earlier["metadata"]["id"]
    added = {
        "id": message.shown_id,
        "role": "user",
        "parts": [{"type": "text", "text": message.content}],
        "metadata": {
            name: known[name] for name in ("id", "created_at", "queued", "attachments") if name in known
        },
    }
    messages.append(added)


def _add(parts: list[Json], chunk: Json) -> None:
    """Does what the client does with a chunk. A stored event's text comes in one piece."""
    match kind := chunk["type"]:
        case "start-step":
            parts.append({"type": "step-start"})
        case "text-delta":
            parts.append({"type": "text", "text": chunk["delta"], "state": "done"})
        case "text-end" if "providerMetadata" in chunk:
            parts[-1]["providerMetadata"] = chunk["providerMetadata"]
        case "data-handoff" | "source-url" | "source-document":
            parts.append(chunk)
        case "data-receipt":
            if known := next((each for each in parts if each.get("id") == chunk["id"]), None):
                known["data"] = chunk["data"]
            else:
                parts.append(chunk)
        case "tool-approval-response":
            for part in parts:
                if part.get("approval") == {"id": chunk["approvalId"]}:
                    part["approval"]["approved"], part["state"] = chunk["approved"], "approval-responded"
        case _ if kind in _STATES:
            found = next((each for each in parts if each.get("toolCallId") == chunk["toolCallId"]), None)
            if found is None:
                parts.append(found := {"type": f"tool-{chunk['toolName']}"})
            found |= {name: chunk[name] for name in _COPIED if name in chunk} | {"state": _STATES[kind]}
            if "approvalId" in chunk:
                found["approval"] = {"id": chunk["approvalId"]}
