"""Takes the parameters' descriptions out of a docstring in Google's, NumPy's or Sphinx's style.

The rest stays word for word. Libraries that parse docstrings give back only the sections that they know, and
a sentence that they drop may be a warning to the model.
"""

import re
from collections.abc import Collection

_HEADING = r"^ *(?i:(keyword |other )?(args|arguments|param(eter)?s))"
_TEXT = r"(?P<text>.*(\n+(?P=indent) +\S.*)*)(\n|\Z)"  # It goes on over the lines that are indented further.


def _entry(head: str) -> re.Pattern[str]:
    return re.compile(rf"\n*(?P<indent> *){head}{_TEXT}")


# For each style: where a list of parameters begins, and one entry of it.
_STYLES = [
    (rf"{_HEADING}: *\n", _entry(r"([-*] )?`?(?P<name>\w+)`?( *\(.*?\))? *(:| - )")),
    (rf"{_HEADING} *\n *-{{3,}} *\n", _entry(r"(?P<name>\w+(, *\w+)*)( *:.*)?(?=\n(?! *---))")),
    (r"^(?= *:param )", _entry(r":(?P<tag>param|type) ([^:\n]* )?(?P<name>\w+):")),
]


def take_parameters(docstring: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """The docstring without its entries for these parameters, and the text of each."""
    found: dict[str, str] = {}
    for beginning, entry in _STYLES:
        for heading in reversed(list(re.finditer(beginning, docstring, re.MULTILINE))):
            end, kept, indent = heading.end(), "", None
            while (each := entry.match(docstring, end)) and indent in (None, each["indent"]):
                end, indent, described = each.end(), each["indent"], re.findall(r"\w+", each["name"])
                if not all(name in names for name in described):
                    kept += each[0]
                elif each.groupdict().get("tag") != "type":
                    found |= dict.fromkeys(described, " ".join(each["text"].split()))
            if indent is not None:
                before, after = docstring[: heading.start()], docstring[end:]
                docstring = before + (heading[0] + kept + after if kept else after.lstrip("\n"))
    return docstring.strip(), found
