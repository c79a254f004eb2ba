import tracemalloc

import httpx
import pytest
from sqlalchemy import Column, ForeignKey, Table, Text

from ninefold import Context, tool
from ninefold.store.conversations.export import TABLES
from ninefold.store.db.schema import conversations, metadata
from tests.support.bank import Bank, cap, obeys, order, payment
from tests.support.client import at, eventually
from tests.support.databases import sql
from tests.support.files import image
from tests.support.marks import on_one_database
from tests.support.model import user
from tests.support.outcomes import until_read
from tests.support.receiver import dead_webhook

WHO = "marked/{{ user }}\n"
PATH = "/users/marked%2F%7B%7B%20user%20%7D%7D%0A"


def test_every_table_that_erasure_empties_is_exported():
    erased = {conversations}
    for table in metadata.sorted_tables:  # A table comes after those that it points to.
        if any(link.ondelete == "CASCADE" and link.column.table in erased for link in table.foreign_keys):
            erased.add(table)
    assert erased - {conversations} == set(TABLES.values())


@on_one_database
def test_a_features_table_is_exported_although_it_points_to_its_tenant_too(api, database, monkeypatch, stack):
    stickers = Table(
        "stickers",
        metadata,
        Column("conversation_id", Text, ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
        Column("tenant", Text, ForeignKey("tenants.id")),
    )
    stack.callback(metadata.remove, stickers)
    monkeypatch.setitem(TABLES, "stickers", stickers)
    its_id = api.ask(user="alice")["conversation_id"]
    sql(database, f"CREATE TABLE stickers AS SELECT '{its_id}' AS conversation_id, 'acme' AS tenant")
    [exported] = api.read("/users/alice/export")["conversations"]
    assert exported["stickers"] == [{"conversation_id": its_id, "tenant": "acme"}]


def test_the_export_has_what_erasure_then_removes_from_the_database_and_no_log_had(
    serve, model, templated, kept
):
    @tool(effect="read")
    def sign_in(ctx: Context) -> str:
        """Use to sign in."""
        ctx.remember("account", "marked memory")
        return "marked result"

    bank, model.otherwise = Bank(approval="user", repeat_window=600, summary="Pay {account}"), obeys
    api = serve(
        [sign_in, *bank.tools],
        agent=templated("{{ user }} {{ context.plan }} {{ tenant_instructions }}"),
        caps={"day": cap(per=["user", "arguments.account", "context.plan"])},
        **dead_webhook(),
    )
    wanted = order(("sign_in", {}), payment(5, account="marked account", note="cut off"))
    run = api.ask(wanted, user=WHO, context={"plan": "marked plan"}, headers={"Idempotency-Key": "marked"})
    api.say(run, "marked and queued \ud83d\x00", on_busy="queue")
    [waiting] = api.read(f"{PATH}/export")["conversations"]
    assert waiting["queued_entries"][0]["message"] == user("marked and queued \ud83d\x00")
    api.decide(run, reason="marked reason", messages_read=True)
    api.at_rest(run)
    api.staff(run, "marked by staff")
    api.post(at(run, "/feedback"), json={"good": False, "comment": "marked comment"})
    api.post(f"/effects/{api.read('/effects')['items'][0]['id']}", json={"happened": True})
    others = [
        api.ask("Not theirs", user="bob", context={"plan": 1}),
        api.tenant("globex").ask("Not theirs", user="carol", context={"plan": 1}),
    ]

    response = api.get(f"{PATH}/export")
    [conversation] = (export := response.json())["conversations"]
    assert (export["tenant"], export["user"], conversation["id"]) == ("acme", WHO, run["conversation_id"])
    assert [each["message"] for each in conversation["entries"] if each["message"]] == api.transcript(run)
    for text in ("memory", "result", "plan", "reason", "by staff"):
        assert f"marked {text}" in str(conversation["entries"])
    assert conversation["effects"][0]["arguments"]["account"] == "marked account"
    assert conversation["feedback"][0]["comment"] == "marked comment"
    assert "handoff.started" in [each["type"] for each in conversation["deliveries"]]
    assert "Not theirs" not in response.text
    assert api.read("/users/carol/export")["conversations"] == []
    eventually(lambda: api.server.logs("webhook_failed"))
    assert "marked" in kept(api)

    assert api.delete(PATH).status_code == 204

    assert "marked" not in kept(api)
    assert api.read(f"{PATH}/export")["conversations"] == []
    api.goes_on(others[0])


def test_an_export_breaks_off_if_its_user_is_erased_and_never_goes_on_with_another_tenant(serve):
    api = serve(agent={"attachments": ["image"]})
    globex = api.tenant("globex")
    api.ask("Older", user="alice")
    older = {"conversation_id": api.read("/conversations")["items"][0]["id"]}
    for seed in (1, 2):
        api.say(older, [image(9_000_000, seed)]).raise_for_status()
    api.ask("Newest", user="alice")

    got = bytearray()
    with api.stream("GET", "/users/alice/export") as download:
        pieces = download.iter_raw()
        while b"data:image" not in got:
            got += next(pieces)
        assert api.delete("/users/alice").status_code == 204
        for _ in range(2):
            globex.ask("A secret of globex", user="alice")
        with pytest.raises(httpx.RemoteProtocolError):
            for piece in pieces:
                got += piece

    assert b"globex" not in got
    assert [line["code"] for line in api.server.logs("answer_cut_off")] == ["not_found"]


def test_no_number_is_given_to_a_second_conversation(api, database):
    numbers = []
    for _ in range(3):
        run = api.ask()
        numbers += sql(database, "SELECT number FROM conversations")
        api.delete(at(run)).raise_for_status()
    assert len(set(map(tuple, numbers))) == 3


def test_many_conversations_and_long_ones_come_whole_and_in_order(api, database):
    ids = [api.ask(user="alice")["conversation_id"] for _ in range(41)]
    for _ in range(9):
        api.say({"conversation_id": ids[0]})
    sql(database, "UPDATE conversations SET created_at = 1")
    conversations = api.read("/users/alice/export")["conversations"]
    assert sorted(each["id"] for each in conversations) == sorted(ids)
    [longest] = (each for each in conversations if each["id"] == ids[0])
    assert [each["seq"] for each in longest["entries"]] == list(range(40))


@on_one_database
def test_an_export_is_not_held_in_memory(api, database):
    for _ in range(10):
        api.ask(user="alice")
    until_read(database)  # Only the export is measured.
    sql(
        database,
        "WITH RECURSIVE more(seq) AS (SELECT 4 UNION ALL SELECT seq + 1 FROM more WHERE seq < 103) "
        "INSERT INTO entries (conversation, seq, kind, at, facts, body) SELECT number, seq, 'user', 1, '{}', "
        """'{"content":"' || hex(zeroblob(25000)) || '"}' FROM conversations, more""",
    )
    tracemalloc.start()
    try:
        with api.stream("GET", "/users/alice/export") as response:
            size = sum(map(len, response.iter_raw()))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert size > 50_000_000 > 5 * peak
