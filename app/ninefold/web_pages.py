"""Turns a page, or a fragment of one, into Markdown. What a reader would not see is left out."""

import re
from typing import Any, NamedTuple

from bs4 import BeautifulSoup, Tag
from bs4.element import AttributeDict
from markdownify import STRIP_ONE, MarkdownConverter

from ninefold.domain.jsontext import without_half_characters

# These bound the time that any page can take.
_MOST_ELEMENTS, _DEEPEST, _MOST_WORK, _LONGEST_NUMBERED_LIST = 40_000, 150, 100_000_000, 400

_UNSEEN = re.compile("title|script|style|noscript|noframes|template|xml|svg|iframe|video|audio|dialog|nav")
_HIDING_STYLE = re.compile(r"(?<![\w-])(display: ?none|visibility: ?hidden|mso-hide: ?all)")
_VANISHING_STYLE = re.compile(r"(?<![\w-])(font-size|opacity): ?0[a-z]* ?(;|!|$)")
_HIDING_CLASSES = {"hidden", "d-none", "sr-only", "screen-reader-text", "visually-hidden"}
_ON_WIDE_SCREENS = re.compile(r"\b(sm|md|lg|xl)[:-](block|flex|grid|inline|table)")
_FOLDED = re.compile("accordion|answer|collaps|faq|toggle|tab-?pane|until-found")
_AROUND_THE_TEXT = re.compile(
    r"cookie-(banner|consent|notice)"
    r"|(?<!\S)(comments-area|article-(comments|votes|relatives|sidebar))(?!\S)"  # WordPress's and Zendesk's.
)
_PLAIN_BLOCKS = re.compile(
    "address|aside|button|center|details|fieldset|figure|footer|form|header|legend|main|option|summary"
)


class WebPage(NamedTuple):
    title: str
    language: str
    markdown: str


def as_markdown(html: str) -> str:
    return read_page(html).markdown


def read_page(html: str) -> WebPage:
    """Raises ValueError if it is cut off, too large or too deep."""
    page = _parsed(html)
    language = _attribute(page.html, "lang") if page.html else ""
    title = next((each.text for each in page.find_all("title") if not each.find_parent("svg")), "")
    _leave_out_the_unseen(page)
    main = [each for each in page.find_all(True) if "main" in (each.name, each.get("role"))]
    content = main[0] if len(main) == 1 and main[0].text.strip() else page
    for each in content.find_all(True):
        _simplify(each)
    markdown = _Converter().convert_soup(content).replace("\xa0", " ").strip()
    heading = content.h1.text.strip() if content.h1 else ""
    return WebPage(heading or title.strip(), language, markdown)


def _parsed(html: str) -> BeautifulSoup:
    too_large = ValueError(f"it has over {_MOST_ELEMENTS:,} elements, or they are nested too deeply")
    if len(re.findall("<[a-zA-Z]", html)) > _MOST_ELEMENTS:
        raise too_large
    if html.rfind("<!--") > html.rfind("-->"):
        raise ValueError("it has a comment that does not end")
    page = BeautifulSoup(f"<!doctype html>{without_half_characters(html)}", "lxml", huge_tree=True)
    depths, cells = {id(page): 0}, 0
    for each in page.find_all(True):
        depths[id(each)] = depths[id(each.parent)] + 1
        cells += _span(each, "colspan") * _span(each, "rowspan")
    if cells > _MOST_ELEMENTS or max(depths.values()) > _DEEPEST:
        raise too_large
    return page


def _attribute(element: Tag, *names: str) -> str:
    return " ".join(each for name in names for each in element.get_attribute_list(name))


def _span(cell: Tag, name: str) -> int:
    return int(given) if re.fullmatch(r"[1-9]\d?", given := str(cell.get(name))) else 1


def _leave_out_the_unseen(page: BeautifulSoup) -> None:
    """A folded answer is hidden too, and is the very text that is wanted. Its name or a button tells it."""
    elements = page.find_all(True)
    targets = (
        _attribute(each, "aria-controls", "data-target", "data-bs-target", "href") for each in elements
    )
    unfolded = set(" ".join(targets).replace("#", " ").split())
    with_the_title = {id(each) for heading in page("h1", limit=10) for each in heading.parents}
    for each in elements:
        names = _attribute(each, "class", "id", "role", "hidden").lower()
        is_hidden = _is_hidden(each) and not (_FOLDED.search(names) or each.get("id") in unfolded)
        is_around = (
            _AROUND_THE_TEXT.search(names)
            or each.get("role") in ("navigation", "banner", "contentinfo")
            or (each.name in ("header", "footer") and each.parent and each.parent.name == "body")
        )
        is_unseen = (
            _UNSEEN.fullmatch(each.name) or is_hidden or (is_around and id(each) not in with_the_title)
        )
        if is_unseen and each.name not in ("html", "body"):
            each.clear()
            each.name, each.attrs = "span", AttributeDict()


def _is_hidden(element: Tag) -> bool:
    style, classes = _attribute(element, "style").lower(), _attribute(element, "class")
    return bool(
        element.has_attr("hidden")
        or _HIDING_STYLE.search(style)
        or (_VANISHING_STYLE.search(style) and not element.find(True))  # A child could set it back.
        or (_HIDING_CLASSES.intersection(classes.split()) and not _ON_WIDE_SCREENS.search(classes))
    )


def _simplify(element: Tag) -> None:
    """A table that only lays the page out is no table, and a link within the page is no link."""
    if element.name == "table" and (element.find(["table", "h1"]) or len(element("tr", limit=2)) < 2):
        element.name = "div"
    elif element.name in ("thead", "tbody", "tr", "td", "th") and element.parent:
        element.name = "div" if element.parent.name == "div" else element.name
    elif element.name == "ol":
        element["start"] = _attribute(element, "start")[:6]
        element.name = "ol" if len(element) < _LONGEST_NUMBERED_LIST else "ul"
    elif element.name == "a":
        href = _attribute(element, "href").strip()
        is_link = not href.lower().startswith(("#", "javascript:", "data:"))
        element.attrs = AttributeDict(href=href.replace(" ", "%20") if is_link else "")
    elif _PLAIN_BLOCKS.fullmatch(element.name):
        element.name = "div"


class _Converter(MarkdownConverter):
    """A merged cell is repeated in each of its rows and columns, so that no figure moves to another."""

    def __init__(self) -> None:
        options: dict[str, Any] = {"heading_style": "atx", "bullets": "-", "escape_underscores": False}
        options |= {"wrap": True, "wrap_width": None, "strip_pre": STRIP_ONE, "sup_symbol": "<sup>"}
        super().__init__(**options, strip=["b", "strong", "i", "em"])  # Editors cut words apart with these.
        self._row: dict[int, tuple[str, int]] = {}  # By column: a text, and how many rows it still fills.
        self._work = self._column = 0

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        text: str = super().process_tag(node, parent_tags)  # type: ignore[misc]
        self._work += len(text) + 50 * text.count("\n")
        if self._work > _MOST_WORK:
            raise ValueError("its elements are nested too deeply")
        return text

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f" {alt} " if (alt := " ".join(_attribute(el, "alt").split())) else ""

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if not {"table", "tr"} <= parent_tags:
            return f"\n\n{text.strip()}\n\n"
        text = " ".join(text.replace("|", r"\|").split())
        for _ in range(_span(el, "colspan")):
            while self._column in self._row:
                self._column += 1
            self._row[self._column], text = (text, _span(el, "rowspan")), text[:200]
        return ""

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        cells = [self._row.get(column, ("", 0))[0] for column in range(max(self._row, default=-1) + 1)]
        self._row = {at: (cell[:200], left - 1) for at, (cell, left) in self._row.items() if left > 1}
        self._column = 0
        return f"| {' | '.join(cells)} |\n{text}" if cells else text

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        self._row = {}
        text = re.sub(r"(?m)^\|.*", lambda row: f"{row[0]}\n|{' --- |' * row[0].count(' |')}", text, count=1)
        return f"\n\n{text.strip()}\n\n"
