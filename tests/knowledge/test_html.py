import pytest

from ninefold.web_pages import as_markdown, read_page

ZENDESK = """<!DOCTYPE html><html lang="en-GB"><head><title>Returns &ndash; Acme</title>
<script>window.x = "<p>script</p>"</script></head><body><a class="skip" href="#main-content">Skip</a>
<header><h1>Acme Help</h1></header><main role="main"><nav><ol><li>Home</li></ol></nav>
<aside class="article-sidebar">Articles in this section</aside>
<article id="main-content"><header><h1 title="Returns">
  Returns
</h1></header><div class="article-body"><p>You have <strong>30&nbsp;days</strong>.</p></div>
<footer><div class="article-votes">Was this helpful?</div></footer>
<section class="article-comments">A stranger says 300 days.</section></article></main></body></html>"""
WORD = """<html xmlns:o="urn:schemas-microsoft-com:office:office"><head><title>Returns</title>
<!--[if gte mso 9]><xml><o:Author>Ann</o:Author></xml><![endif]--><style><!-- p {margin:0} --></style>
<body lang=EN-GB><div class=WordSection1><p class=MsoListParagraph><![if !supportLists]><span>1.<span
style='font:7.0pt'>&nbsp;&nbsp; </span></span><![endif]>You have
<b>3</b><b>0</b> days.<span style='display:none;mso-hide:all'>Or 60.</span><o:p></o:p></p>
<p class=MsoNormal><o:p>&nbsp;</o:p></p></div></body></html>"""
WORDPRESS = """<body class="cookie-notice-open"><div id="cookie-notice">We use cookies</div><div id="page">
<a class="screen-reader-text" href="#content">Skip</a><article><h1>Returns</h1><p>You have 30 days.</p>
</article><div id="comments" class="comments-area">Buy pills</div></div><footer>Acme Ltd</footer></body>"""
INTERCOM = """<body><div id="__next"><main><header><svg><title>Logo</title></svg></header>
<div class="hidden md:block"><h1>Returns</h1></div><div class="hidden">Loading</div><article>
<div class="intercom-interblocks-paragraph"><p>You have <!-- -->30<!-- --> days.</p></div></article></main>
</div><script id="__NEXT_DATA__" type="application/json">{"draft": "60 days"}</script></body>"""


@pytest.mark.parametrize("page", [ZENDESK, WORD, WORDPRESS, INTERCOM], ids=range(4))
def test_of_a_whole_page_only_the_article_is_kept(page):
    title, _, text = read_page(page)
    assert title == "Returns"
    assert " ".join(text.split()) == ("1." if page is WORD else "# Returns") + " You have 30 days."


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<body><form><p>One</p></form><aside>Two</aside></body>", "One\n\nTwo"),
        ("<article>One</article><article>Two</article>", "One\n\nTwo"),
        ("<main></main><div>One</div>", "One"),
        ("<details><summary>When?</summary>Now</details>", "When?\n\nNow"),
        ('<button aria-controls="a">When?</button><div id="a" hidden>Now</div>', "When?\n\nNow"),
        ('<h3>When?</h3><div class="faq-answer" style="display: none">Now</div>', "### When?\n\nNow"),
        ('<p id="a" hidden>No<p>One<i style="font-size:0">No</i><template>No</template>', "One"),
        ("<?xml version='1.0'?><![odd]>One<!-- No -->", "One"),
        ("<ol start=3><li>One<li>Two</ol>", "3. One\n4. Two"),
        ("<p>One" * 500, "\n\n".join(["One"] * 500)),
        ("Q&A: 5 < 6 &euro;5<sup>1</sup> AT&T", "Q&A: 5 < 6 €5<sup>1</sup> AT&T"),
        ('<a href="/a b" title="No">One</a> <a href="javascript:go()">Two</a>', "[One](/a%20b) Two"),
        ("<table><tr><td><h1>One</h1><p>Two<tr><td>Three</table>", "# One\n\nTwo\n\nThree"),
        (
            "<table><tr><th>To<th>Post<th>Van<tr><td rowspan=2>A|B<td colspan=2>Free<tr><td>5<td>9</table>",
            "| To | Post | Van |\n| --- | --- | --- |\n| A\\|B | Free | Free |\n| A\\|B | 5 | 9 |",
        ),
    ],
    ids=lambda each: each[:30],
)
def test_what_a_reader_sees_is_kept_and_nothing_else(html, markdown):
    assert as_markdown(html) == markdown


@pytest.mark.parametrize(
    "html",
    [
        "<div>" * 200_000,
        "<a " * 300_000,
        "<!--" * 250_000 + "<script>",
        "<ol>" + "<li>x" * 200_000,
        "<table>" + "<tr><td colspan=99 rowspan=99>x" * 30_000,
        "<blockquote>" * 140 + "<pre>" + "x\n" * 490_000,
    ],
    ids=lambda each: each[:12],
)
def test_a_page_that_would_take_minutes_is_refused(html):
    with pytest.raises(ValueError, match=r"too deeply|does not end"):
        as_markdown(html)
