from ninefold.store.conversations.news import ENDLESS, Lengths, longer_than
from tests.support.client import ASYNC, eventually
from tests.support.databases import on_database
from tests.support.model import Hold, says


def test_only_what_has_grown_or_gone_comes_back(api, model, database):
    model.will(says("Hi."), Hold())
    ended, busy = api.ask(), api.start(headers=ASYNC).json()
    eventually(lambda: len(model.requests) == 2)
    api.say(busy, "More", on_busy="queue")
    ended, busy = ended["conversation_id"], busy["conversation_id"]

    def news(seen):
        return on_database(database, lambda opened: longer_than(opened, seen))

    now = {ended: Lengths(4, 0), busy: Lengths(2, 1)}
    assert news(dict.fromkeys(now, Lengths(0, 0))) == now
    assert news(now) == {}
    assert news({ended: Lengths(3, ENDLESS), busy: Lengths(2, ENDLESS)}) == {ended: now[ended]}
    assert news(dict.fromkeys(now, Lengths(ENDLESS, 0))) == {busy: now[busy]}
    # These are more than either database takes as parameters of one statement.
    gone = [f"conv_{number}" for number in range(70_000)]
    assert news(now | dict.fromkeys(gone, Lengths(1, 0))) == dict.fromkeys(gone)
