import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from ninefold import Context, tool
from ninefold.agents.instructions import read_template
from ninefold.errors import SetupError
from ninefold.testing import Sandbox, ScriptedModel
from tests.support.client import ASYNC, at, problem
from tests.support.configs import write_config
from tests.support.databases import sql
from tests.support.marks import on_one_database
from tests.support.model import Hold, call, calls
from tests.support.processes import ninefold
from tests.support.shop import Shop, refunding

pytestmark = pytest.mark.slow

EVERYTHING = "{{ tenant }}|{{user}}|{{ context.shop }}|{{ tenant_instructions }}"


def put(api, text, agent="support", **more):
    return api.put(f"/agents/{agent}/instructions", json={"text": text} | more)


@on_one_database
def test_each_placeholder_is_filled_and_no_value_is_expanded_again(serve, model, templated):
    api = serve(agent=templated(EVERYTHING + "|{{ context.more }}|{{ today }}"))
    put(api, r"Say {{ user }} \1 \g<0> {% if %}")
    context = {"shop": "{{ tenant_instructions }}\ud83d", "more": {"é": [1.5, True]}, "key": "secret"}
    days = {datetime.now(UTC).date().isoformat()}
    run = api.ask(user="{{ context.key }}", context=context)
    text, _, day = model.instructions.rpartition("|")
    assert text.split("|") == [
        "acme",
        "{{ context.key }}",
        "{{ tenant_instructions }}?",
        r"Say {{ user }} \1 \g<0> {% if %}",
        '{"é": [1.5, true]}',
    ]
    assert day in days | {datetime.now(UTC).date().isoformat()}
    api.goes_on(run)


@on_one_database
def test_instructions_stay_literal_and_cannot_be_edited(serve, model):
    api = serve(agent={"instructions": "For {{ name }}: {tenant}"})
    run = api.ask()
    assert model.instructions == "For {{ name }}: {tenant}"
    assert (run["instructions_version"], run["variant"]) == (None, "support")
    problem(put(api, "Be kind."), 409, "not_editable")
    problem(
        api.post(at(run, "/replay"), json={"mode": "rerun", "tenant_instructions": ""}), 409, "not_editable"
    )
    problem(put(api, "Be kind.", "nobody"), 404, "unknown_agent")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hello.\n{{ Tennant }}", "line 2: '{{ Tennant }}' is not a placeholder; did you mean {{ tenant }}?"),
        ("{{ user | upper }}", "there is tenant, user, today, locale, tenant_instructions and context.KEY"),
        ("{{ context }}", "'{{ context }}' is not"),
        ("{{ context.a.b }}", "'{{ context.a.b }}' is not"),
        ("{{ user }", "'{{ user }' is not"),
        ("{{{ user }}}", "'{{{ user }}' is not"),
        ("{% if user %}", "'{% if user %}' is not"),
        (" \n", "is empty"),
        ("Café".encode("cp1252"), "is not UTF-8"),
        ("Hello".encode("utf-16-le"), "is not UTF-8"),
        (None, "No such file"),
    ],
)
def test_a_wrong_template_stops_the_start_and_names_its_place(tmp_path, text, message):
    if text is not None:
        (tmp_path / "a.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    write_config(tmp_path, "http://127.0.0.1:9")
    config = tmp_path / "ninefold.toml"
    config.write_text(config.read_text().replace('instructions = "Be brief."', 'instructions_file = "a.md"'))
    with pytest.raises(SetupError, match=r"agents\.support\.instructions_file") as raised:
        Sandbox(config, model=ScriptedModel()).__enter__()
    assert message in str(raised.value)


def test_a_template_is_the_same_however_it_was_saved(tmp_path):
    clean = 'Für {{ user }}\nAnswer {"a": {"b": {{ context.b }}}}'
    (tmp_path / "a.md").write_bytes(f"\n{clean}\n\n".replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_template("support", tmp_path / "a.md") == clean


def test_check_finds_placeholders_that_nothing_fills_and_refuses_two_texts(tmp_path):
    write_config(tmp_path, "http://127.0.0.1:9")
    config = tmp_path / "ninefold.toml"
    config.write_text(config.read_text().replace("Be brief.", "It is {{ today }}."))
    done = ninefold("check", cwd=tmp_path)
    assert (done.returncode, "support.instructions: {{ today }} would be sent" in done.stdout) == (1, True)
    write_config(tmp_path, "http://127.0.0.1:9", agent='instructions_file = "a.md"')
    assert "both instructions and instructions_file" in ninefold("check", cwd=tmp_path).stdout


def test_versions_are_each_tenants_own_and_hold_on_every_replica(serve, model, templated):
    agent = templated("Rules: {{ tenant_instructions }}")
    one, two = serve(agent=agent), serve(agent=agent)
    globex, ada = one.tenant("globex"), one.with_new_key(name="Ada")
    run = two.ask()
    assert (model.instructions, run["instructions_version"]) == ("Rules: ", None)
    assert put(ada, "Be kind\x00.", note="First").json()["version"] == 1
    assert (two.say(run).json()["instructions_version"], model.instructions) == (1, "Rules: Be kind\x00.")
    assert put(one, "é" * 20_000).json()["version"] == 2
    assert "20000 characters" in problem(put(one, "e" * 20_001), 422, "invalid_request")["detail"]
    one.tenant("acme", context={"a": 1})  # Replacing the profile leaves them alone.
    assert two.say(run).json()["instructions_version"] == 2

    assert (globex.ask()["instructions_version"], model.instructions) == (None, "Rules: ")
    assert globex.read("/agents/support/instructions")["items"] == []
    page = two.read("/agents/support/instructions", limit=1)
    [first] = two.read("/agents/support/instructions", cursor=page["next"])["items"]
    assert [(each["version"], each["by"], each["note"]) for each in (*page["items"], first)] == [
        (2, one.key_id, None),
        (1, "Ada", "First"),
    ]
    assert (first["text"], first["key_id"]) == ("Be kind\x00.", ada.key_id)
    assert first["created_at"] < page["items"][0]["created_at"]
    assert [step["verdict"] for step in one.replay(run)["steps"]] == ["same"] * 3

    with ThreadPoolExecutor(8) as pool:
        versions = pool.map(lambda n: put((one, two)[n % 2], str(n)).json()["version"], range(8))
    assert sorted(versions) == list(range(3, 11))


def test_a_missing_context_key_stores_nothing(serve, model, templated, database):
    api = serve(agent=templated("{{ context.shop }} {{ context.plan }}"))
    for context in ({"plan": 0}, {"plan": "", "shop": None}):
        refused = api.start(context=context, headers={"Idempotency-Key": "1"})
        assert problem(refused, 422, "missing_context")["keys"] == ["shop"]
    assert [sql(database, f"SELECT count(*) FROM {name}") for name in ("entries", "receipts")] == [[(0,)]] * 2

    api.tenant("acme", context={"shop": "Acme"})
    model.will(hold := Hold())
    run = api.start(headers=ASYNC, user="alice", context={"plan": "gold"}).json()
    hold.reached()
    assert model.instructions == "Acme gold"
    api.say(run, "Queued in time", on_busy="queue").raise_for_status()
    api.tenant("acme")
    problem(api.say(run, "Too late", on_busy="queue"), 422, "missing_context")
    hold.release()
    assert api.at_rest(run)["runs"][-1]["code"] == "missing_context"
    problem(api.say(run, "Too late"), 422, "missing_context")
    problem(api.post(at(run, "/resume")), 422, "missing_context")
    assert "user: Too late" not in api.spoken(run)
    assert api.post(at(run, "/resume"), json={"context": {"shop": "Acme"}}).json()["status"] == "completed"


@on_one_database
def test_the_text_is_fixed_for_a_run_through_edits_midnight_and_a_deploy(serve, model, templated, database):
    @tool(effect="read")
    def move(ctx: Context) -> str:
        """Use to change shops."""
        ctx.remember("shop", "Second")
        return "Moved."

    tools = [move, *Shop(approval="user").tools]
    old = serve(tools, agent=templated(EVERYTHING))
    put(old, "One")
    model.will(calls(call("move")), refunding())
    waiting = old.ask(user="alice", context={"shop": "First"})
    put(old, "Two")
    new = serve(tools, agent=templated("{{ tenant_instructions }} {{ today }} {{ context.new }}"))
    assert new.decide(waiting).json()["instructions_version"] == 1
    assert [each["messages"][0]["content"] for each in model.requests] == ["acme|alice|First|One"] * 3

    model.will(refunding("A2"))
    waiting = new.say(waiting, context={"new": "!"}).json()
    assert model.instructions.startswith("Two 20")
    assert new.replay(waiting)["ok"]
    # As if it had begun before midnight.
    sql(database, "UPDATE entries SET at = 86399")
    new.decide(waiting)
    assert model.instructions == "Two 1970-01-01 !"
    assert [step["verdict"] for step in new.replay(waiting)["steps"]] == [*["same"] * 3, "mismatch", "same"]


@on_one_database
def test_a_remembered_value_fills_the_template_from_the_next_run_on(serve, model, templated):
    @tool(effect="read")
    def sign_in(ctx: Context) -> str:
        """Use to sign in."""
        ctx.remember("name", "Alice")
        return "Welcome."

    api = serve([sign_in], agent=templated("{{ context.name }}"))
    api.tenant("acme", context={"name": "Guest"})
    model.will(calls(call("sign_in")))
    run = api.ask()
    api.tenant("acme")
    api.goes_on(run)
    assert [each["messages"][0]["content"] for each in model.requests] == ["Guest", "Guest", "Alice"]


def test_users_and_versions_share_one_snapshot(serve, templated, database):
    api = serve(agent=templated("Long rules. " * 2000 + EVERYTHING))
    for number in range(6):
        if number % 3 == 0:
            put(api, f"The tenant's text number {number}")
        assert api.replay(api.ask(user=f"user{number}", context={"shop": number}))["ok"]
    [(snapshot,)] = sql(database, "SELECT body FROM snapshots")
    assert json.loads(snapshot)["instructions"].endswith(EVERYTHING)
    entries = str(sql(database, "SELECT * FROM entries"))
    assert "Long rules" not in entries and "text number" not in entries


@on_one_database
def test_verify_notices_a_changed_version(serve, templated, database):
    api = serve(agent=templated("{{ tenant_instructions }}"))
    put(api, "One")
    run = api.ask()
    sql(database, "UPDATE instructions SET text = 'Two'")
    assert not api.replay(run)["ok"]


@on_one_database
def test_a_rerun_tries_a_draft_and_the_next_request_shows_todays(serve, model, templated):
    api = serve(agent=templated(EVERYTHING))
    put(api, "One")
    run = api.ask(user="alice", context={"shop": "Acme"})
    put(api, "Two")
    for changes, sent in [
        ({}, "acme|alice|Acme|Two"),
        ({"tenant_instructions": "Draft {{ user }}"}, "acme|alice|Acme|Draft {{ user }}"),
        ({"instructions": "{{ user }}"}, "{{ user }}"),
        ({"instructions_template": "{{ user }}: {{ tenant_instructions }}"}, "alice: Two"),
    ]:
        assert api.replay(run, mode="rerun", **changes)["ok"]
        assert model.instructions == sent
    for body, code in [
        ({"mode": "rerun", "instructions_template": "{{ context.plan }}"}, "missing_context"),
        ({"mode": "rerun", "instructions_template": "{{ usr }}"}, "invalid_request"),
        (
            {"mode": "rerun", "instructions_template": EVERYTHING * 900, "tenant_instructions": "x" * 20_000},
            "invalid_request",
        ),
        ({"mode": "verify", "tenant_instructions": "Draft"}, "invalid_request"),
    ]:
        problem(api.post(at(run, "/replay"), json=body), 422, code)
    assert api.read(at(run, "/transcript"), view="request")["messages"][0]["content"] == "acme|alice|Acme|Two"
    assert len(api.read("/agents/support/instructions")["items"]) == 2
    [agent] = api.read("/agents")["items"]
    assert (agent["instructions"], agent["is_template"], agent["editable"]) == (EVERYTHING, True, True)


@on_one_database
def test_a_rerun_fills_a_newer_template_from_the_profile_and_another_agent_with_its_own_text(
    serve, model, templated
):
    run = serve().ask()
    agent = templated("{{ context.shop }}: {{ tenant_instructions }}")
    api = serve(agent=agent, agents={"sales": agent}).tenant("acme", context={"shop": "Acme"})
    put(api, "For support")
    assert api.replay(run, mode="rerun")["ok"] and model.instructions == "Acme: For support"
    assert api.replay(run, mode="rerun", agent="sales")["ok"] and model.instructions == "Acme: "


def test_a_sandbox_takes_a_tenants_instructions(tmp_path):
    (tmp_path / "a.md").write_text("{{ tenant }}: {{ tenant_instructions }}")
    (tmp_path / "ninefold.toml").write_text(
        '[providers.p]\n[agents.support]\nprovider = "p"\nmodel = "m"\ninstructions_file = "a.md"'
    )
    with Sandbox(tmp_path / "ninefold.toml", model=(model := ScriptedModel("Hello."))) as sandbox:
        sandbox.instructions("acme", "Be kind.")
        assert sandbox.chat("acme").send("Hi").instructions_version == 1
    assert model.requests[0]["messages"][0]["content"] == "acme: Be kind."
