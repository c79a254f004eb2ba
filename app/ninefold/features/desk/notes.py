"""What staff write for each other about a conversation."""

from dataclasses import dataclass

from ninefold import clock
from ninefold.auth.callers import Caller
from ninefold.domain.conversation import Conversation
from ninefold.domain.jsontext import Json
from ninefold.errors import RequestError, not_found
from ninefold.features.desk import answers
from ninefold.features.desk.assigning import Assigning
from ninefold.features.desk.store.notes import Note, add_note, count_notes, notes_from, page_of_notes
from ninefold.ids import timestamp
from ninefold.service.caller_agents import CallerAgents
from ninefold.service.log_writer import LogWriter
from ninefold.store.conversations import Conversations
from ninefold.store.db.database import Transaction
from ninefold.store.paging import Page, Paging
from ninefold.store.runs.idempotency import EarlierRequest

MAX_NOTES = 200


@dataclass
class Notes:
    caller: Caller
    agents: CallerAgents
    store: Conversations
    writer: LogWriter
    assigning: Assigning

    async def page(self, conversation_id: str, paging: Paging) -> Page[answers.Note]:
        conversation = await self.store.get(conversation_id)
        page = await page_of_notes(self.store.database, conversation, paging)
        return page.map(lambda note: _answer(conversation, note))

    async def add(self, conversation_id: str, content: str, by: str | None) -> answers.Note:
        async def attempt() -> Json:
            conversation = await self.store.get(conversation_id)
            text = self.agents.masked_text(conversation, content) or ""

            async def change(connection: Transaction) -> Json:
                if (seq := await count_notes(connection, conversation)) >= MAX_NOTES:
                    raise RequestError("too_many_notes", f"A conversation may have {MAX_NOTES} notes.")
                actor = self.caller.actor
                await add_note(
                    connection, conversation, Note(seq, text, by, actor.id, actor.name, clock.now())
                )
                await self.assigning.keep(connection, conversation)
                return {"seq": seq}

            return await self.writer.commit(conversation, change)

        async def again(_: str, earlier: EarlierRequest) -> Json:
            return earlier.answer or {}

        stored = await self.writer.run_idempotently(attempt, again)
        conversation = await self.store.get(conversation_id)
        for note in await notes_from(self.store.database, conversation, stored["seq"], 1):
            return _answer(conversation, note)
        raise not_found("conversation")


def _answer(conversation: Conversation, note: Note) -> answers.Note:
    seq, content, by, key_id, key_name, created_at = note
    its_id = f"{conversation.id}-n{seq}"
    return answers.Note(
        its_id, conversation.id, content, by or key_name, key_id, key_name, timestamp(created_at)
    )
