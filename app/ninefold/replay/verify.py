"""Proves that the store still yields the very requests that were sent. Needs no provider."""

import asyncio
import contextlib

from ninefold.agents.instructions import values_of
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import Entry, ImportedReply, RunStarted, Step, UserMessage
from ninefold.domain.state import ConversationState, IllegalEntry, apply
from ninefold.errors import RequestError
from ninefold.prompt.builder import RequestBuilder
from ninefold.service import answers
from ninefold.store.conversations.attachments import Attachments
from ninefold.store.conversations.snapshots import Snapshots
from ninefold.store.scope import Scope
from ninefold.store.tenants.instructions import Instructions


async def verify(conversation: Conversation, log: list[Entry], store: Snapshots) -> answers.Replay:
    """It takes the entries and not a state, since a damaged log may have none."""
    snapshots = await store.get({entry.request.snapshot for entry in log if isinstance(entry, Step)})
    versions = {entry.instructions_version for entry in log if isinstance(entry, RunStarted)}
    texts = await Instructions(store.database, conversation.tenant, conversation.agent).texts(versions)
    builder, state = RequestBuilder(conversation.id), ConversationState()
    steps: list[answers.ReplayedStep] = []
    files, has_its_files = Attachments(store.database, Scope(conversation.tenant), conversation.id), True
    for entry in log:
        if isinstance(entry, UserMessage):
            has_its_files &= await _has_its_files(entry, files)
        elif isinstance(entry, ImportedReply):
            steps.append(answers.ReplayedStep(len(steps) + 1, "not_recorded", run_id=_run_id(state)))
        elif isinstance(entry, Step):
            recorded, rebuilt = entry.request.hash, None
            with contextlib.suppress(LookupError, ValueError):  # No request follows from a damaged store.
                if entry.seq == state.head and has_its_files:
                    values = values_of(conversation, state.run, texts[state.run.start.instructions_version])
                    rebuilt = builder.rebuild(state, entry, snapshots[entry.request.snapshot], values).hash
            verdict = "same" if rebuilt == recorded else "mismatch"
            steps.append(
                answers.ReplayedStep(len(steps) + 1, verdict, recorded, rebuilt, run_id=_run_id(state))
            )
            await asyncio.sleep(0)  # A long conversation must not hold up this replica's runs.
        with contextlib.suppress(IllegalEntry):
            apply(state, entry)
    is_ok = has_its_files and state.head == len(log) and all(step.verdict != "mismatch" for step in steps)
    return answers.Replay("verify", is_ok, steps)


def _run_id(state: ConversationState) -> str:
    return state.run.id if state.runs else answers.LEFT_OUT  # A damaged log may have lost its first start.


async def _has_its_files(entry: UserMessage, files: Attachments) -> bool:
    """A request's hash covers each attachment's id, and that id is a hash of the file."""
    try:
        return all([(await files.get(each.id)).id == each.id for each in entry.attachments])
    except ValueError:  # The message itself is damaged.
        return False
    except RequestError as error:
        if error.code != "not_found":
            raise
        return False
