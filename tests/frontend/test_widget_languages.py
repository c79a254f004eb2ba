"""The widget in its customer's language, and the disclosure."""

import re

import pytest
from playwright.sync_api import expect

from ninefold.texts import CATALOGUES
from tests.frontend.visitor import field, only_run, say, shows
from tests.support.model import error, says
from tests.support.shop import Shop, refunding

IS_AI = "Sie sprechen mit einem KI-Assistenten."
# Records every text that the widget ever holds, with those that only a screen reader or a pointer gets.
WATCH = """
window.seen = new Set();
const names = ["aria-label", "aria-description", "title", "placeholder"];
const attach = Element.prototype.attachShadow;
Element.prototype.attachShadow = function (options) {
  const root = attach.call(this, options);
  const note = () => {
    if (!root.querySelector("[part=greeting]:not([hidden]), .message")) return;
    for (const each of root.querySelectorAll("*")) {
      for (const node of each.childNodes) if (node.nodeType === Node.TEXT_NODE) seen.add(node.data);
      for (const name of names) seen.add(each.getAttribute(name));
    }
  };
  new MutationObserver(note).observe(root, { subtree: true, childList: true, attributes: true });
  return root;
};
"""


def words_in(*texts):
    return set(re.findall(r"[^\W\d_]{2,}", " ".join(filter(None, texts)).lower()))


def open_as(site, page, api, locale=None):
    site.api, site.locale = api, locale
    page.goto(site.url)


@pytest.fixture
def start(serve, site):
    return lambda *tools, **config: serve(*tools, settings={"cors_origins": [site.url]}, **config)


def test_a_german_token_reads_only_german_through_a_consent_a_receipt_and_an_error(start, site, page, model):
    summary = {"en": "Refund {cents:minor}", "de": "{cents:minor} erstatten"}
    api = start(Shop(approval="user", summary=summary, currency="EUR").tools, agent={"handoff": True})
    page.add_init_script(WATCH)
    open_as(site, page, api, "de")
    expect(page.locator("[part=disclosure]")).to_have_text(IS_AI)
    model.will(refunding(), says("Gern."), error(400))
    for text in ("Bitte", "Danke"):
        page.get_by_label("Nachricht", exact=True).fill(text)
        page.keyboard.press("Enter")
        if text == "Bitte":
            page.get_by_role("button", name="Ja").click()
            expect(page.get_by_role("button", name="Nicht hilfreich")).to_be_visible()
    seen = []
    for _ in range(2):
        shows(page, "1,00", "erstatten", "Erledigt", "Beleg · Bestätigt.", "Gern.", "schiefgegangen")
        expect(page.locator("[part=disclosure]")).to_have_text(IS_AI)
        expect(page.locator("[part=frame]")).to_have_attribute("lang", "de")
        page.get_by_role("button", name="Gespräche").click()
        expect(page.locator("nav .state")).to_have_text(re.compile(r"^\d\d\.\d\d\.\d{4}, \d\d:\d\d$"))
        seen += page.evaluate("[...seen]")
        page.reload()
    german = words_in(*CATALOGUES["de"]["widget"].values(), IS_AI, "Bitte Danke Gern erstatten")
    assert words_in(*seen) - german == set()
    assert "Sollen wir das ausführen?" in seen


def test_the_tenants_language_and_the_agents_wording_come_before_any_conversation(start, site, page):
    api = start(agent={"disclosure": {"en": "I am a bot.", "fr": "Je suis <b>un robot</b>."}})
    api.admin.patch("/tenants/acme", json={"locale": "fr-CA"}).raise_for_status()
    site.attributes = """lang="de" words='{"title": "Boutique", "disclosure": ""}'"""
    open_as(site, page, api)
    expect(page.locator("[part=disclosure]")).to_have_text("Je suis <b>un robot</b>.")
    expect(page.get_by_role("button", name="Envoyer")).to_be_visible()
    expect(page.get_by_role("heading")).to_have_text("Boutique")
    expect(page.locator("[part=frame]")).to_have_attribute("lang", "fr-CA")


@pytest.mark.parametrize(
    ("locale", "attributes", "lang"),
    [("it", "", "en"), (None, 'lang="de"', "en"), (None, """lang="nl" words='{"yes": "Ja"}'""", "nl")],
)
def test_lang_names_the_language_of_the_words(start, site, page, locale, attributes, lang):
    site.attributes = attributes
    open_as(site, page, start(), locale)
    expect(page.locator("[part=disclosure]")).to_have_text("You are talking to an AI assistant.")
    expect(page.get_by_role("button", name="Send", exact=True)).to_be_visible()
    expect(page.locator("[part=frame]")).to_have_attribute("lang", lang)


def test_an_older_conversation_has_the_disclosure_even_if_the_service_does_not_give_it(start, site, page):
    (api := start()).ask(user="alice")
    page.route("**/language?*", lambda route: route.abort())
    open_as(site, page, api)
    shows(page, "Done.")
    assert page.locator("[part=disclosure]").text_content() == "You are talking to an AI assistant."


def test_the_disclosure_stays_in_view_until_staff_have_the_conversation(widget, page, model):
    api = widget()
    model.will(says("Well.\n\n" * 40))
    say(page, "Hello")
    expect(page.get_by_role("button", name="Unhelpful")).to_be_in_viewport()
    expect(page.locator("[part=disclosure]")).to_be_in_viewport(ratio=0.9)
    api.staff(only_run(api))
    shows(page, "Staff here.")
    expect(page.locator("[part=disclosure]")).not_to_be_in_viewport()


def test_a_new_token_changes_the_language_and_keeps_the_draft(widget, site, page):
    widget()
    field(page).fill("Hola")
    site.locale = "es"
    page.locator("ninefold-chat").evaluate("element => element.refreshUser()")
    expect(page.locator("[part=disclosure]")).to_contain_text("Está hablando")
    expect(page.get_by_label("Mensaje", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    shows(page, "UstedHola", "Done.")


def test_the_consoles_chat_shows_the_disclosure(console, page):
    console(agent={"disclosure": "I am a bot."})
    say(page, "Hello")
    for _ in range(2):
        expect(page.get_by_text("I am a bot.")).to_be_visible()
        page.reload()
