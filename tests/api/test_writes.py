from tests.support.bank import order, payment, pays
from tests.support.client import ASYNC, problem
from tests.support.model import Hold
from tests.support.shop import Shop


def test_writes_are_listed_newest_first_with_what_became_of_them(bank):
    api, held = bank({"summary": "Pay {amount:.2f}"}), Hold("fine")
    trap = '\0"effect":"read","tool":"other"\ud83d\ude00'
    first = api.ask(order(("look_up", {}), payment(1, note=trap), payment(1, note=trap)), user="alice")
    pays(api, 2, note="refused"), pays(api, 3, "bob", note="cut off"), pays(api.tenant("globex"), 9)
    api.bank.during = held
    api.start(order(payment(4)), ASYNC)
    held.reached()
    items = api.read("/writes")["items"]
    held.release()
    assert [(each["summary"], each["user"], each["outcome"], each["state"]) for each in items] == [
        ("Pay 4.00", None, None, None),
        ("Pay 3.00", "bob", "outcome_unknown", "unknown"),
        ("Pay 2.00", "alice", "refused", None),
        ("Pay 1.00", "alice", "ok", None),
    ]
    assert (items[-1]["conversation_id"], items[-1]["tool"]) == (first["conversation_id"], "pay")
    assert items[-1]["arguments"] == {
        "amount": "1",
        "account": "A",
        "note": '\0"effect":"read","tool":"other"😀',
    }


def test_writes_are_filtered_and_paged(bank, serve):
    api = bank()
    for amount in range(5):
        pays(api, amount, f"user{amount % 2}")
    serve(Shop().tools).ask(order(("refund", {"order_id": "A1"})), user="user0")

    def amounts(**filters):
        pages = [api.read("/writes", limit=2, **filters)]
        while pages[-1]["next"]:
            pages.append(api.read("/writes", limit=2, cursor=pages[-1]["next"], **filters))
        return "".join(each["arguments"].get("amount", "r") for page in pages for each in page["items"])

    assert [amounts(), amounts(user="user0"), amounts(tool="pay", user="user0")] == ["r43210", "r420", "420"]
    assert amounts(tool="Pay") == amounts(tool="p_y") == amounts(tool="\0") == amounts(user="\0") == ""
    items = api.read("/writes")["items"]
    assert amounts(since=items[2]["created_at"]) == "r43"
    problem(api.get("/writes", params={"usr": "user0"}), 422, "invalid_request")


def test_a_time_that_was_shown_finds_its_own_item(bank):
    """Times are stored more finely than they are shown, and about half of them are rounded up."""
    api = bank()
    for amount in range(12):
        pays(api, amount)
    for path, time in [("/writes", "created_at"), ("/conversations", "updated_at")]:
        items = api.read(path)["items"]
        assert [len(api.read(path, since=each[time])["items"]) for each in items] == list(range(1, 13))
