"""A run's unanswered searches are stored in the commit that ends it. The feature `knowledge` lists them."""

import unicodedata

import regex
from sqlalchemy import insert

from ninefold.domain.conversation import Conversation
from ninefold.domain.jsontext import Json, digest
from ninefold.domain.runs import RunState
from ninefold.store.db.prepared import Prepared
from ninefold.store.db.schema import knowledge_gaps

ADD_GAPS = Prepared(insert(knowledge_gaps))


def wording_of(query: str) -> str:
    """Case, spaces and punctuation make no difference to it."""
    return digest(regex.findall(r"\w+", unicodedata.normalize("NFKC", query).casefold()))


def gap_rows(conversation: Conversation, run: RunState) -> list[Json]:
    return [
        {
            "conversation_id": conversation.id,
            "seq": search.seq,
            "tenant": conversation.tenant,
            "query": search.query,
            "wording": wording_of(search.query or ""),
            "created_at": search.at,
        }
        for search in run.knowledge_gaps
    ]
