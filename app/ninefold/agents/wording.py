"""What lint can tell about a description in any language: its words, and whether they are English."""

import regex

# Scripts that put no spaces between words, each with the number of its characters in a short word.
_WORD_LENGTHS = {r"\p{Han}": 2, r"\p{Hiragana}\p{Katakana}ー": 4, r"\p{Line_Break=SA}\p{Tibetan}": 5}
UNSPACED = "".join(_WORD_LENGTHS)
_TOKEN = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_CODE = regex.compile(r"`[^`]*`|https?://\S+|[A-Za-z]*[_\d][A-Za-z_\d]*|\b[A-Z]{2,4}\b")

# A sentence with one of these is seldom in another language, so each counts three times.
_GRAMMAR = regex.compile(
    r"the|this|that|these|those|its|and|with|without|from|about|into|when|whenever|where|which|what|who|whose"
    r"|how|if|only|never|must|should|their|they|them|you|your|any|each|before|instead|such|either"
)
# Words that tools' descriptions are made of, and that other languages do not spell the same.
_VOCABULARY = regex.compile(
    r"it|by|not|be|are|has|have|can|one|all|new|current|given|up|out|back|after|money|weather|history|address"
    r"|(us|creat|updat|delet|remov|retriev|chang|clos|giv|mak|tak|sav|stor|issu|calculat|generat|provid|charg"
    r"|invoic|pric|schedul|approv|escalat|reconcil|validat|mov|shar|comput|enabl|disabl)(e|es|ed|ing)"
    r"|(get|set|list|return|fetch|find|search|look|show|send|add|check|cancel|refund|pay|book|read|write|ask"
    r"|want|call|tell|run|open|track|ship|sign|customer|user|payment|account|number|item|card|record|tool"
    r"|amount|parcel|receipt|subscription|shipment|flight|download|upload|process|handle|start|stop|count|print)"
    r"(s|es|ed|ing)?|files?|(quer|verif|notif|appl)(y|ies)|[a-z]{3,}(ed|ly)"
)
# English words that are common in some other language too, and so count for neither.
_SHARED = regex.compile(
    r"a|an|as|at|do|for|i|in|is|me|no|of|on|or|so|to|was|will|orders?|status|details?|e?mail|data|name|id|s|t"
)
_LEAST_ENGLISH_SHARE = 0.25


def tokens(text: str) -> list[str]:
    """Its words, in lower case. In a script without spaces, each character stands for one."""
    return _TOKEN.findall(text.lower())


def word_count(text: str) -> float:
    """In a script without spaces it is an estimate."""
    spaced = regex.sub(f"[{UNSPACED}\u1361]", " ", text).split()  # U+1361 is Ethiopic's space.
    estimate = sum(len(regex.findall(f"[{script}]", text)) / size for script, size in _WORD_LENGTHS.items())
    return sum(any(map(str.isalnum, word)) for word in spaced) + estimate


def is_english(text: str) -> bool:
    """In doubt it says no: a warning that is missed costs less than one that no wording can satisfy."""
    words = [word for word in tokens(_CODE.sub(" ", text)) if not _SHARED.fullmatch(word)]
    score = sum(3 if _GRAMMAR.fullmatch(word) else bool(_VOCABULARY.fullmatch(word)) for word in words)
    return score >= _LEAST_ENGLISH_SHARE * len(words)
