"""Turns a page, or a fragment of one, into Markdown. What a reader would not see is left out."""

import warnings

from bs4 import BeautifulSoup, UnusualUsageWarning
from markdownify import MarkdownConverter

_UNSEEN = (
    "head, title, script, style, noscript, template, svg, iframe, nav, [role=navigation], [role=banner],"
    " [role=contentinfo], [id*=cookie-banner i], [class*=cookie-banner i], img[src^='data:']"
)
_AROUND_THE_TEXT = "body > header:not(:has(h1)), body > footer, body > aside"
# A folded answer is hidden too, and is the very text that is wanted. It has an id, for the button to name.
_HIDDEN = ":is([hidden], [style*='display:none' i], [style*='display: none' i]):not([id], [role])"

warnings.filterwarnings("ignore", category=UnusualUsageWarning, module=__name__)


def as_markdown(html: str) -> str:
    """Raises ValueError if it is nested too deeply."""
    page = BeautifulSoup(html, "html.parser")
    try:
        for element in page.select(f"{_UNSEEN}, {_AROUND_THE_TEXT}, {_HIDDEN}"):
            element.extract()
        converter = MarkdownConverter(
            heading_style="atx", bullets="-", escape_underscores=False, table_infer_header=True
        )
        return str(converter.convert_soup(page.select_one("main, [role=main]") or page)).strip()
    except RecursionError:
        raise ValueError("its elements are nested too deeply") from None
