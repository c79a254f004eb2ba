"""`leaked_tool_call` and `leaked_internals`: text that was never meant for a customer."""

import re
from collections.abc import Collection
from functools import lru_cache

from ninefold.checks.sentences import sentences
from ninefold.loop.replies import CALL_MARKERS

_KEY = r"""["']?[ ]?[:=][ ]?["']?"""
_ANY_CALL = (
    *map(re.escape, CALL_MARKERS),
    r"</?(?:\w{1,20}:)?(?:tools?|function|invoke)(?:[_-]?(?:calls?|use|code|name|response))?[\s>=]",
    r"<[|\uff5c][^<>]{0,30}(?:tool|call|action)",
    r"\[/?(?:TOOL|AVAILABLE_TOOLS)",
    r"```tool",
    r"\bfunctions\.\w{1,64}\s?[({<]|\bto=functions",
    r"""["'](?:tool_calls?|function_call|tool_name|action_input)["']\s?:""",
    r"""["']type["']\s?:\s?["'](?:function|tool_use)["']""",
    r"""["']name["']\s?:\s?["'][\w.-]{1,64}["']\s?,\s{0,20}["'](?:arguments|parameters|args)["']: ?["'{]""",
    r"^Action Input:",
)
# A few words of each thing that the service itself writes into a request.
_INTERNAL = re.compile(
    "note from the service|write your whole answer again|do not mention this note|no reply was given here"
    "|a member of our staff wrote this|a summary of the earlier turns|s own record of the writes"
    "|earlier turns of this conversation are not shown|right where a summary says otherwise"
    "|older writes do not fit|at the time so it may have taken effect|your final answer must be json"
    "|it was too long or could not be accepted|the user s (?:image|document) is not shown here"
)


@lru_cache(maxsize=1024)
def _calls_to(tools: tuple[str, ...]) -> re.Pattern[str]:
    name = f"(?:{'|'.join(map(re.escape, tools)) or '(?!)'})"
    of_a_tool = (
        rf"""\b{name}[`*]{{0,2}}:?\s{{0,3}}(?:```\w{{0,8}}\s)?\(?\{{(?!\w{{1,40}}\}})""",
        rf"""\b{name}(?:\((?!e?s\))| \(\w{{1,40}} ?=)""",
        rf"""\b(?i:name|tool|function|action|call){_KEY}{name}(?:["',}}>]|[ ]*$)""",
        rf"""["']{name}["']\s?:\s?\{{""",
        rf"""\b{name}`? (?:with )?\w{{1,40}}=["'\d]""",
        rf"[<\[]{name}(?:>|\s\w{{1,40}}=)",
    )
    return re.compile("|".join((*_ANY_CALL, *of_a_tool)), re.MULTILINE)


def leaked_tool_call(text: str, tools: Collection[str]) -> str | None:
    if _calls_to(tuple(tools)).search(text):
        return "It wrote a tool call as text, and so nothing was run."
    return None


def _wording(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def leaked_internals(sentence: str, notes: Collection[str]) -> str | None:
    """`notes` are the sentences of a summary and of a correction, as `wordings` gives them."""
    if _INTERNAL.search(wording := _wording(sentence)) or wording in notes:
        return "It copied text that was meant only for the assistant."
    return None


def wordings(text: str) -> set[str]:
    """A short sentence may be the same by chance."""
    return {each for each in map(_wording, sentences(text)) if each.count(" ") > 3}
