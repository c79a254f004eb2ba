"""The browser client in Chromium. A test that takes `chat` runs on the widget and on the console's chat."""

import re

import pytest
from playwright.sync_api import expect

from tests.frontend.visitor import YES, only_run, say, shows, until
from tests.support.client import at, eventually
from tests.support.model import Hold, calls, chunk, echoes, error, says, stream
from tests.support.shop import Shop, read, refunding

HTML = "<img id=injected src=x onerror=alert(1)></script>" + "w" * 120


def is_post(route):
    return route.request.method == "POST" or route.fallback()


def test_the_answer_appears_when_staff_approve_elsewhere_and_a_message_sent_meanwhile_is_answered(
    chat, page, model
):
    api = chat(Shop(approval="staff").tools)
    model.will(refunding(), says("You are welcome."), says("Refunded."))
    say(page, "Refund it")
    shows(page, "Refund it", "staff")
    say(page, "Thank you")
    run = only_run(api)
    eventually(lambda: "agent: You are welcome." in api.spoken(run))
    page.reload()
    expect(page.get_by_text("Thank you")).to_have_count(1)
    api.decide({"approvals": api.read("/approvals")["items"]}, messages_read=True)
    shows(page, "Thank you", "You are welcome.", "Refunded.")
    expect(page.get_by_text("Thank you")).to_have_count(1)


def test_after_a_reload_it_is_the_same_conversation_and_nothing_is_paid_again(chat, page, model, shop):
    api = chat()
    model.will(refunding(), says("Refunded."), refunding(), says("That is done already."))
    say(page, "Refund it")
    shows(page, "Refunded.")
    page.reload()
    say(page, "Once more")
    shows(page, "Refund it", "Refunded.", "Once more", "That is done already.")
    assert (len(api.read(at(only_run(api)))["runs"]), shop.refunds) == (2, ["A1"])


@pytest.mark.parametrize("then", ["sends again", "reloads"])
def test_a_send_whose_answer_is_lost_makes_one_run(chat, page, model, shop, then):
    api, sent = chat(), []
    model.will(refunding(), says("Refunded."), refunding())

    def lose_the_answer(route):
        if is_post(route):
            sent.append(route.fetch().status)
            route.abort()

    page.route("**/conversations", lose_the_answer)
    say(page, "Refund it")
    expect(page.get_by_text("Trying again")).to_be_visible()
    say(page, "Refund it") if then == "sends again" else page.reload()
    page.unroute_all(behavior="ignoreErrors")
    shows(page, "Refunded.")
    say(page, "Bye")  # Messages go in order, so no copy is left behind this one.
    until(page, lambda: "user: Bye" in api.spoken(only_run(api)))
    expect(page.get_by_text("Refund it", exact=True)).to_have_count(1)
    assert (sent[0], api.spoken(only_run(api)).count("user: Refund it"), shop.refunds) == (200, 1, ["A1"])


def send_while_reloading(page, text, before_the_new_page=lambda: None, *, draws=False):
    """The old page learns that its first message is stored after the reload began."""
    posts = []

    def hold_the_first_post(route):
        route.fallback() if posts else is_post(route) and posts.append(route)

    def answer_the_old_page_first(route):
        with page.expect_request("**/events*"):
            posts[0].fallback()
        before_the_new_page()
        route.fallback()

    page.route("**/conversations", hold_the_first_post)
    say(page, text)
    until(page, lambda: posts)
    if not draws:
        page.evaluate("() => { window.setTimeout = () => 0; }")
    page.route(page.url.partition("#")[0], answer_the_old_page_first, times=1)
    page.reload()


def test_a_first_message_that_is_stored_while_the_page_reloads_keeps_its_conversation(chat, page):
    api = chat()
    say(page, "First")
    shows(page, "Done.")
    page.get_by_text(re.compile("^New (chat|conversation)$")).click()
    expect(page.get_by_text(re.compile("How can we help|The tools are real"))).to_be_visible()
    send_while_reloading(page, "Second")
    shows(page, "Second", "Done.")
    assert len(api.read("/conversations")["items"]) == 2


def test_a_chat_keeps_its_conversation_if_its_address_changes_while_the_page_reloads(console, page):
    api = console()

    def the_old_page_changes_its_address():
        until(page, lambda: "?id=" in page.url)

    send_while_reloading(page, "First", the_old_page_changes_its_address, draws=True)
    shows(page, "First", "Done.")
    assert page.url.endswith(f"?id={only_run(api)['conversation_id']}")

    # A new visit begins a new chat, even if it is reloaded before its scripts have run.
    page.goto("about:blank")
    page.route("**/main.js", lambda route: route.abort(), times=1)
    page.goto(f"{api.url}/console/#/chat")
    page.reload()
    shows(page, "The tools are real")
    assert page.evaluate("() => location.hash") == "#/chat"


def test_a_first_message_that_is_sent_after_a_reload_shows_its_own_agent_and_user(console, page):
    console(agents={"sales": {}})
    expect(page.get_by_label("Agent")).to_have_value("sales")
    page.get_by_label("Agent").select_option("support")
    page.route("**/conversations", lambda route: route.abort())
    say(page, "Hi")
    expect(page.get_by_text("Trying again")).to_be_visible()
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
    shows(page, "Hi", "Done.")
    expect(page.get_by_label("Agent")).to_have_value("support")
    expect(page.get_by_label("As user")).to_have_value("alice")


def test_a_new_chat_can_be_begun_if_that_conversation_is_erased_meanwhile(console, page):
    api = console()
    page.route("**/events*", lambda route: route.abort())  # The old page must not hear of the erasure.
    send_while_reloading(page, "First", lambda: api.delete(at(only_run(api))).raise_for_status())
    expect(page.get_by_text("No such conversation")).to_be_visible()
    page.get_by_role("link", name="Chat", exact=True).click()
    shows(page, "The tools are real")


def test_a_reload_rejoins_a_run_and_still_shows_its_failure(chat, page, model, request):
    chat()
    is_console = "console" in request.node.name
    model.will(calls(read()), hold := Hold(error(400)))
    say(page, "Look it up")
    shows(page, "Look it up")
    hold.reached()
    page.reload()
    shows(page, "Look it up")
    hold.release()
    failure = ("read_order", "provider_rejected") if is_console else ("something went wrong",)
    shows(page, *failure)
    page.reload()
    shows(page, *failure)
    if not is_console:
        expect(page.get_by_role("log")).not_to_contain_text("provider")
        page.get_by_role("button", name="Try again").click()
        shows(page, "Done.")


@pytest.mark.parametrize("outage", ["short", "long", "only the answer"])
def test_the_network_drops_as_the_customer_presses_yes(chat, page, model, outage):
    shop, tries = Shop(approval="user"), []
    chat(shop.tools)
    model.will(refunding(), says("Refunded."))

    def drop(route):
        if is_post(route):
            tries.append(outage == "only the answer" and route.fetch())
            route.abort() if outage == "long" or len(tries) == 1 else route.fallback()

    page.route("**/approvals/*", drop)
    say(page, "Refund it")
    page.get_by_role("button", name=YES).click()
    if outage == "long":
        expect(page.get_by_role("alert").filter(has_text=re.compile("reach"))).to_be_visible()
        page.unroute_all()
        page.get_by_role("button", name=YES).click()
    shows(page, "Refunded.")
    expect(page.get_by_role("button", name=YES)).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")
    assert shop.refunds == ["A1"]


def test_a_message_that_cannot_be_taken_just_then_is_kept_and_delivered(chat, page):
    api = chat()
    api.server.service.live.draining = True
    say(page, "Anybody there?")
    expect(page.get_by_text("Trying again")).to_be_visible()
    api.server.service.live.draining = False
    shows(page, "Anybody there?", "Done.")
    assert api.spoken(only_run(api)) == ["user: Anybody there?", "agent: Done."]


def test_messages_typed_quickly_are_each_answered_in_one_conversation(chat, page, model):
    api, model.otherwise = chat(), echoes
    model.will(hold := Hold(echoes))
    for text in ("one", "two", "three"):
        say(page, text)
    until(page, lambda: api.metric("agent_waiting_messages_total") == 2)
    hold.release()
    shows(page, "one", "two", "three", "Re one", "Re two + three")


def test_text_shows_as_it_arrives_and_text_that_is_taken_back_goes(chat, page, model):
    chat()
    first, second = Hold(), Hold()

    def breaks_off():
        yield chunk({"content": "A false start.\n\n"})
        first()

    def goes_on():
        yield chunk({"content": "Half.\n\n"})
        second()
        yield chunk({"content": "And whole."}, "stop") + b"data: [DONE]\n\n"

    model.will(stream(breaks_off()), stream(goes_on()))
    say(page, "Hi")
    expect(page.get_by_text("A false start.", exact=True)).to_be_visible()
    first.release()
    expect(page.get_by_text("Half.", exact=True)).to_be_visible()
    second.release()
    shows(page, "Half.", "And whole.")
    expect(page.get_by_text(re.compile("Half|false start"))).to_have_count(1)


def test_html_from_a_user_a_model_and_staff_stays_text_and_fits_a_phone(chat, page, model):
    page.set_viewport_size({"width": 320, "height": 640})
    api = chat(Shop(approval="user", summary="Refund {order_id}").tools)
    model.will(refunding(HTML[:49]), says(f"model {HTML}"))
    say(page, f"user {HTML}")
    shows(page, HTML[:49], HTML[:49])
    page.get_by_role("button", name=YES).click()
    shows(page, f"model {HTML}")
    api.staff(only_run(api), f"person {HTML}")
    shows(page, f"user {HTML}", f"model {HTML}", f"Staffperson {HTML}")
    assert page.locator("#injected").count() == 0
    assert page.get_by_role("log").evaluate("log => log.scrollWidth") <= 320
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 320
