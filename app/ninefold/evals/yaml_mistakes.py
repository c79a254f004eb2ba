"""Finds YAML that is valid, but is probably not what its writer meant, and might drop a check."""

import re

from ruamel.yaml.nodes import ScalarNode

from ninefold.evals.cases import JSON_KEYS, Keys

CURLY_QUOTES = ("\u201c", "\u201e", "\u2018")

# These are the checks whose names no customer would type, and no context would hold.
_CHECKS = "no_calls|no_other_writes|asks_approval|reply_has|reply_lacks"
_TEXTS = {"reply_has", "reply_lacks"}
_TOO_FAR = "holds a check, which is indented too far to count"


def mistake_in_key(keys: Keys) -> str | None:
    return _TOO_FAR if keys[-2:-1] == ("context",) and re.fullmatch(_CHECKS, str(keys[-1])) else None


def mistake_in_text(keys: Keys, node: ScalarNode, following: str) -> str | None:
    """`following` is what the file holds next."""
    key = keys[-1] if keys else ""
    text, style = node.value, node.style  # The style is the text's quote or block mark, if it has one.
    if style in ("|", ">") and re.search(rf"(?m)(^|\s)({_CHECKS}|^calls|^tries|^judge|^approve):", text):
        return _TOO_FAR
    if style:
        return None
    if re.match(r" +#[^\s#]", following) or (key == "say" and re.match(r" +# +\d", following)):
        return 'from "#" on, this is a comment. Put the text in quotes, or the comment on a line of its own'
    is_json_item = isinstance(key, int) and any(each in JSON_KEYS for each in keys)
    if text[-1:].isdigit() and re.match(r",\d", following) and not is_json_item:
        return "a comma parts two values here. Put the text in quotes, or a space after the comma"
    has_several_lines = node.start_mark.line != node.end_mark.line
    if (key in _TEXTS and re.search(r"^-|,\D", text)) or (has_several_lines and _TEXTS & set(keys[-2:])):
        return "is read as one text. For several, write [one, two]. For one, put it in quotes"
    if text.startswith(CURLY_QUOTES):
        return "is in curly quotes, which YAML takes for letters. Use straight ones"
    return None
