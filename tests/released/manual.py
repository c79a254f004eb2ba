"""Picks, from the lines of `surface.py`, those that a release's manual shows to its users."""

import re

_NOT_FOR_USERS = {"architecture.md", "performance.md", "proof.md"}
_CODE = re.compile(r"^```.*?^```|`[^`\n]+`", re.MULTILINE | re.DOTALL)


def _names_in(line):
    """What the manual must have in its code, each as a word of its own, to show that line."""
    kind, _, rest = line.strip().partition(" ")
    if kind == "python":
        path, is_call, _ = rest.partition("(")
        names = [*path.split(".")[:-1], path.split(".")[-1] + is_call, *re.findall(r"\((\w+)\)", rest)]
        return names + re.findall(r"^ninefold\.[a-z.]+(?=\.[A-Z])|^ninefold\.errors$", rest)
    if kind == "metric":
        return [re.sub(r"_(bucket|count|sum|created)$", "", rest.split()[0])]
    syntax = r"\{\w+\}| is \w+$| may be (true|false|null)$| (may be|or|takes|query|header|path \w+|\d{3})\b"
    return re.findall(r"[\w-]+", re.sub(syntax, " ", rest))


def documented(lines, checkout):
    """It leaves out a line that a longer one implies, as a field's type implies the field."""
    pages = [checkout / "README.md", *checkout.glob("docs/*.md")]
    manual = "".join(page.read_text() for page in pages if page.name not in _NOT_FOR_USERS)
    code = " ".join(_CODE.findall(manual))
    words = {
        *re.findall(r"[\w-]+", code),
        *re.findall(r"\w+\(", code),
        *re.findall(r"ninefold[a-z.]*\w", code),
    }
    words |= {*re.findall(r"ninefold\.[a-z]+", code), *map(str.lower, words)}
    shown = [line for line in lines if words.issuperset(_names_in(line))]
    with_fields = {line[: dot.start()] for line in shown for dot in re.finditer(r"\.", line)}
    with_types = {re.split(" is | may be ", line)[0] for line in shown}
    implied = {f"{name}{end}\n" for name in with_fields for end in ("", " is object", " is array")}
    return [line for line in shown if line not in implied and line[:-1] not in with_types]
