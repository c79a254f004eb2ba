from tests.support.client import at, outcomes, problem
from tests.support.databases import sql
from tests.support.model import calls
from tests.support.shop import read, refund, refunding


def test_a_tenant_is_offered_and_can_run_only_its_own_tools(api, model, shop):
    reader = api.tenant("reader", tools=["read_order"])
    model.will(calls(refund(), read()))
    run = reader.ask()
    assert outcomes(run) == ["unknown_tool", "ok"]
    assert shop.refunds == []
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == ["read_order"]
    assert "refund" not in reader.results(run)[0]["message"]
    assert [tool["name"] for tool in reader.read("/agents")["items"][0]["tools"]] == ["read_order"]
    problem(reader.start(tool_choice={"function": {"name": "refund"}}), 422, "invalid_tool_choice")


def test_a_tenant_without_tools_still_gets_answers(api, model):
    api.tenant("bare", tools=[]).ask()
    assert not {"tools", "tool_choice"} & model.requests[0].keys()


def test_agents_are_allowed_by_name(serve):
    api = serve(agents={"sales": {}})
    assert "support, sales" in problem(api.start(), 422, "agent_required")["detail"]
    sales = api.tenant("globex", agents=["sales"])
    run = sales.ask()
    assert sales.read(at(run))["agent"] == "sales"
    problem(sales.start(agent="support"), 404, "unknown_agent")
    api.tenant("globex", agents=["support"])
    problem(sales.say(run), 403, "agent_not_allowed")


def test_context_is_the_conversations_then_the_starters_then_the_tenants(api, model, shop):
    globex = api.tenant("globex", context={"plan": "tenant"})
    model.will(refunding("A1"), {"role": "assistant", "content": "Done."}, refunding("A2"))
    run = globex.ask(user="carol", context={"plan": "first", "page": "first", "locale": "secret-locale"})
    globex.say(run, context={"plan": "second", "page": "second"})

    first, second = shop.contexts
    assert (first.tenant, first.user, first.conversation_id) == ("globex", "carol", run["conversation_id"])
    assert first.context == {"plan": "tenant", "page": "first", "locale": "secret-locale"}
    assert second.context == {"plan": "tenant", "page": "second", "locale": "secret-locale"}
    assert not any(word in text for text in model.texts for word in ("secret-locale", "carol", "globex"))


def test_a_key_is_shown_once_stored_hashed_and_can_be_revoked(api, database):
    admin = api.admin
    assert [key["id"] for key in admin.read("/tenants/acme")["keys"]] == [api.key_id]
    assert api.key not in admin.get("/tenants").text + str(sql(database, "SELECT * FROM keys"))
    api.tenant("globex")
    problem(admin.delete(f"/tenants/globex/keys/{api.key_id}"), 404, "not_found")
    assert admin.delete(f"/tenants/acme/keys/{api.key_id}").status_code == 204
    problem(api.start(), 401, "unauthorized")


def test_a_bad_profile_is_named_and_not_stored(api):
    admin = api.admin
    for body, cause in [({"agents": ["*"]}, "tools"), ({"agents": ["*"], "tools": ["refnud"]}, "refnud")]:
        assert cause in problem(admin.put("/tenants/new", json=body), 422, "invalid_request")["detail"]
    problem(admin.get("/tenants/new"), 404, "not_found")
    problem(admin.post("/tenants/new/keys"), 404, "not_found")


def test_tenants_are_listed_in_pages(api):
    api.tenant("globex"), api.tenant("initech")
    first = api.admin.read("/tenants", limit=2)
    rest = api.admin.read("/tenants", cursor=first["next"])
    assert [each["id"] for each in first["items"] + rest["items"]] == ["acme", "globex", "initech"]
    assert rest["next"] is None
