"""A remote schema's patterns are held against JavaScript itself."""

import json
import subprocess

import pytest

from tests.support.marks import needs
from tests.tools.described import accepts

PATTERNS = [
    r"^\p{L}+$",
    r"^[\p{L}\p{N}_-]+$",
    r"^\P{Lu}+$",
    r"^\p{Script=Greek}+$",
    r"^\d+$",
    r"^\D$",
    r"^\w+$",
    r"^\W$",
    r"^\s$",
    r"^\S+$",
    r"^.+$",
    r"^[^]+$",
    r"[]",
    r"\ba\b",
    r"a\B",
    r"^[\d\s]+$",
    r"^[^\W\d]+$",
    r"^[\S]+$",
    r"^\u00e9$",
    r"^\u{1F600}$",
    r"^\ud83d\ude00$",
    r"^[\u0041-\u005a]+$",
    r"^[\x41-\x5a]+$",
    r"^\cJ$",
    r"^[a&&b]+$",
    r"^[[:a]+$",
    r"^[+--]+$",
    r"^[a\-z]+$",
    r"^[$.^]+$",
    r"^\$\.$",
    r"^(?<x>a)\k<x>$",
    r"^(?:(a)|b)\1$",
    r"^(?=.*\d)(?!.*_).+$",
    r"(?<=a)b",
    r"^a{2,}$",
    r"a$",
    r"^[\b]$",
]
TEXTS = [
    "",
    "a",
    "aa",
    "b",
    "ab",
    "a b",
    "AB",
    "é",
    "Zoë",
    "aé",
    "αβγ",
    "12",
    "١٢",
    "12\n",
    "\n",
    "a\n",
    "\r",
]
TEXTS += ["\u2028", "\ufeff", "\x1c", "\xa0", "\U0001f600", "&", "[:", ",", "-", "$.", "a_1", "a1", "\b", "ß"]


@pytest.mark.slow
def test_a_pattern_means_what_it_means_in_javascript():
    needs("node")
    script = "const [ps, ts] = JSON.parse(process.argv[1]); console.log(JSON.stringify("
    script += "ps.map((p) => ts.filter((t) => new RegExp(p, 'u').test(t)))))"
    expected = json.loads(subprocess.check_output(["node", "-e", script, json.dumps([PATTERNS, TEXTS])]))
    for pattern, matching in zip(PATTERNS, expected, strict=True):
        as_value = {"properties": {"name": {"pattern": pattern}}}
        as_key = {"patternProperties": {pattern: {}}, "additionalProperties": False}
        assert [text for text in TEXTS if accepts(as_value, {"name": text})] == matching, pattern
        assert [text for text in TEXTS if accepts(as_key, {text: 1})] == matching, pattern


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^[\w-.]+$", "a-b.c", "a b"),
        (r"^a{,2}$", "a{,2}", "aa"),
        (r"(?i)^abc\Z", "ABC", "ABD"),
        (r"^\_\-$", "_-", "_"),
    ],
)
def test_looser_syntax_that_real_files_use_still_works(pattern, good, bad):
    schema = {"properties": {"name": {"pattern": pattern}}}
    assert (accepts(schema, {"name": good}), accepts(schema, {"name": bad})) == (True, False)
