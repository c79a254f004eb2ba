"""A profile's context reaches tools and nobody else. A token's holds only for its own messages."""

import pytest

from ninefold import Context, ToolError, rule
from tests.support import agui
from tests.support.bank import fate, obeys, order, payment, pays
from tests.support.client import ASYNC, at, eventually, outcomes
from tests.support.configs import ruled
from tests.support.databases import sql
from tests.support.loopback import Loopback, Raw
from tests.support.marks import on_one_database
from tests.support.model import Hold, user
from tests.tools.described import read_and_write

SECRET = "sk-live-0123456789"


def all_that_a_key_reads(api, run):
    paths = [at(run, rest) for rest in ("", "/timeline", "/transcript", f"/runs/{run['run_id']}")]
    return str([api.read(path) for path in [*paths, "/users/alice/export"]])


def test_a_credential_in_the_profile_is_sent_to_the_backend_and_kept_nowhere_else(
    serve, model, stack, tmp_path, templated, database
):
    sent = []

    def quote_the_key(request):
        sent.append(request.headers["X-Api-Key"])
        return Raw(404, {"message": f"Nothing for {sent[-1]}"})

    stack.callback((backend := Loopback(quote_the_key)).close)
    toolset = read_and_write(tmp_path) | {"base_url": backend.url, "bind": {"X-Api-Key": "context.api_key"}}
    api = serve([], toolsets={"remote": toolset}, agent=templated("You work for {{ context.shop }}."))
    api.tenant(
        "acme", context={"api_key": SECRET, "shop": "Acme Kettles", "bank": {"login": "hunter2-hunter2"}}
    )
    model.otherwise = obeys
    run = api.ask(order(("look", {})), user="alice")

    assert (sent, model.instructions) == ([SECRET], "You work for Acme Kettles.")
    stored = sql(database, "SELECT facts, body FROM entries")
    for text in (all_that_a_key_reads(api, run), str(stored), str(model.texts)):
        assert SECRET not in text and "hunter2" not in text
    assert api.detail(run)["context"] == {"shop": "Acme Kettles"}
    api.tenant("acme", context={"shop": "Renamed"})
    assert api.replay(run)["ok"]


@on_one_database
def test_what_an_older_release_stored_of_the_profile_is_not_shown(api, database):
    run = api.ask(user="alice", context={"page": 2})
    sql(database, f"""UPDATE entries SET facts = replace(facts, '"page"', '"api_key":"{SECRET}","page"')""")
    assert SECRET in str(sql(database, "SELECT facts FROM entries"))
    api.tenant("acme", context={"api_key": "rotated since"})
    assert SECRET not in all_that_a_key_reads(api, run)
    assert api.detail(run)["context"] == {"page": 2}


@on_one_database
def test_a_write_that_waited_and_its_reconcile_get_the_profile_of_that_moment(bank):
    seen = []

    def was_paid(ctx: Context):
        seen.append(ctx.context)
        return True

    api = bank({"approval": "staff", "reconcile": was_paid, "reconcile_after": 0})
    api.tenant("acme", context={"api_key": "old"})
    run = pays(api, 5, note="cut off", context={"api_key": "the caller's", "page": 2})
    api.tenant("acme", context={"api_key": "new"})
    api.decide(run)
    assert [api.bank.contexts[0].context, *eventually(lambda: seen)] == [{"api_key": "new", "page": 2}] * 2


@rule("pay", "look_up")
def only_if_verified(ctx: Context):
    if not ctx.context.get("verified"):
        raise ToolError("not_verified", "They must sign in again.")


@pytest.fixture
def tokens(bank):
    api = bank(agent=ruled(only_if_verified))
    return api, api.as_user("alice", context={"verified": True}), api.as_user("alice")


@on_one_database
def test_a_later_token_does_not_inherit_the_context_of_the_first(tokens):
    api, verified, plain = tokens
    run = verified.ask()
    assert fate(plain.say(run, order(payment(5))).json()) == "not_verified"
    assert fate(verified.say(run, order(payment(6))).json()) == "ok"
    agui.run(verified, user("Hello"))
    assert outcomes(agui.run(plain, user(order(payment(7))))[-1]["result"]) == ["not_verified"]
    assert api.bank.paid == [6]


@on_one_database
def test_the_context_that_a_key_gave_a_conversation_still_holds(tokens):
    api, _, plain = tokens
    assert (
        fate(plain.say(api.ask(user="alice", context={"verified": True}), order(payment(5))).json()) == "ok"
    )


@on_one_database
@pytest.mark.parametrize("waits_for", ["the run", "staff", "staff, who cut the run short"])
def test_a_message_that_waited_does_not_borrow_another_tokens_context(tokens, model, waits_for):
    api, verified, plain = tokens
    model.will(hold := Hold())
    run = verified.start(headers=ASYNC).json()
    hold.reached()
    if waits_for != "the run":
        api.post(at(run, "/handoff"))
    if "short" not in waits_for:
        verified.say(run, on_busy="queue")
    plain.say(run, order(("look_up", {})), on_busy="queue")  # After a handoff, the run may only read.
    hold.release()
    api.post(at(run, "/release"))
    assert outcomes(eventually(lambda: api.at_rest(run)["runs"][1:])[0]) == ["not_verified"]
