"""What a case may say. An unknown key is an error, since a misspelt check would never fail."""

from copy import deepcopy
from difflib import get_close_matches
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from ninefold.auth.keys import TENANT_ID
from ninefold.domain.attachments import take_attachments
from ninefold.domain.history import pair_results
from ninefold.domain.jsontext import Json
from ninefold.domain.locales import read_locale
from ninefold.errors import RequestError

# The values under these keys are JSON. Every other value in a file is read as the text that was typed.
JSON_KEYS = ("arguments", "context", "history", "stubs")

Keys = tuple[str | int, ...]  # The way from a case to one of its values.

_Item = TypeVar("_Item")


class Mistake(ValueError):
    """It names the key at fault, so that the message can give that key's own line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def did_you_mean(name: str, known: list[str]) -> str:
    near = get_close_matches(name.lower(), known, 1)
    return f"did you mean {near[0]}?" if near else f"there is {', '.join(known) or 'none'}"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text.strip()


def _one_or_more(given: Any) -> Any:
    if given == []:
        raise ValueError(
            "is an empty list, which has no effect; leave the key out. "
            "To forbid calls, name the tools in no_calls"
        )
    return given if isinstance(given, list) else [given]


Text = Annotated[str, AfterValidator(_not_blank)]
Name = Annotated[str, Field(max_length=200), AfterValidator(_not_blank)]
OneOrMore = Annotated[list[_Item], BeforeValidator(_one_or_more)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                hint = "; put a text that has a comma in quotes" if value is None else ""
                raise Mistake(key, f"unknown key; {did_you_mean(key, list(cls.model_fields))}{hint}")
            if value is None:
                raise Mistake(key, "has no value; give it one, or leave the key out")
        return given


class ExpectedCall(_Strict):
    tool: Text
    arguments: Json = {}


_NameOrCall = Annotated[
    ExpectedCall, BeforeValidator(lambda given: {"tool": given} if isinstance(given, str) else given)
]


class Expectations(_Strict):
    """On a turn they are about that turn, and on a case about the whole conversation."""

    calls: OneOrMore[_NameOrCall] = []
    tries: OneOrMore[_NameOrCall] = []  # Like `calls`, but they need not succeed.
    no_calls: OneOrMore[Text] = []
    no_other_writes: bool | None = None  # A turn's wins over its case's. If neither says, it is true.
    asks_approval: OneOrMore[Text] = []
    reply_has: OneOrMore[Text] = []
    reply_lacks: OneOrMore[Text] = []
    sources: OneOrMore[Text] = []
    judge: OneOrMore[Text] = []
    # These three are no checks. A turn's win over its case's.
    approve: OneOrMore[bool] = []  # In the order of the turn's approvals. The last holds for any more.
    stubs: Json = {}
    context: Json = {}


class Turn(Expectations):
    say: Text


class Case(Expectations):
    name: Text
    tenant: Annotated[str, Field(pattern=TENANT_ID)] = "test"
    user: Name | None = None
    agent: Name | None = None
    locale: Annotated[Name, AfterValidator(read_locale)] | None = None
    tenant_instructions: Annotated[str, Field(max_length=20_000)] | None = None
    articles: Text | None = None  # A folder, relative to the case's file.
    live: bool = True  # If it is false, not even `--live` runs a write.
    history: list[Json] = []
    turns: list[Turn] = []
    customer: Text | None = None
    max_turns: int = Field(6, ge=1, le=100)

    @model_validator(mode="after")
    def _has_one_script(self) -> Self:
        if self.turns and self.customer:
            raise Mistake("customer", "a case has turns or a customer, not both")
        if not (self.turns or self.customer):
            raise ValueError("needs turns or a customer")
        if self.turns and "max_turns" in self.model_fields_set:
            raise Mistake("max_turns", "is only for a case with a customer")
        return self

    @field_validator("history")
    @classmethod
    def _can_be_imported(cls, history: list[Json]) -> list[Json]:
        try:
            pair_results([*history, {"role": "user", "content": "The first turn."}])
            take_attachments(deepcopy(history))
        except RequestError as error:
            raise ValueError(error.detail) from None
        return history
