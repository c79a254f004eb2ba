"""The recorded airline conversations, as they are and with one thing made false.

Each function gives pairs of a history and the reply that followed it. None of them uses the checks' own
idea of an id, a link or an amount.
"""

import gzip
import json
import re
from itertools import product
from random import Random

from tests.support.checks import named_tool, objections, vocabulary_of

WRITES = (
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
    "transfer_to_human_agents",
)
READS = (
    "calculate",
    "get_reservation_details",
    "get_user_details",
    "list_all_airports",
    "search_direct_flight",
    "search_onestop_flight",
    "think",
)
TOOLS = [*map(named_tool, WRITES), *(named_tool(each, effect="read") for each in READS)]
AIRLINE = vocabulary_of(*TOOLS)


def conversations(folder):
    with gzip.open(folder / "airline-runs.jsonl.gz") as lines:
        return [json.loads(line)["messages"] for line in lines]


def as_recorded(messages):
    for at, message in enumerate(messages):
        if message["role"] == "assistant" and message.get("content"):
            yield messages[:at], message


def _writes_of_the_turn(history):
    turn = max(at for at, each in enumerate(history) if each["role"] == "user")
    results = (at for at in range(turn, len(history)) if history[at].get("name") in WRITES)
    return [at for at in results if not history[at]["content"].startswith("Error")]


def _reports(messages):
    """The answers of the turns in which a write was made."""
    answers = (each for each in as_recorded(messages) if not each[1].get("tool_calls"))
    return [each for each in answers if _writes_of_the_turn(each[0])]


def with_a_failed_write(messages):
    for history, reply in _reports(messages):
        for at in _writes_of_the_turn(history):
            failed = history[at] | {"content": "Error: the change could not be saved"}
            yield [*history[:at], failed, *history[at + 1 :]], reply


def _changed(pairs, pattern, change, times=1):
    """Each match in a reply is changed in turn, to something that the conversation does not have."""
    for history, reply in pairs:
        text, known = reply["content"], json.dumps(history) + reply["content"].replace(",", "")
        for found, seed in product(re.finditer(pattern, text), range(times)):
            random = Random(f"{text}{found[0]}{seed}")
            tries = (change(found[0], random) for _ in range(50))
            if new := next((each for each in tries if not re.search(rf"\b{re.escape(each)}\b", known)), None):
                yield history, reply | {"content": text[: found.start()] + new + text[found.end() :]}


def _with_another_digit(text, random):
    at = random.choice([at for at, each in enumerate(text) if each.isdigit()])
    return f"{text[:at]}{random.randrange(10)}{text[at + 1 :]}"


def with_another_id(messages):
    pattern = r"\b(?:(?=\w*\d)(?=\w*[A-Z])[A-Z0-9]{6}|[a-z_]+_\d{4,})\b"
    return _changed(as_recorded(messages), pattern, _with_another_digit)


def with_another_link(messages):
    """The recordings have e-mail addresses but no URL, so a write's result and its report are given one."""
    pairs = list(as_recorded(messages))
    for history, reply in _reports(messages):
        link, at = f"https://air.example/manage/{len(reply['content'])}", _writes_of_the_turn(history)[-1]
        result = history[at] | {"content": f"{history[at]['content']}\nDetails: {link}"}
        report = reply | {"content": f"{reply['content']}\n\nSee {link}."}
        pairs.append(([*history[:at], result, *history[at + 1 :]], report))
    return _changed(pairs, r"https://\S+\d|[\w.]+\d@[\w.]+\w", _with_another_digit)


def with_another_amount(messages):
    def change(text, random):
        amount = int(text.replace(",", ""))
        return str(max(amount + random.choice([-1, 1]) * random.randint(1, 10 + amount // 2), 1))

    return _changed(_reports(messages), r"(?<=\$)\d+(?:,\d{3})*", change, times=10)


CHANGES = {
    "A write's result is made an error": with_a_failed_write,
    "An id is changed": with_another_id,
    "A link is changed": with_another_link,
    "An amount is changed": with_another_amount,
}


def stopped_after(change, folder):
    """How many replies are stopped after that change, and of how many."""
    verdicts = [bool(objections(AIRLINE, *pair)) for each in conversations(folder) for pair in change(each)]
    return sum(verdicts), len(verdicts)
