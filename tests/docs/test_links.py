"""The pages, headings and files that the README and the manual point to."""

import re

import pytest

from tests.docs.pages import PAGES, text
from tests.support.checkout import ROOT


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            prose = re.sub(r"(?ms)^```.*?^```", "", text(target))  # A comment in code is no heading.
            headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_index_lists_every_page():
    listed = re.findall(r"\]\(([\w-]+\.md)\)", text("docs/README.md"))
    assert sorted(listed) == sorted(page.name for page in PAGES if page.name != "README.md")


def test_each_file_that_the_architecture_names_exists():
    named = re.findall(r"`([a-z_]+/[a-z_/.]*)`", text("docs/architecture.md"))
    assert len(named) > 20
    assert [
        path for path in named if not ((ROOT / path).exists() or (ROOT / "app/ninefold" / path).exists())
    ] == []


def test_the_manual_stays_short():
    """To add to it, shorten something else. A corner case is best explained by its error message."""
    assert sum(len(text(page).split()) for page in PAGES) <= 47_000
