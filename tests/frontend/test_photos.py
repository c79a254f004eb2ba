"""Attachments in Chromium: from the widget to the model, and on to staff in the console."""

import base64
import io

from PIL import ExifTags, Image
from playwright.sync_api import expect

from tests.frontend.visitor import attach, field, only_run, say, shows, until
from tests.support.files import PDF, data_url, document, photo, text
from tests.support.judge import attachments_in
from tests.support.model import error, says, user

BOTH = {"attachments": ["image", "document"]}
KETTLE = {"name": "kettle.png", "mimeType": "image/png", "buffer": photo(480_000)}
RECEIPT = {"name": "<b>receipt.html", "mimeType": "application/pdf", "buffer": PDF}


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
    assert page.get_by_role("img", name="Photo").first.evaluate("photo => photo.naturalWidth") == 400
    with page.expect_download() as download:
        page.get_by_role("button", name=RECEIPT["name"]).click()
    assert (download.value.suggested_filename[-4:], download.value.path().read_bytes()) == (".pdf", PDF)


def test_the_widget_says_why_a_file_cannot_be_sent_and_loses_no_message(widget, page, model):
    widget(agent=BOTH)
    for files, told in [
        ([KETTLE | {"buffer": b"Not a picture"}], "This kind of file"),
        ([RECEIPT | {"buffer": PDF + bytes(3_000_000)}] * 4, "10 MB"),
        ([KETTLE | {"name": "small.png", "buffer": photo()}] * 2, "four files"),
    ]:
        attach(page, *files)
        expect(page.get_by_role("alert")).to_contain_text(told)
    for _ in range(4):
        page.get_by_role("button", name="Remove").first.click()

    page.route("**/conversations", lambda route: route.abort())
    attach(page, KETTLE)
    say(page, "Look")
    expect(page.get_by_text("Not sent yet")).to_be_visible()
    page.reload()
    page.unroute_all(behavior="ignoreErrors")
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


def limit_upload(page, bytes_per_second):
    chromium = page.context.new_cdp_session(page)
    chromium.send("Network.enable")
    speeds = {"downloadThroughput": -1, "uploadThroughput": bytes_per_second}
    chromium.send("Network.emulateNetworkConditions", {"offline": False, "latency": 0} | speeds)


def test_a_large_photo_is_made_small_and_upright_and_arrives_over_a_slow_line(widget, page, model):
    widget(agent=BOTH)
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.effect_noise((4000, 3000), 30).convert("RGB").save(file, "JPEG", quality=92, exif=exif)
    assert file.tell() > 5_000_000
    limit_upload(page, 125_000)
    attach(page, *[{"name": "IMG_1.jpg", "mimeType": "image/jpeg", "buffer": file.getvalue()}] * 2)
    say(page, "Look")
    progress = page.get_by_role("progressbar", name="Uploading")
    until(page, lambda: 0 < progress.evaluate("bar => bar.value") < 1)
    shows(page, "Look", "Done.")
    sent = [
        base64.b64decode(each["image_url"].partition(",")[2]) for each in attachments_in(model.requests[0])
    ]
    width, height = Image.open(io.BytesIO(sent[0])).size
    assert (len(sent), len(sent[0]) <= 600_000, 700 < width < height) == (2, True, True)


def test_a_cancelled_upload_goes_back_to_the_form_and_holds_nothing_up(widget, page):
    api = widget(agent=BOTH)
    limit_upload(page, 10_000)
    attach(page, KETTLE)
    say(page, "Wrong photo")
    until(page, lambda: page.get_by_role("progressbar").evaluate("bar => bar.value") > 0)
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Cancel").click()
    expect(field(page)).to_have_value("Wrong photo")
    page.get_by_role("button", name="Remove kettle.png").click()
    say(page, "Only words")
    shows(page, "Only words", "Done.")
    assert api.spoken(only_run(api)) == ["user: Only words", "agent: Done."]


def test_files_that_arrive_too_slowly_are_not_sent_over_and_over(widget, page):
    widget(agent=BOTH, settings={"body_seconds": 1})
    limit_upload(page, 300_000)
    attach(page, KETTLE)
    say(page, "Look")
    expect(page.get_by_role("alert")).to_contain_text("too slow")
    page.get_by_role("button", name="Discard").click()
    expect(page.locator(".message")).to_have_count(0)


def test_files_are_taken_by_their_bytes_and_each_bad_one_is_named(widget, page, model):
    widget(agent=BOTH)
    unnamed = {"mimeType": "application/octet-stream"}
    bad = [KETTLE | {"name": "notes.png", "buffer": b"Notes"}, RECEIPT | {"name": "empty.pdf", "buffer": b""}]
    attach(page, RECEIPT | unnamed | {"name": "scan"}, *bad, KETTLE | unnamed | {"name": "kettle"})
    expect(page.get_by_role("alert").get_by_role("paragraph")).to_have_text(
        ["notes.png: This kind of file cannot be sent.", "empty.pdf: This file is empty, or cannot be read."]
    )
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    say(page, "Both")
    shows(page, "Done.")
    picture = {"type": "image_url", "image_url": data_url(KETTLE["buffer"])}
    assert attachments_in(model.requests[0]) == [document("scan"), picture]


def test_a_photo_that_the_provider_refuses_can_be_left_out(widget, page, model):
    widget(agent=BOTH)
    model.otherwise = lambda request: error(400) if attachments_in(request) else says("Tell me more.")
    attach(page, KETTLE)
    say(page, "It leaks")
    shows(page, "It leaks", "could not read your file")
    page.get_by_role("button", name="Send without the file").click()
    shows(page, "could not read your file", "It leaks", "Tell me more.")
