import re

from playwright.sync_api import expect

from tests.support.client import ASYNC, at
from tests.support.crashes import crash_before_the_next_result, let_leases_expire
from tests.support.model import Hold, calls, says, user
from tests.support.shop import Shop, read, refunding


def test_a_write_cut_off_by_a_crash_may_have_run(serve, model, visit, monkeypatch, clock):
    api = serve(Shop().tools)
    crash_before_the_next_result(monkeypatch)
    model.will(refunding("A1"), refunding("A2"))
    run = api.start(headers=ASYNC).json()
    let_leases_expire(api, clock)
    cut_off, blocked = map(visit(api, at(api.settled(run))).locator(".call").nth, (0, 1))
    expect(cut_off).to_contain_text("it may have run")
    expect(cut_off).not_to_contain_text("not run")
    expect(blocked).to_contain_text("refused, not run")


def test_cancel_stops_only_the_run_that_was_shown(api, model, console, page):
    model.will(first := Hold(), second := Hold())
    run = api.start(headers=ASYNC).json()
    main = console(at(run))
    first.release()
    api.settled(run), api.say(run, "Later", headers=ASYNC), second.reached()
    page.get_by_role("button", name="Cancel the run").click()
    expect(main).to_contain_text("Run 1 has ended, and a later one has begun. Nothing was cancelled.")
    expect(main.locator("h2")).to_contain_text(["Run 1completed", "Run 2running"])
    assert api.read(at(run))["status"] == "running"
    page.get_by_role("button", name="Cancel the run").click()
    expect(main).to_contain_text("Run 2 is cancelled.")
    assert api.read(at(run))["status"] == "cancelled"


def test_an_imported_call_is_beside_its_result(api, console):
    def result(call_id, text):
        return {"role": "tool", "tool_call_id": call_id, "content": [{"type": "text", "text": text}]}

    history = [
        user("Hi"),
        calls(read("A1", id="a"), read("A2", id="b")),
        result("b", "two"),
        result("a", "one"),
    ]
    main = console(at(api.ask(messages=[*history, calls(read("A3", id="a")), result("a", "three")])))
    pairs = [re.compile(pair) for pair in ("A1.*Resultone$", "A2.*Resulttwo$", "A3.*Resultthree$")]
    expect(main.locator(".call .pair")).to_have_text(pairs)
    expect(main.locator(".call").get_by_text("Today's description")).to_have_count(3)
    expect(main).not_to_contain_text("Imported tool message")


def test_one_request_gives_times_people_feedback_cost_and_the_variant(serve, model, visit, page, editable):
    prices = {"prices": {"small-2603": {"input": 1, "cached": 1, "output": 2}}}
    canary = editable | {"canary": {"agent": "next", "share": 1}}
    api = serve(agent=canary, agents={"next": editable}, provider=prices)
    api.put("/agents/support/instructions", json={"text": "Be kind."})
    model.will(refunding(), says("Refunded."))
    dana, run = api.with_new_key(name="Dana", role="staff"), api.ask(user="alice")
    dana.decide(run)
    api.as_user("alice").post(at(run, "/feedback"), json={"good": False, "comment": "Too slow"})
    dana.post(at(run, "/handoff"), json={"reason": "She phoned."})
    dana.staff(run, "Sorry!"), dana.post(at(run, "/release")), api.say(run)
    paths = []
    page.on(
        "request",
        lambda sent: run["conversation_id"] in sent.url.partition("#")[0] and paths.append(sent.url),
    )

    main = visit(api, at(run))

    in_order = ["cost 0.00024", "served by the canary next", "instructions version 1", "Refund A1"]
    in_order += ["The tool asks for approval.", "Approved · Dana", "bad feedback Too slow", "She phoned."]
    in_order += ["Dana", "Sorry!", "Staff gave the conversation back.", "Run 2"]
    expect(main).to_contain_text(re.compile(".*".join(map(re.escape, in_order)), re.DOTALL))
    assert paths == [api.url + at(run, "/timeline")]
    stored = api.read(at(run))["messages"]
    for message in stored:
        card = main.locator("article", has_text=message["content"])
        expect(card.locator("time")).to_have_attribute("datetime", message["created_at"])
    expect(main.locator("h2 time").first).to_have_attribute("datetime", api.detail(run)["started_at"])
    assert len(stored) == 5


def test_the_timeline_and_the_chat_link_to_each_other(api, console, page):
    run = api.ask("Is it paid?")
    console(at(run)).get_by_role("link", name="Open in the chat").click()
    expect(page.get_by_role("log")).to_contain_text("Is it paid?")
    page.get_by_role("link", name="Timeline").click()
    expect(page).to_have_url(f"{api.url}/console/#{at(run)}")


def test_a_decision_on_the_timeline_says_who_was_first(api, model, shop, console, page):
    model.will(refunding())
    run = api.ask()
    main = console(at(run))
    api.with_new_key(name="Dana").decide(run, approve=False)
    page.get_by_role("button", name="Approve").click()
    expect(main.locator(".notice")).to_contain_text("Already refused by Dana. Your click changed nothing.")
    expect(main.locator("h2")).to_contain_text("completed")
    assert shop.refunds == []


def test_a_summary_and_one_that_failed_are_shown_before_their_runs_steps(serve, model, visit):
    api = serve(agent={"context_tokens": 50})
    model.will(says("One."), says("<b>They said hello.</b>"), says("Two."), says(""), says("Three."))
    api.say(run := api.ask()), api.say(run)
    _, summarised, trimmed = map(visit(api, at(run)).locator("section.run").nth, range(3))
    expect(summarised.locator("h3")).to_contain_text(["Summary of 2 earlier messages", "Step 1"])
    expect(summarised).to_contain_text("<b>They said hello.</b>")
    expect(trimmed).to_contain_text("Summary failedempty_reply")
