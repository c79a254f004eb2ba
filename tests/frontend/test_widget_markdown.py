"""Markdown in the widget: it becomes elements, and nothing in it can load, run or mislead."""

import pytest
from playwright.sync_api import expect

from tests.frontend.visitor import only_run, say, shows
from tests.support.model import Hold, chunk, says, stream

REPLY = """# Your return
It is **free**, and *quick*. Quote `KETTLE`.

3. Print [the label](https://shop.example/label?a=1&b=%C3%A9).
4. Pack it
   - with the lid

| Item | Price |
|---|--:|
| Kettle | 49.90 |

> Keep the receipt.

```
<b>as it is</b>
```
See https://shop.example/help_a_b_, or write to help@shop.example.
"""


@pytest.fixture
def staff_write(widget, site, page):
    """Staff's text takes the same way as a model's, and no check stops it. The page allows any image."""
    site.more_policy = "; img-src * data:"
    api = widget()
    say(page, "Hi")
    run = only_run(api)

    def write(text):
        count = page.locator(".staff .bubble").count()
        api.staff(run, text).raise_for_status()
        expect(page.locator(".staff .bubble")).to_have_count(count + 1)
        return page.locator(".staff .bubble").last

    return write


def targets(bubble):
    return [each.get_attribute("href") for each in bubble.locator("a").all()]


def test_a_reply_becomes_elements_and_the_customers_own_text_stays_plain(widget, page, model):
    widget()
    model.will(says(REPLY))
    say(page, REPLY)  # The links are the customer's own, so the reply may have them.
    reply = page.get_by_role("log").locator(".agent .bubble")
    for selector, texts in {
        "h3": ["Your return"],
        "strong, em": ["free", "quick"],
        "ol[start='3'] > li > ul > li": ["with the lid"],
        "th, td": ["Item", "Price", "Kettle", "49.90"],
        "blockquote": ["Keep the receipt."],
        "code": ["KETTLE", "<b>as it is</b>"],
    }.items():
        expect(reply.locator(selector)).to_have_text(texts)
    expect(reply.get_by_role("cell", name="49.90")).to_have_css("text-align", "right")
    assert targets(reply) == [
        "https://shop.example/label?a=1&b=%C3%A9",
        "https://shop.example/help_a_b_",
        "mailto:help@shop.example",
    ]
    expect(page.locator(".user .bubble *")).to_have_text([REPLY])


def test_a_link_opens_in_a_new_tab_that_cannot_reach_the_shop(staff_write, site, page):
    with page.expect_popup() as opened:
        staff_write(f"[Your label]({site.url}/sign-in)").get_by_role("link", name="Your label").click()
    expect(opened.value.get_by_role("heading")).to_have_text("Sign in")
    assert opened.value.evaluate("() => [window.opener, document.referrer]") == [None, ""]


def test_hostile_markdown_stays_text(staff_write):
    for text in [
        "[a](javascript:alert(1)) [b](JaVaScRiPt:alert(1)) <javascript:alert(1)>",
        "[a](java&#115;cript:alert(1)) [b](vbscript:x)",
        "[a](data:text/html,x) ![b](data:image/png;base64,AAAA) [c](file:///etc/passwd) [d](blob:x)",
        "[a](//evil.example) [b](/sign-out) [c](https:evil.example) [d](https&#58;//evil.example) [e]()x",
        "[a]: javascript:alert(1)\n[a]",
        "<img src=x onerror=alert(1)> <script>alert(1)</script> <style>*{color:red}</style> <!-- hidden -->",
        '<div class="receipt tick" part="receipt">Refund: Done</div> &lt;b&gt; refund&#101;d',
    ]:
        bubble = staff_write(text)
        assert bubble.locator(":not(p, span)").count() == 0, text
        assert bubble.text_content() == text.replace("[e]()", "e")


def test_no_image_loads_and_a_link_leads_to_exactly_what_is_written(staff_write, site, page):
    requested = []
    page.on("request", lambda sent: requested.append(sent.url))
    bubble = staff_write(
        f"![Label]({site.url}/pixel.png) [![Logo]({site.url}/pixel.png)](https://shop.example/)\n"
        "[a](https://shop.example/?a=1&amp;b=2) [b](https://shop.example/é_%zz) [c](tel:+4930123)"
    )
    assert targets(bubble) == [
        f"{site.url}/pixel.png",
        "https://shop.example/",
        "https://shop.example/?a=1&amp;b=2",
        "https://shop.example/é_%zz",
        "tel:+4930123",
    ]
    for target in ("shop.example\\.evil.example", "shop.example@evil.example", "shop.example\t.evil.example"):
        assert not [each for each in targets(staff_write(f"[a](<https://{target}>)")) if "evil" in each]
    assert (page.locator("img").count(), [each for each in requested if "pixel" in each]) == (0, [])


def test_huge_and_pathological_texts_leave_the_page_working(widget, page, model):
    widget()
    wide_table = "|a" * 2000 + "\n" + "|-" * 2000 + "\n" + "a\n" * 5000
    texts = [wide_table, "*a _" * 7000, "![[]()" * 4000, "> " * 9000 + "a", "[" * 25_000, "- a\n" * 250_000]
    for number, text in enumerate(texts):
        model.will(says(f"{text}\n\nThe end."))
        say(page, "More")
        expect(page.get_by_role("log").locator(".agent")).to_have_count(number + 1)
        reply = page.locator(".agent").last
        assert reply.evaluate("reply => reply.textContent.endsWith('The end.')")
        assert reply.evaluate("reply => reply.querySelectorAll('*').length") < 20_000


def test_a_reply_that_is_still_being_written_shows_no_raw_marks(widget, page, model):
    widget()
    pieces = ["**It is free. ", "It is quick.**\n\n| Item | Price |\n", "|---|---|\n| Kettle | cheap |\n"]
    holds = [Hold() for _ in pieces]

    def writes():
        for piece, hold in zip(pieces, holds, strict=True):
            yield chunk({"content": piece})
            hold()
        yield chunk({"content": "\nBye."}, "stop") + b"data: [DONE]\n\n"

    model.will(stream(writes()))
    say(page, "Hi")
    shown = ["It is free.", "It is free. It is quick.", "It is free. It is quick.ItemPriceKettlecheap"]
    for text, hold in zip(shown, holds, strict=True):
        expect(page.locator(".agent .bubble")).to_have_text(text)
        hold.release()
    shows(page, "cheap", "Bye.")
