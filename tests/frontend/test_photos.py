"""Attachments in Chromium: from the widget to the model, and on to staff in the console."""

from playwright.sync_api import expect

from tests.frontend.visitor import only_run, say, shows
from tests.support.files import PDF, data_url, document, photo, text
from tests.support.model import user

BOTH = {"attachments": ["image", "document"]}
KETTLE = {"name": "kettle.png", "mimeType": "image/png", "buffer": photo(3_000_000)}
RECEIPT = {"name": "<b>receipt.html", "mimeType": "application/pdf", "buffer": PDF}


def attach(page, *files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach a file").click()
    chooser.value.set_files(list(files))


def test_a_photo_goes_from_the_widget_to_the_model_and_to_staff(widget, site, page, model):
    site.more_policy = "; img-src blob:"
    api = widget(agent=BOTH)
    attach(page, KETTLE, RECEIPT)
    say(page, "It came broken")
    shows(page, "It came broken", "Done.")
    sent = {"type": "image_url", "image_url": data_url(KETTLE["buffer"])}
    assert model.sent == [user([text("It came broken"), sent, document(RECEIPT["name"])])]
    api.staff(run := only_run(api))
    attach(page, KETTLE)
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("img", name="Photo")).to_have_count(2)
    page.reload()
    expect(page.get_by_role("img", name="Photo")).to_have_count(2)

    page.goto(f"{api.url}/console/#/conversations/{run['conversation_id']}")
    page.get_by_label("Tenant key").fill(api.with_new_key(role="viewer").key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="Photo")).to_have_count(2)
    assert page.get_by_role("img", name="Photo").first.evaluate("photo => photo.naturalWidth") == 1000
    with page.expect_download() as download:
        page.get_by_role("button", name=RECEIPT["name"]).click()
    assert (download.value.suggested_filename[-4:], download.value.path().read_bytes()) == (".pdf", PDF)


def test_the_widget_says_why_a_file_cannot_be_sent_and_loses_no_message(widget, page, model):
    widget(agent={"attachments": ["image"]})
    for files, told in [
        ([RECEIPT], "This kind of file"),
        ([KETTLE] * 4, "10 MB"),
        ([KETTLE | {"name": "small.png", "buffer": photo()}] * 2, "four files"),
    ]:
        attach(page, *files)
        expect(page.get_by_role("alert")).to_contain_text(told)
    for _ in range(4):
        page.get_by_role("button", name="Remove").first.click()

    attach(page, KETTLE | {"buffer": b"Not a picture"})
    say(page, "Look")
    expect(page.get_by_role("alert")).to_contain_text("This kind of file")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("attach its files again")
    page.get_by_role("button", name="Edit").click()
    attach(page, KETTLE)
    page.get_by_role("button", name="Send").click()
    shows(page, "Photo", "Look", "Done.")  # This page's policy allows no image, so its name stands in.
    assert len(model.requests) == 1


def test_an_agent_without_attachments_offers_none(widget, page):
    with page.expect_response(lambda response: "/attachment-limits" in response.url):
        widget()
    say(page, "Hello")
    shows(page, "Done.")
    expect(page.get_by_role("button", name="Attach a file")).to_have_count(0)
