"""Guesses what a tool's fields are for, from their names and descriptions and from the tool's own name."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

from ninefold.domain.jsontext import Json


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Words in the names of fields. `words_of` takes the last "s" off each word.
_WHY = _any_of("reason why justification explanation rationale grund begruendung motif motivo raison")
_NOTE = _any_of("note comment memo remark narrative kommentar notiz bemerkung commentaire comentario nota")
_CONTENT = _any_of(
    "description message detail text summary metadata issue problem complaint feedback purpose cause "
    "observation statement info context"
)
_BEFORE_CONTENT = _any_of("additional extra other customer user internal refund return cancellation")
_IDENTIFIER = _any_of("id uuid number no nr code ref reference sku order invoice email currency")
_AMOUNT = _any_of("amount cent betrag montant importe monto")
_QUANTITY = _any_of("price total sum fee cost value quantity qty")
# Words in the keys of a context.
_TARGET = _IDENTIFIER | _any_of("account subscription booking customer shop")
_VISIT = _any_of("session request trace correlation device visit tab client conversation thread")
# Words in the names of tools.
_MONEY = _any_of(
    "refund pay payment payout charge credit money cancel return void reimburse compensate voucher coupon "
    "discount gift goodwill replacement rebook"
)
_WRITING = _any_of(
    "mail email sm reply ticket case review report notify annotate log contact tell instruction escalate"
)
_EDITING = _any_of("update change modify set edit append patch save write")
_SIGNING_IN = re.compile(r"\b((sign|log) ?(in|on)|authenticate|verify|identify)\b")

_SAYS_WHY = re.compile(r"\W*(why|((the|an?) )?([\w']+ )?(reason|explanation|justification))\b", re.IGNORECASE)
_SAYS_MONEY = re.compile(r"\b(amount|price|euros?|dollars?|money)\b", re.IGNORECASE)


def words_of(name: str) -> list[str]:
    """Of a name in snake case or camel case, without a plural's "s"."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return [word.removesuffix("s") for word in re.findall("[a-z0-9]+", spaced)]


def last_key(path: str) -> str:
    return path.rpartition(".")[2]


@lru_cache(maxsize=1024)
def is_identifier(path: str) -> bool:
    return not _IDENTIFIER.isdisjoint(words_of(path)[-1:])


def is_amount(path: str, schemas: Collection[Json] = ()) -> bool:
    words = words_of(last_key(path))
    if is_identifier(path) or not (_WHY | _NOTE | _CONTENT).isdisjoint(words[-1:]):
        return False
    return (
        _says(_SAYS_MONEY.search, schemas)
        or not (_AMOUNT | _QUANTITY).isdisjoint(words)
        or _may_be("number", schemas)
    )


def is_choice(path: str, schemas: Collection[Json]) -> bool:
    is_listed = any("enum" in each for each in schemas)
    return is_listed or _may_be("boolean", schemas) or "currency" in words_of(path)


def names_a_target(context_key: str) -> bool:
    """`order_id` does, and `session_id` does not."""
    words = words_of(context_key)
    return not _TARGET.isdisjoint(words[-1:]) and _VISIT.isdisjoint(words)


def edits_a_record(tool: str) -> bool:
    return not _EDITING.isdisjoint(words_of(tool)[:1])


def signs_in(tool: str) -> bool:
    words = words_of(tool)
    return bool(_SIGNING_IN.search(" ".join(words))) and _MONEY.isdisjoint(words)


def explanations(tool: str, fields: Mapping[str, list[Json]], capped: Collection[str]) -> set[str]:
    """The paths of the fields that only say why the write is made."""
    words = words_of(tool)
    moves_money = not _MONEY.isdisjoint(words)
    has_amount = bool(capped) or any(not _AMOUNT.isdisjoint(words_of(path)) for path in fields)
    is_about_a_text = not (_WHY | _NOTE | _CONTENT).isdisjoint(words[-1:]) and words[-2:-1] != ["credit"]
    if (is_about_a_text and _MONEY.isdisjoint(words[:1])) or not (moves_money or _WRITING.isdisjoint(words)):
        return set()  # Its text is what the tool is for, as in `add_note` or `send_email`.
    kinds = _WHY
    if moves_money or has_amount or not edits_a_record(tool):
        kinds |= _NOTE
    if moves_money or (has_amount and words[0] != "add" and not edits_a_record(tool)):
        kinds |= _CONTENT
    found = {path for path, each in fields.items() if path not in capped and _explains(path, each, kinds)}
    return found if moves_money or len(found) < len(fields) else set()


def _explains(path: str, schemas: list[Json], kinds: frozenset[str]) -> bool:
    """`reason_code` and `additional_info` do. `comment_id` and `bank_details` name something."""
    *before, last = words = words_of(last_key(path)) or [""]
    if not _WHY.isdisjoint(words) and _AMOUNT.isdisjoint(words):
        return not _may_be("boolean", schemas)
    if "metadata" in kinds and "metadata" in words_of(path):
        return True
    if is_identifier(path) or any(
        _may_be(kind, schemas) for kind in ("boolean", "integer", "number", "object")
    ):
        return False
    if last in kinds & _CONTENT and _BEFORE_CONTENT.issuperset(before):
        return True
    return (bool(kinds & _NOTE & set(words)) and "credit" not in words) or _says(_SAYS_WHY.match, schemas)


def _may_be(kind: str, schemas: Collection[Json]) -> bool:
    return any(kind in each.get("type", ()) for each in schemas)


def _says(find: Callable[[str], object], schemas: Collection[Json]) -> bool:
    return any(find(str(each.get("description", ""))) for each in schemas)
