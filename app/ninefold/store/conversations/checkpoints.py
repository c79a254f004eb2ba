"""A conversation's checkpoint, to and from its row. `domain/checkpoint.py` says what it is."""

from collections.abc import Collection, Iterable

from sqlalchemy import literal, select

from ninefold.domain import codec
from ninefold.domain.checkpoint import Checkpoint
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry, ImportedSystem, UserMessage
from ninefold.domain.jsontext import Json
from ninefold.store.db.database import Database
from ninefold.store.db.schema import checkpoints, conversations

LARGE_BYTES = 32_000  # A user's message of this size is not loaded for a run if a provider has refused it.


async def keep_checkpoint(database: Database, conversation: Conversation, checkpoint: Checkpoint) -> None:
    """It needs no lease, since a checkpoint only restates entries that are committed."""
    state = literal(_as_json(checkpoint), checkpoints.c.state.type)
    # A client's thread that is erased and begun again has the same id.
    is_this = (conversations.c.id == conversation.id) & (
        conversations.c.created_at == conversation.created_at
    )
    row = select(conversations.c.number, literal(checkpoint.seq), state).where(is_this)
    adding = database.insert(checkpoints).from_select(["conversation", "seq", "state"], row)
    await database.write(
        adding.on_conflict_do_update(
            index_elements=["conversation"],
            set_={"seq": adding.excluded.seq, "state": adding.excluded.state},
            where=checkpoints.c.seq <= adding.excluded.seq,
        )
    )


def loaded_size(log: Iterable[Entry], refused: Collection[int]) -> int:
    """What these entries count towards the limit on a conversation's size."""
    size = 0
    for entry in log:
        stored = codec.encode(entry)
        body = len(stored.body or "")
        is_unread = isinstance(entry, UserMessage) and entry.seq in refused and body > LARGE_BYTES
        size += len(stored.facts) + (0 if is_unread else body)
    return size


def _as_json(checkpoint: Checkpoint) -> Json:
    return {
        "size": checkpoint.size,
        "writes": checkpoint.writes,
        "calls": checkpoint.calls,
        "system": [[each.seq, each.at, each.body] for each in checkpoint.system],
        "group": checkpoint.group,
        "trims": [[*model, trim] for model, trim in checkpoint.trims.items()],
        "unlisted": checkpoint.unlisted,
        "refused": sorted(checkpoint.refused),
        "remembered": checkpoint.remembered,
    }


def read_checkpoint(seq: int, state: Json) -> Checkpoint:
    return Checkpoint(
        seq,
        size=state["size"],
        writes=state["writes"],
        calls=tuple(state["calls"]),
        system=tuple(ImportedSystem(*each) for each in state["system"]),
        group=state["group"],
        trims={(provider, model): trim for provider, model, trim in state["trims"]},
        unlisted=state["unlisted"],
        refused=frozenset(state["refused"]),
        remembered=state["remembered"],
    )
