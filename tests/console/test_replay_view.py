import json

from playwright.sync_api import expect

from ninefold.features.replay import routes
from tests.support.client import at, eventually
from tests.support.databases import sql
from tests.support.model import Hold, calls, error, says
from tests.support.shop import read


def rerun(page):
    page.get_by_role("button", name="Rerun").click()


def test_a_replay_shows_progress_goes_on_while_away_and_can_be_cancelled(api, model, console, page):
    model.will(calls(read()), says("Paid."))
    run = api.ask("Is it paid?")
    api.say(run, "Thanks")
    main = console(at(run, "/replay"))
    page.get_by_label("Instructions").fill("Be rude.")
    model.will(calls(read()), hold := Hold(says("Yes.")))
    rerun(page)
    expect(main).to_contain_text("Replaying… 1 of 3 steps")

    page.get_by_role("link", name="Health").click()
    expect(page.locator("h1")).to_have_text("Health")
    page.go_back()
    expect(page.get_by_role("progressbar")).to_have_js_property("value", 1)
    hold.release()
    expect(main).to_contain_text("No decision changed")
    console(at(run)).get_by_role("link", name="Replay").click()
    expect(page.get_by_label("Instructions")).to_have_value("Be rude.")
    expect(main.locator("section :is(h2, h3)")).to_have_text(["Run 1", "Step 1", "Step 2", "Run 2", "Step 1"])
    model.will(calls(read()), says("Yes."))
    left_out = api.replay(run, mode="rerun")["not_compared"]
    assert left_out
    expect(main.locator("p.warn")).to_have_text(left_out)

    asked = len(model.requests)
    model.will(hold := Hold())
    rerun(page)
    expect(main).to_contain_text("Replaying… 0 of 3 steps")
    hold.reached()
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Cancel").click()
    expect(main).to_contain_text("Cancelled after 0 of 3 steps.")
    eventually(lambda: not api.server.uvicorn.server_state.tasks)
    tokens = api.read("/usage")["items"][0]["prompt_tokens"]
    hold.release()
    eventually(lambda: api.read("/usage")["items"][0]["prompt_tokens"] > tokens)
    eventually(lambda: not routes._streaming)  # The rerun's task has ended, so it can ask no more.
    assert len(model.requests) == asked + 1


def test_a_conversation_whose_agent_is_gone_says_so_and_chooses_none(serve, model, visit, page):
    api = serve(agents={"sales": {"instructions": "Sell."}})
    run = api.ask(agent="support")
    api.tenant("acme", agents=["sales"])
    main = visit(api, at(run, "/replay"))
    expect(main).to_contain_text("The agent support is no longer available.")
    expect(page.get_by_label("Agent")).to_have_value("")
    rerun(page)
    page.get_by_role("button", name="Verify").click()
    expect(main).to_contain_text("The store matches")
    assert len(model.requests) == 1
    page.get_by_label("Agent").select_option("sales")
    rerun(page)
    expect(main).to_contain_text("No decision changed")
    assert model.instructions == "Sell."


def test_a_draft_of_the_tenants_text_is_tried_and_judged(serve, model, visit, page, editable):
    api = serve(agent=editable)
    api.put("/agents/support/instructions", json={"text": "Be kind."})
    main = visit(api, at(api.ask(), "/replay"))
    expect(page.get_by_label("own text")).to_have_value("Be kind.")
    page.get_by_label("own text").fill("Be rude.")
    page.get_by_label("Judge").check()
    model.will(says("Go away."), says(json.dumps({"reason": "It is rude.", "verdict": "fail"})))
    rerun(page)
    expect(main.locator(".badge")).to_have_text(["different_reply"])
    expect(main).to_contain_text("It is rude.")
    assert model.requests[1]["messages"][0]["content"] == "Be brief. Be rude."


def test_choosing_another_agent_keeps_what_was_edited(serve, visit, page):
    api = serve(agents={"sales": {"model": "sales-2603", "instructions": "Sell."}})
    visit(api, at(api.ask(agent="support"), "/replay"))
    page.get_by_label("Instructions").fill("My draft")
    page.get_by_label("Agent").select_option("sales")
    expect(page.get_by_label("Model")).to_have_value("sales-2603")
    expect(page.get_by_label("Instructions")).to_have_value("My draft")


def test_verify_shows_a_summary_whose_request_no_longer_matches(serve, model, visit, page, database):
    api = serve(agent={"context_tokens": 50})
    model.will(says("One."), says("They said hello."), says("Two."))
    api.say(run := api.ask())
    main = visit(api, at(run, "/replay"))
    page.get_by_role("button", name="Verify").click()
    expect(main.locator("section :is(h2, h3)")).to_have_text(
        ["Run 1", "Step 1", "Run 2", "Summary", "Step 1"]
    )
    expect(main.locator(".badge")).to_have_text(["same", "same", "same"])

    # Only the summary was made from the first answer, so no step shows this change.
    sql(database, "UPDATE entries SET body = replace(body, 'One.', 'None.')")
    page.get_by_role("button", name="Verify").click()
    expect(main).to_contain_text("The store does not match")
    expect(main.locator(".badge")).to_have_text(["same", "mismatch", "same"])


def test_a_template_is_rerun_as_one(serve, model, visit, page, tmp_path, editable):
    (tmp_path / "support.md").write_text("You help {{ user }}.")
    api = serve(agent=editable)
    main = visit(api, at(api.ask(user="alice"), "/replay"))
    expect(page.get_by_label("Instructions")).to_have_value("You help {{ user }}.")
    page.get_by_label("Instructions").fill("Be kind to {{ user }}.")
    rerun(page)
    expect(main).to_contain_text("No decision changed")
    assert model.instructions == "Be kind to alice."


def test_fields_that_were_not_edited_follow_what_is_saved(serve, model, visit, page, editable):
    api = serve(agent=editable)
    api.put("/agents/support/instructions", json={"text": "Be kind."})
    main, text = visit(api, at(api.ask(), "/replay")), page.get_by_label("own text")
    page.get_by_label("Judge").check()
    api.put("/agents/support/instructions", json={"text": "Be rude."})
    page.reload()
    expect(text).to_have_value("Be rude.")
    expect(page.get_by_label("Judge")).to_be_checked()

    api.with_new_key().put("/agents/support/instructions", json={"text": "Be slow."})  # The page stays open.
    rerun(page)
    expect(main).to_contain_text("the agent support, the model small-2603, version 3 of the tenant's text")
    assert (model.instructions, text.input_value()) == ("Be brief. Be slow.", "Be slow.")

    text.fill("Be quick.")
    rerun(page)
    expect(main).to_contain_text("the model small-2603, a draft of the tenant's text")
    api.put("/agents/support/instructions", json={"text": "Be quick."})
    expect(main).not_to_contain_text("your draft")
    api.put("/agents/support/instructions", json={"text": "Be calm."})
    expect(text).to_have_value("Be calm.")


def test_a_verdict_is_out_of_date_once_what_it_was_run_with_has_changed(serve, visit, page, editable):
    api = serve(agent=editable)
    api.put("/agents/support/instructions", json={"text": "Be kind."})
    main = visit(api, at(run := api.ask(), "/replay"))
    verdict = main.get_by_role("status").locator("h2")
    rerun(page)
    expect(verdict.locator(".good")).to_have_text("No decision changed")
    page.get_by_label("Model").fill("other")
    expect(verdict).to_contain_text("Out of date: since this replay, there is a change to the model")
    page.get_by_label("Model").fill("small-2603")
    expect(verdict.locator(".good")).to_be_visible()

    page.get_by_role("link", name="Instructions").click()
    page.get_by_label("Text", exact=True).fill("Be rude.")
    page.get_by_role("button", name="Save a new version").click()
    expect(main).to_contain_text("Saved as version 2")
    api.say(run)
    page.go_back()
    expect(verdict).to_contain_text("a change to the conversation and the tenant's text")
    expect(verdict.locator(".good")).to_have_count(0)
    expect(main).to_contain_text("version 1 of the tenant's text")
    expect(main.locator("details")).to_contain_text("Be kind.")


def test_a_tenant_that_cannot_name_a_canary_sees_its_tools_and_replays_with_it(
    serve, model, visit, page, editable
):
    canary = {"canary": {"agent": "next", "share": 1}, "toolsets": []}
    api = serve(agent=canary, agents={"next": editable | {"model": "medium-2608", "toolsets": ["shop"]}})
    api.tenant("acme", agents=["support"])
    api.put("/agents/support/instructions", json={"text": "Be kind."})
    model.will(calls(read()), says("Paid."), calls(read()), says("Paid."))
    main = visit(api, at(api.ask()))
    expect(main.locator(".call")).to_contain_text("Use to look an order up.")
    page.get_by_role("link", name="Replay").click()
    expect(page.get_by_label("Agent")).to_have_value("next")
    expect(page.get_by_label("own text")).to_have_value("Be kind.")
    expect(main).not_to_contain_text("no longer available")
    rerun(page)
    expect(main).to_contain_text("No decision changed")
    assert (model.requests[-1]["model"], model.instructions) == ("medium-2608", "Be brief. Be kind.")


def test_the_headline_counts_changes_and_tells_them_from_failures(api, model, console, page):
    run = api.ask()
    for _ in range(4):
        api.say(run)
    main = console(at(run, "/replay"))
    same, other, refused = says("Done."), calls(read()), error(401)
    for replies, said in [
        ([refused] * 5, "No step could be replayed: provider_auth"),
        ([same, refused, same, same, same], "1 of 5 steps could not be replayed: provider_auth"),
        ([other, same, same, same, same], "1 of 5 steps changed"),
        (
            [same, other, refused, same, other],
            "2 of 5 steps changed, and 1 of 5 steps could not be replayed: provider_auth",
        ),
    ]:
        model.will(*replies)
        rerun(page)
        expect(main.locator("h2 .bad")).to_have_text(said)
    expect(main).to_contain_text("5 steps: 2 same, 2 called_instead, 1 error.")
    page.get_by_label("Hide the steps that passed").check()
    expect(main.locator("section h2:visible")).to_have_text(["Run 2", "Run 3", "Run 5"])
