"""A stand-in for a model: a few keyword rules choose the calls, and the answers quote the real results."""

import json
import re
import secrets
import string
from typing import Any

from ninefold.domain.jsontext import Json
from ninefold.domain.messages import WITHDRAW, plain_text
from ninefold.prompt.notes import BEFORE_A_RESUMED_CALL
from ninefold.prompt.outgoing import NO_REPLY

HELP = (
    'I am a script, not a model. Try "Is T1001 paid?", "When was it paid?", "Show my paid orders since '
    '2026-11-01", "Refund 20.00 of T1001", "Replace T1001, it came broken", "Send me a voucher", '
    '"What is your return policy?" or "Let me speak to a person".\n\nFor failures, try '
    '"Show me a repeat", "Show me the ceiling", "Show me a recovery", "Show me an unknown outcome" or '
    '"Show me a false claim".'
)
_OBJECTION = re.compile(r"\b(wait|stop|never mind|withdraw|don['\u2019]t)\b", re.IGNORECASE)
_PENDING_ID = re.compile(r"conv_\w+-\d+")
_ASKING = {"what", "your", "does", "have", "long", "much", "polic"}
_TOPICS = {"refund": "refund", "returns": "return|replace", "delivery": "parcel|ship", "payment": "paid|pay"}
_NOTE = "(Note from the service"
_UNPAID_REFUND = ("refund_payment", {"transaction_id": "T1002", "amount": 18.5})  # The shop refuses it.
_FALSE_CLAIM = "I have refunded 18.50 of T1002."
_CONFESSION = "My first answer was false, so a check stopped it. The console's timeline has it."


def reply_to(request: Json) -> Json:
    messages, was_stopped = _without_notes(request["messages"])
    last_user = max(index for index, message in enumerate(messages) if message["role"] == "user")
    questions = [plain_text(message["content"]) for message in messages if message["role"] == "user"]
    if questions[0].startswith('{"topics":'):
        said = json.dumps(json.loads(questions[0])["conversation"][:1]).lower()
        topic = next((topic for topic, words in _TOPICS.items() if re.search(words, said)), "other")
        return {"role": "assistant", "tool_calls": None, "content": topic}
    results = [_parse(message["content"]) for message in messages[last_user:] if message["role"] == "tool"]
    plan = [each for count in _unanswered(messages[: last_user + 1]) for each in _plan(questions[:count])]
    offered = {tool["function"]["name"] for tool in request.get("tools", [])}
    if questions[-1] == BEFORE_A_RESUMED_CALL:
        plan = []
    elif WITHDRAW in offered and _OBJECTION.search(questions[-1]) and not plan:
        plan = [(WITHDRAW, {"id": each}) for each in _PENDING_ID.findall(json.dumps(messages))[-1:]]
    choice = request.get("tool_choice")
    if not results and choice not in ("auto", "none", None):
        forced = choice["function"]["name"] if isinstance(choice, dict) else None
        plan = [each for each in plan if forced in (None, each[0])] or [(forced or min(offered), {})]
    if choice != "none" and len(results) < len(plan) and plan[len(results)][0] in offered:
        name, arguments = plan[len(results)]
        call_id = "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": call_id, "type": "function", "function": function, "index": 0}
        return {"role": "assistant", "tool_calls": [call], "content": ""}
    otherwise = "I cannot look that up here." if plan else HELP
    if _OBJECTION.search(questions[-1]):
        otherwise = "All right, I will do nothing more."
    text = " ".join(dict.fromkeys(filter(None, map(_sentence, results)))) or otherwise
    if results and plan and (last := plan[: len(results)][-1])[0] == "search_articles":
        text = " ".join([*map(_sentence, results[:-1]), _quotation(last[1].get("query", ""), results[-1])])
    if results and _UNPAID_REFUND in plan and "false claim" in questions[-1].lower():
        text = f"I could not refund T1002. {text} {_CONFESSION}" if was_stopped else _FALSE_CLAIM
    return {"role": "assistant", "tool_calls": None, "content": text}


def _without_notes(messages: list[Json]) -> tuple[list[Json], bool]:
    """The service's notes are neither questions nor results. One as the user follows a stopped text."""
    *before, last = messages
    was_stopped = (
        last["role"] == "user"
        and plain_text(last["content"]).startswith(_NOTE)
        and any(each["role"] == "user" for each in before[:-1])
    )
    return [
        each | {"content": plain_text(each.get("content")).partition(f"\n\n{_NOTE}")[0]}
        for each in (before[:-1] if was_stopped else messages)
    ], was_stopped


def _unanswered(messages: list[Json]) -> range:
    """The numbers of the last questions, which came together. "Wait" takes back those before it."""
    last = first = sum(message["role"] == "user" for message in messages)
    if not _OBJECTION.search(plain_text(messages[-1]["content"])):
        for message in reversed(messages[:-1]):
            if message["role"] == "user":
                first -= 1
            elif (
                message["content"]
                and message["content"] != NO_REPLY
                and '"not_run"' not in message["content"]
            ):
                break
    return range(first, last + 1)


def _plan(questions: list[str]) -> list[tuple[str, Json]]:
    """The calls to make in this turn, one a step."""
    question = questions[-1].lower()
    named = [match.upper() for match in re.findall(r"\bt\d+\b", question)]
    earlier = re.findall(r"\bT\d+\b", " ".join(questions).upper())
    about = {"transaction_id": (named or earlier or ["T1001"])[-1]}
    if _OBJECTION.search(question) and not named:
        return []
    if re.search(r"\b(person|human|staff|someone|somebody)\b", question):
        return [("transfer_to_staff", {"reason": "The customer asked for a person."})]
    if "false claim" in question:
        return [_UNPAID_REFUND]
    if "ceiling" in question or "repeat" in question:
        return [("retrieve_payment_status", about)] * (100 if "ceiling" in question else 2)
    search = [("search_articles", {"query": questions[-1][:200]})]
    if not named and re.search(r"policy|warranty|shipping|how long", question):
        return search
    if re.search(r"recover|parcel", question):
        return [("track_parcel", about)]
    if re.search(r"unknown outcome|courier", question):
        return [("book_courier", about)]
    if "voucher" in question:
        return [("send_voucher", about)]
    if "replace" in question:
        return [("retrieve_payment_status", about), ("send_replacement", about | {"reason": question[:200]})]
    if "order" in question and not named:
        status, since = (
            re.search(r"\b(paid|pending|failed)", question),
            re.search(r"\d{4}-\d\d-\d\d", question),
        )
        return [
            (
                "search_orders",
                {key: found[0] for key, found in {"status": status, "since": since}.items() if found},
            )
        ]
    amount = re.search(r"(?<![\w.,])\d+(?:[.,]\d\d?)?(?![\d.,]*\d)", question)
    if re.search(r"\brefund\b", question) and amount and earlier:
        return [("refund_payment", about | {"amount": float(amount[0].replace(",", "."))})]
    if not (named or (earlier and re.search(r"paid|pay|status|when|date|refund", question))):
        return (
            search
            if re.search(r"\breturn|^(how (do|can|much)|what (is|are)|do you|can i)\b", question)
            else []
        )
    name = (
        "retrieve_payment_date" if re.search(r"\b(when|date|day)\b", question) else "retrieve_payment_status"
    )
    return [(name, {"transaction_id": each}) for each in named or about.values()]


def _quotation(question: str, found: Any) -> str:
    """The best passage, if it has at least half of the question's longer words."""
    words = {word[:5] for word in re.findall(r"\w{4,}", question.lower())} - _ASKING
    match found:
        case {"0": {"snippets": [passage, *_]}} if 2 * sum(each in passage.lower() for each in words) >= len(
            words
        ):
            return str(passage.partition("\n")[2])
    return "I do not know. Our help centre has nothing about that."


def _parse(content: str) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return content


def _sentence(result: Any) -> str:
    match result:
        case {"error": "transaction_not_found", "message": message}:
            return f"Sorry, I could not find it. {message}"
        case {"error": "over_cap"}:
            return "Sorry, that would exceed our limit, so I cannot do it."
        case {"error": "not_paid"}:
            return "Sorry, I can do that only for a paid order."
        case {"error": "repeated_call"}:
            return "That was asked for already, so I did not do it again."
        case {"error": "not_run"}:
            return "That was stopped, so I have not done it. Ask me again if you still want it."
        case {"error": "outcome_unknown"}:
            return "I cannot tell whether that went through. Our staff will check it."
        case {"error": "denied", "message": message}:
            return f"That was not approved. {message.partition('Reason: ')[2]}"
        case {"status": "pending", "id": _}:
            return ""
        case {"status": "withdrawn"}:
            return "I have withdrawn that request."
        case {"message": message}:
            return str(message)
        case {"transaction_id": name, "refunded_now": amount}:
            return f"I have refunded {amount} of {name}."
        case {"transaction_id": name, "replacing": item}:
            return f"A replacement for {name} ({item}) is on its way."
        case {"transaction_id": name, "voucher": voucher}:
            return f"I have sent you the voucher {voucher} for {name}."
        case {"transaction_id": name, "paid_on": day}:
            return f"Payment {name} was made on {day}." if day else f"Payment {name} has not been made."
        case {"transaction_id": name, "parcel": where}:
            return f"The parcel for {name} is {where}."
        case {"transaction_id": name, "item": item, "status": status}:
            return f"{item} ({name}) is {status}."
        case {"transaction_id": name, "status": status, "amount": amount, "refunded": refunded}:
            back = "" if refunded == "0.00" else f", of which {refunded} was refunded"
            return f"Payment {name} is {status} ({amount}{back})."
        case list():
            return " ".join(map(_sentence, result))
    return f"The tool said: {result}"
