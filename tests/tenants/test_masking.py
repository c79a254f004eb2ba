import json
import random
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ninefold.domain.masking import MOST_GROUPS, CardMask
from tests.support.agui import run as through_ag_ui
from tests.support.client import ASYNC, STREAM, at, eventually, problem
from tests.support.marks import on_one_database
from tests.support.model import Hold, calls, says, user
from tests.support.shop import Shop, read, refunding

CARD, MASKED = "4012 8888 8888 1881", "**** **** **** 1881"
MASK = {"mask": ["card"]}


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("4012888888881881", "************1881"),
        ("Mine is 4012-8888-8888-1881.", "Mine is ****-****-****-1881."),
        ("card4012888888881881please", "card************1881please"),
        ("4012\u00a08888\u202f8888\u20131881", "****\u00a0****\u202f****\u20131881"),
        ("4012 - 8888  8888\r\n1881", "**** - ****  ****\r\n1881"),
        ("4012.8888.8888.1881", "****.****.****.1881"),
        ("4012 888888881881", "**** ********1881"),
        ("40 12 88 88 88 88 18 81", "** ** ** ** ** ** 18 81"),
        ("3782 822463 10005", "**** ****** *0005"),
        ("3782 8224 6310 005", "**** **** ***0 005"),
        ("3782 8224 6310 005 12/28", "**** **** ***0 005 12/28"),
        ("3056 9309 0259 04 12/28", "**** **** **59 04 12/28"),
        ("40128888 88881881 12/28", "******** ****1881 12/28"),
        ("4012/8888/8888/1881, 4012,8888,8888,1881", "****/****/****/1881, ****,****,****,1881"),
        (f"Order 1234 {CARD} 09/28", f"Order 1234 {MASKED} 09/28"),
        (f"{CARD} 5555 5555 5555 4444 123", f"{MASKED} **** **** **** 4444 123"),
        (f"Order 1234 {CARD} 456", f"Order 1234 {MASKED} 456"),
        ("8171 9999 2766 0000 12/30", "**** **** **** 0000 12/30"),
        ("3782.822463.10005", "****.******.*0005"),
        ("4012888888881881123", "************1881123"),
        ("401288888888188112/30", "************188112/30"),
        ("3782822463100051234", "***********00051234"),
        ("4012 8888 8888 18811230 123", "**** **** **** 18811230 123"),
        ("4012. 8888 / 8888-1881|12|30", "****. **** / ****-1881|12|30"),
        ("40.12.88.88.88.88.18.81", "**.**.**.**.**.**.18.81"),
        ("401 288 888 888 1881 12/30", "*** *** *** *** 1881 12/30"),
        ("4222222222222", "*********2222"),
        ("6205 5000 0000 0000 004", "**** **** **** ***0 004"),
        (f"{CARD} 12/27 123", f"{MASKED} 12/27 123"),
        (f"{CARD} 1227 123", f"{MASKED} 1227 123"),
        (f"Order 77 {CARD}", f"Order 77 {MASKED}"),
        (f"+{CARD}", f"+{MASKED}"),
        ("4012888888881881 5555555555554444", "************1881 ************4444"),
        (
            "".join(chr(0xFF10 + int(each)) for each in "4012888888881881"),
            "*" * 12 + "\uff11\uff18\uff18\uff11",
        ),
    ],
)
def test_a_card_as_people_type_it_keeps_its_last_four_digits(typed, stored):
    assert CardMask().text(typed) == stored


@pytest.mark.parametrize(
    "text",
    [
        "Order 4012 8888 8888 1882",
        "Parcel 00340434161094042557",
        "Parcel 9400111899223197428490",
        "Order 401288888886",  # It passes the checksum, and is too short.
        # Each of these passes it too, or holds 16 digits that do.
        f"Parcel 9400 {CARD} 20",
        "58204173-9150-4621-a1fe-07c3be55d9aa",
        "40128888-8888-1881-a1fe-07c3be55d9aa",
        "Commit ab4012888888881881cdef0123456789abcdef01",
        "1798765432107",
        "Ticket 2202224208561",
        "IMEI 356938035643809",
        "It was 40.12, 88.88, 88.88, 18.81",
        "From 2026-12-01 2026-12-03",
        "Call +49 151 2345 6787",
        "Pay it to DE84 4012 8888 8888 1881 00",
    ],
)
def test_other_numbers_are_left_alone(text):
    assert CardMask().text(text) == text


@given(
    st.text("0123456789", min_size=13, max_size=13),
    st.sampled_from(["", " ", "-"]),
    st.sampled_from(["23", "40", "51", "62", "81"]),
)
def test_exactly_one_check_digit_makes_a_card(middle, gap, first):
    def typed(number):
        return gap.join(number[start : start + 4] for start in range(0, 16, 4))

    masked = [CardMask().text(typed(f"{first}{middle}{digit}")) for digit in range(10)]
    [digit] = [digit for digit, text in enumerate(masked) if "*" in text]
    doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9]
    assert (
        sum(int(each) if place % 2 else doubled[int(each)] for place, each in enumerate(first + middle)) % 10
        == -digit % 10
    )
    assert masked[digit] == typed(f"{'*' * 12}{middle[-3:]}{digit}")


def digits(rng, count):
    return "".join(rng.choices("0123456789", k=count))


def with_check_digit(number):
    doubled = (int(each) * (2 - place % 2) for place, each in enumerate(reversed(number)))
    return f"{number}{-sum(each // 10 + each % 10 for each in doubled) % 10}"


def test_no_card_of_a_seeded_sample_is_missed():
    rng, missed = random.Random(1), []
    in_fours = [
        "4",
        "51",
        "55",
        "2221",
        "2720",
        "2200",
        "3530",
        "6011",
        "65",
        "62",
        "8171",
        "82",
        "9792",
        "9860",
    ]
    kinds = [(each, [4, 4, 4, 4]) for each in in_fours]
    kinds += [("34", [4, 6, 5]), ("37", [4, 4, 4, 3]), ("36", [4, 6, 4]), ("62", [4, 4, 4, 4, 3])]
    for _ in range(5000):
        beginning, sizes = rng.choice(kinds)
        card = with_check_digit(beginning + digits(rng, sum(sizes) - len(beginning) - 1))
        gap, rest = rng.choice(["", " ", "-", ".", "/", "_", ", ", " - ", "\n", "\u00b7"]), iter(card)
        typed = gap.join("".join(next(rest) for _ in range(size)) for size in sizes)
        after = ["", ".", " 12/30", " 0931 123", " 123", ", 01/2029", "/12/30"]
        glued = ["123", "1230", "12/30", "1230123"] if len(card) < 19 else []
        before = rng.choice(["", "Card: ", "Order 77 ", "no."])
        text = before + typed + rng.choice(after + glued)
        if sum(map(str.isdigit, CardMask().text(text)[len(before) :][: len(typed)])) > 4:
            missed.append(text)
    assert missed == []


@pytest.mark.parametrize(
    ("make", "most_in_a_thousand"),
    [
        (lambda rng: str(uuid.UUID(int=rng.getrandbits(128))), 0),
        (lambda rng: str(uuid.UUID(digits(rng, 32))), 0),
        (lambda rng: f"17{digits(rng, rng.choice([11, 14, 17]))}", 0),  # Times since 1970.
        (lambda rng: f"2026{digits(rng, 10)}", 0),
        (lambda rng: f"2{digits(rng, 12)}", 0),
        (lambda rng: with_check_digit(f"35{digits(rng, 12)}"), 0),  # A phone's IMEI.
        (lambda rng: f"{rng.choice([114, 302, 402])}-{digits(rng, 7)}-{digits(rng, 7)}", 0),
        (lambda rng: ", ".join(f"{digits(rng, 2)}.{digits(rng, 2)}" for _ in range(5)), 0),
        (lambda rng: digits(rng, 13), 15),
        (lambda rng: digits(rng, 16), 50),
        (lambda rng: digits(rng, 20), 5),
    ],
)
def test_few_other_numbers_of_a_seeded_sample_are_masked(make, most_in_a_thousand):
    rng = random.Random(2)
    masked = sum("*" in CardMask().text(make(rng)) for _ in range(5000))
    assert masked <= 5 * most_in_a_thousand


def test_by_no_way_in_is_a_card_stored_logged_or_sent(serve, model, kept):
    api = serve(Shop(approval="user").tools, agent=MASK | {"handoff": True}, settings={"log_content": True})
    alice, text = api.as_user("alice"), f"It is {CARD}"
    model.will(hold := Hold(), refunding())
    run = alice.start(text, ASYNC | {"Idempotency-Key": "1"}).json()
    hold.reached()
    answers = [alice.say(run, text, on_busy="queue")]
    hold.release()
    [approval] = eventually(lambda: alice.read("/approvals")["items"])
    answers += [alice.decide({"approvals": [approval]}, False, reason=text)]
    api.at_rest(run)
    parts = [{"type": "text", "text": each} for each in (text[:12], text[12:])]
    answers += [alice.say(run, parts, STREAM), alice.post(at(run, "/handoff"), json={"reason": text})]
    answers += [alice.say(run, text), alice.post(at(run, "/feedback"), json={"good": False, "comment": text})]
    history = [user(text) | {"name": CARD}, says(text), user("Yes")]
    answers += [api.post(at(run, "/release")), api.post("/conversations", json={"messages": history})]
    through_ag_ui(alice, user(text) | {"id": "1"})
    assert all(each.is_success for each in answers)

    assert api.at_rest(run) and api.spoken(run).count(f"user: It is {MASKED}") == 4
    everything = kept(api) + json.dumps(model.requests) + "".join(each.text for each in answers)
    assert "8888 8888" not in everything and "4012 8" not in everything
    assert api.replay(run)["ok"]


@on_one_database
def test_a_duplicate_is_known_by_its_masked_text_so_no_hash_gives_the_card_away(serve, model):
    api, other_card = serve(agent=MASK), "5500 0000 0006 1881"
    assert CardMask().text(other_card) == MASKED
    first, second = (api.start(card, {"Idempotency-Key": "1"}).json() for card in (CARD, other_card))
    assert first["run_id"] == second["run_id"]
    for _ in range(2):
        through_ag_ui(api, user(CARD) | {"id": "1"})
    assert len(model.requests) == 2


@on_one_database
def test_it_is_off_unless_asked_for_and_leaves_calls_alone_and_a_canary_cannot_drop_it(serve, model):
    agents = {"plain": {}, "next": {}}
    api = serve(agent=MASK | {"canary": {"agent": "next", "share": 1}}, agents=agents)
    api.ask(CARD, agent="plain")
    assert model.sent == [user(CARD)]
    api.ask(CARD, agent="next")
    assert model.sent == [user(MASKED)]
    assert api.start("12 " * 6000, {"Idempotency-Key": "1"}, agent="plain").status_code == 201
    asked = read("4012888888881881")
    result = {"role": "tool", "tool_call_id": asked["id"], "content": "4012888888881881"}
    run = api.post(
        "/conversations", json={"agent": "support", "messages": [user(CARD), calls(asked), result]}
    )
    assert api.transcript(run.json())[:3] == [user(MASKED), calls(asked), result]


@on_one_database
def test_a_flood_of_digits_is_refused_and_not_stored(serve):
    api = serve(agent=MASK)
    assert "5,000 groups" in problem(api.start("4111 " * 400_000), 422, "invalid_request")["detail"]
    assert api.read("/conversations")["items"] == []
    api.ask("4111 " * MOST_GROUPS)
