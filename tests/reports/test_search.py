"""`GET /conversations?q=`."""

import pytest

from tests.support.client import at
from tests.support.databases import every_row
from tests.support.marks import on_one_database
from tests.support.model import calls, says, user
from tests.support.outcomes import found, ids
from tests.support.shop import read


def test_words_are_found_as_people_type_them(api, model):
    model.will(says("Your kettle will be replaced."))
    maria = api.ask(
        "I am María. Order T1001 is broken, call +49 151 2345-678", user="maria.garcia@example.com"
    )
    api.say(maria, "Die Größe stimmt nicht. 我的订单坏了"), api.staff(maria, "A voucher is on its way")
    other = api.ask("Order T10011 is late, 100% sure", user="bob", external_id="ZD-4711")
    hers = [
        *(
            "maria.garcia@",
            "Maria",
            "MARÍA",
            " garcia ",
            "maria.gar",
            "t1001",
            "kettle",
            "replace",
            "voucher",
        ),
        *(
            "broken kettle",
            '"broken" -kettle*',
            "größe",
            "GROSSE",
            "订单",
            "坏",
            "+491512345678",
            "+49 (151) 2345678",
        ),
        *(
            maria["conversation_id"],
            f"https://x.example/console/#{at(maria)}?run=1",
            maria["conversation_id"].upper(),
        ),
    ]
    assert {text: found(api, q=text) for text in hers} == {text: ids(maria) for text in hers}
    assert found(api, q="order") == ids(other, maria)
    assert found(api, q="zd-4711") == found(api, q="100%") == found(api, q="order", user="bob") == ids(other)
    nothing = [
        "T100",
        "kettle late",
        "ettle",
        "%",
        "_",
        "'",
        "\\",
        "' OR 1=1 --",
        "a:* | !b",
        "\0",
        "ŉ",
        "😀",
        " ",
    ]
    assert {text: found(api, q=text) for text in nothing} == {text: [] for text in nothing}


@on_one_database
@pytest.mark.parametrize(
    ("said", "typed"),
    [
        ("İstanbul", "istanbul"),
        ("οδός", "ΟΔΟΣ"),
        ("Ёлка", "елка"),
        ("طَلَبي أريد", "طلبي اريد"),
        ("届きません", "届き"),
        ("환불 해주세요", "환불"),
        ("call +49 171 7654321 12345 is my order", "+49 171 7654321 "),
        ("call +49 171 7654321 123456789012 is my order", "123456789012"),
    ],
)
def test_other_scripts_and_numbers_in_a_row_are_found(api, said, typed):
    run, _ = api.ask(said), api.ask()
    assert found(api, q=typed) == ids(run)


def test_only_what_the_customer_could_see_is_searched(api, model):
    model.will(
        calls(read("toolargument")),
        says("Write to stopped@nowhere.example"),
        says("<think>private reasoning</think>It is shipped."),
    )
    history = [{"role": "system", "content": "systemword"}, user("imported"), says("Welcome"), user("Hello")]
    run = api.ask(messages=history)
    api.post(at(run, "/notes"), json={"content": "suspicious"}).raise_for_status()
    hidden = ["toolargument", "paid", "nowhere", "reasoning", "systemword", "suspicious", "brief", "content"]
    assert [text for text in hidden if found(api, q=text)] == []
    assert found(api, q="imported welcome shipped") == found(api, had="stopped_reply") == ids(run)


def test_a_search_stays_with_its_tenant_and_its_user(api):
    alice, bob, globex = api.as_user("alice"), api.as_user("bob"), api.tenant("globex")
    hers, his, theirs = (client.ask("My kettle") for client in (alice, bob, globex))
    assert [found(each, q="kettle") for each in (alice, api, globex)] == [
        ids(hers),
        ids(his, hers),
        ids(theirs),
    ]
    assert found(alice, q=his["conversation_id"]) == found(globex, q=his["conversation_id"]) == []


def test_a_common_word_and_a_rare_one_give_whole_lists(api):
    runs = [api.ask(f"parcel {'lost' if number % 3 else 'wet'} n{number}") for number in range(18)][::-1]
    assert found(api, q="parcel") == ids(*runs)
    assert found(api, q="parcel wet") == ids(*runs[2::3])
    assert found(api, q="lost parcel", outcome="open") == [
        each for each in ids(*runs) if each not in ids(*runs[2::3])
    ]


@pytest.mark.parametrize("path", ["/users/alice", "/conversations/{conversation_id}"])
def test_erasure_leaves_no_word_behind(api, database, tmp_path, stack, path):
    run = api.ask("My name is Zebulon", user="alice")
    assert found(api, q="zebulon") == ids(run)
    api.delete(path.format(**run)).raise_for_status()
    assert (found(api, q="zebulon"), api.read("/outcomes")["items"]) == ([], [])
    # They stay open until the test ends, because closing one would drop the replica's locks on it.
    files = [stack.enter_context(each.open("rb")).read() for each in tmp_path.glob("test.db*")]
    assert b"ebulon" not in b"".join(files) + every_row(database).encode()


def test_a_message_of_a_great_many_words_is_found_by_its_first(api):
    run = api.ask(" ".join(f"w{number}" for number in range(150_000)))
    assert found(api, q="w4000") == ids(run)


@pytest.mark.parametrize(
    "filler", [" and so on", " \N{GRINNING FACE}\N{GRINNING FACE}"], ids=["ascii", "pairs"]
)
def test_a_message_that_is_too_large_to_read_whole_is_found_by_its_beginning(api, model, filler):
    model.judge = lambda _: None  # The validator is slow on this much text.
    runs = [api.ask("Zebra" + "s" * shift + filler * 70_000) for shift in range(0, 25, 6)]
    assert found(api, q="zebra") == ids(*runs)[::-1] and not api.server.logs("log_not_counted")
