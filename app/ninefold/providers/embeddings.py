"""A provider's answer to a request for embeddings."""

from typing import NamedTuple

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from ninefold.providers.faults import no_reply, unusable


class Embeddings(NamedTuple):
    vectors: list[list[float]]  # In the order of the texts.
    tokens: int


class _Item(BaseModel):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1, max_length=8192)


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(None, ge=0, lt=2**31)
    total_tokens: int | None = Field(None, ge=0, lt=2**31)


class _Answer(BaseModel):
    data: list[_Item]
    usage: _Usage | None = None


def read_embeddings(body: bytes, count: int) -> Embeddings:
    try:
        answer = _Answer.model_validate_json(body)
    except ValidationError:
        raise no_reply("no embeddings", body[:200]) from None
    vectors = [each.embedding for each in sorted(answer.data, key=lambda each: each.index)]
    if len(vectors) != count or len(set(map(len, vectors))) > 1:
        raise unusable("embeddings that do not match the texts")
    usage = answer.usage or _Usage()
    return Embeddings(vectors, usage.prompt_tokens or usage.total_tokens or 0)
