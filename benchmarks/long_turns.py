"""What a turn costs late in a conversation that has no `context_tokens`, by each protocol."""

import json
import secrets

from benchmarks.load import Job, cpu_of, orders, turns
from benchmarks.report import Report
from benchmarks.seeding import MESSAGES_IN_A_TURN, copy_conversation, long_conversation
from benchmarks.shop import right_answer
from benchmarks.stage import Stage
from ninefold.domain.jsontext import digest

ROUNDS, CLIENTS, TURNS = 5, 8, 8


async def _events(session, path: str, body: dict) -> list[dict]:
    async with session.post(path, json=body, raise_for_status=True) as response:
        lines = (await response.text()).splitlines()
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


def _by_ai_sdk(names: list[str], _) -> Job:
    """As the manual's recipe does, it posts only its last message."""

    async def turn(session, number):
        order_id = f"A{next(orders)}"
        message = {
            "id": order_id,
            "role": "user",
            "parts": [{"type": "text", "text": f"Refund {order_id} in 0"}],
        }
        chunks = await _events(
            session, "/agents/support/ai-sdk", {"id": names[number], "messages": [message]}
        )
        assert "".join(each.get("delta", "") for each in chunks) == right_answer(order_id), chunks

    return turn


def _by_ag_ui(names: list[str], _) -> Job:
    """As AG-UI's client does, it holds the whole thread, and posts it each time."""
    threads = {name: {} for name in names}

    async def turn(session, number):
        order_id, held = f"A{next(orders)}", threads[names[number]]
        held[order_id] = {"id": order_id, "role": "user", "content": f"Refund {order_id} in 0"}
        body = {"threadId": names[number], "runId": order_id, "messages": list(held.values())}
        for event in await _events(session, "/agents/support/ag-ui", body):
            _add(held, event)
        assert [*held.values()][-1]["content"] == right_answer(order_id)

    return turn


def _add(held: dict[str, dict], event: dict) -> None:
    match event:
        case {"type": "MESSAGES_SNAPSHOT", "messages": messages}:
            assert len(held) == 1, "Only the first turn may find that the client lacks the thread."
            held.clear(), held.update({each["id"]: each for each in messages})
        case {"type": "TOOL_CALL_START", "parentMessageId": its_id}:
            call = {
                "id": event["toolCallId"],
                "type": "function",
                "function": {"name": event["toolCallName"]},
            }
            held.setdefault(its_id, {"id": its_id, "role": "assistant", "toolCalls": []})["toolCalls"].append(
                call
            )
        case {"type": "TOOL_CALL_ARGS", "delta": arguments}:
            last = next(each for each in reversed(held.values()) if each["role"] == "assistant")
            last["toolCalls"][-1]["function"]["arguments"] = arguments
        case {"type": "TOOL_CALL_RESULT", "messageId": its_id}:
            held[its_id] = {"id": its_id, "role": "tool"} | {
                name: event[name] for name in ("toolCallId", "content")
            }
        case {"type": "TEXT_MESSAGE_CONTENT", "messageId": its_id, "delta": text}:
            held.setdefault(its_id, {"id": its_id, "role": "assistant", "content": ""})["content"] += text


# What a thread's name is prefixed with in its conversation's id, and the client.
PROTOCOLS = {
    "the native route": ((), lambda _, ids: turns(ids=ids)),
    "the AI SDK": (("ai-sdk",), _by_ai_sdk),
    "AG-UI": ((), _by_ag_ui),
}


def long_turns(stage: Stage, report: Report) -> None:
    server, before_the_middle = stage.ninefold(), MESSAGES_IN_A_TURN * (1 + TURNS // 2)
    grown = [long_conversation(server, messages - before_the_middle) for messages in (1000, 100)]

    def cpu(conversation_id: str, prefix: tuple[str, ...], client) -> tuple[float, float]:
        """Of the first turn that this replica serves of a conversation, and of the next ones."""
        names = [secrets.token_hex(8) for _ in range(CLIENTS)]
        ids = [f"conv_{digest('acme', None, 'support', *prefix, name)[:20]}" for name in names]
        turn = client(names, copy_conversation(server, conversation_id, CLIENTS, ids))

        async def later_turns(session, number):
            for _ in range(TURNS):
                await turn(session, number)

        return cpu_of(server, turn, CLIENTS, CLIENTS), cpu_of(server, later_turns, CLIENTS, CLIENTS)

    for name, how in PROTOCOLS.items():
        rounds = [[cpu(each, *how) for each in grown] for _ in range(ROUNDS)]
        first, later = ([long[which] / short[which] for long, short in rounds] for which in (0, 1))
        report.target("main", f"CPU of a turn on 1,000 messages to one on 100, by {name}", later, 1.5)
        if name == "the native route":
            report.target(
                "other",
                "The native turn on 1,000 messages to 100, if the replica must load the log",
                first,
                4,
            )
