"""Proves that the store still yields the very requests that were sent. Needs no provider."""

import asyncio
import contextlib

from ninefold.agents.instructions import values_of
from ninefold.domain.checkpoint import Checkpoint
from ninefold.domain.conversation import Conversation
from ninefold.domain.entries import (
    Entry,
    HistorySummary,
    ImportedReply,
    ResumedCall,
    RunStarted,
    Step,
    UserMessage,
)
from ninefold.domain.state import ConversationState, IllegalEntry, apply
from ninefold.errors import RequestError
from ninefold.features.replay import answers
from ninefold.prompt.aside import aside
from ninefold.prompt.builder import RequestBuilder
from ninefold.prompt.checkpoints import is_true_to
from ninefold.prompt.summary import material
from ninefold.service.answers import LEFT_OUT
from ninefold.store.conversations.attachments import Attachments
from ninefold.store.conversations.snapshots import Snapshots
from ninefold.store.scope import Scope
from ninefold.store.tenants.instructions import Instructions


async def verify(
    conversation: Conversation, log: list[Entry], store: Snapshots, checkpoint: Checkpoint
) -> answers.Replay:
    """It takes the entries and not a state, since a damaged log may have none."""
    asked = (entry.step if isinstance(entry, HistorySummary) else entry for entry in log)
    snapshots = await store.get({each.request.snapshot for each in asked if isinstance(each, Step)})
    versions = {entry.instructions_version for entry in log if isinstance(entry, RunStarted)}
    texts = await Instructions(store.database, conversation.tenant, conversation.agent).texts(versions)
    builder, state, resumed = RequestBuilder(conversation.id), ConversationState(), 0
    steps, summaries = list[answers.ReplayedStep](), list[answers.ReplayedStep]()
    files, has_its_files = Attachments(store.database, Scope(conversation.tenant), conversation.id), True

    def rebuilt(entry: Step | HistorySummary, step: Step) -> str:
        snapshot = snapshots[step.request.snapshot]
        if isinstance(entry, HistorySummary):
            question = aside(material(state, entry.start, entry.end))
            return RequestBuilder(conversation.id).rebuild(question, step, snapshot)
        values = values_of(conversation, state.run, texts[state.run.start.instructions_version])
        return builder.rebuild(state, step, snapshot, values)

    async def checked(entry: Step | HistorySummary, step: Step) -> answers.ReplayedStep:
        await asyncio.sleep(0)  # A long conversation must not hold up this replica's runs.
        recorded, found = step.request.hash, None
        with contextlib.suppress(LookupError, ValueError):  # No request follows from a damaged store.
            found = rebuilt(entry, step) if entry.seq == state.head and has_its_files else None
        verdict = "same" if found == recorded else "mismatch"
        return answers.ReplayedStep(len(steps) + resumed + 1, verdict, recorded, found, run_id=_run_id(state))

    for entry in log:
        if isinstance(entry, UserMessage):
            has_its_files &= await _has_its_files(entry, files)
        elif isinstance(entry, ImportedReply):
            steps.append(answers.ReplayedStep(len(steps) + 1, "not_recorded", run_id=_run_id(state)))
        elif isinstance(entry, ResumedCall):  # It has a step's number, but no model was asked for it.
            resumed += 1
        elif isinstance(entry, Step):
            steps.append(await checked(entry, entry))
        elif isinstance(entry, HistorySummary) and entry.step:
            summaries.append(await checked(entry, entry.step))
        with contextlib.suppress(IllegalEntry):
            apply(state, entry)
    if checkpoint.seq and not _agrees(checkpoint, state):
        detail = "The checkpoint is not what the log amounts to. Delete its row, and the log is used instead."
        summaries.append(
            answers.ReplayedStep(
                len(steps), "mismatch", code="checkpoint", detail=detail, run_id=_run_id(state)
            )
        )
    is_same = all(each.verdict != "mismatch" for each in steps + summaries)
    is_ok = has_its_files and state.head == len(log) and is_same
    return answers.Replay("verify", is_ok, steps, summaries=summaries or LEFT_OUT)


def _agrees(checkpoint: Checkpoint, state: ConversationState) -> bool:
    with contextlib.suppress(LookupError, ValueError):  # The log itself may be damaged.
        return is_true_to(checkpoint, state)
    return False


def _run_id(state: ConversationState) -> str:
    return state.run.id if state.runs else LEFT_OUT  # A damaged log may have lost its first start.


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
