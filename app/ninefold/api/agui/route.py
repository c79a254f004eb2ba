"""From a client's input, takes only its newest user message and its answers to interrupts."""

from dataclasses import replace

from ag_ui.core import ResumeEntry, UserMessage
from fastapi import Depends, Response

from ninefold.api import sse
from ninefold.api.access import KeyOrToken
from ninefold.api.agui.inputs import RunAgentInput, limit_parts
from ninefold.api.agui.stream import run_events
from ninefold.api.wire import new_router
from ninefold.errors import Refusal, not_found
from ninefold.runs.following import Follower
from ninefold.runs.posting import Post
from ninefold.runs.service import Decision, Runs
from ninefold.runs.views import approval_id, is_withheld
from ninefold.store.openings import Receipt
from ninefold.transcript.entries import Log
from ninefold.transcript.jsontext import as_object, digest

router = new_router("Runs")


@router.post(
    "/agents/{agent}/ag-ui",
    response_class=Response,
    responses={200: sse.DOCUMENTED},
    dependencies=[Depends(limit_parts)],
)
async def run_ag_ui(agent: str, body: RunAgentInput, runs: KeyOrToken) -> Response:
    """AG-UI 1.0. A thread is one conversation of this tenant, user and agent."""
    thread = digest(runs.caller.tenant.id, runs.caller.user, runs.agent(agent).name, body.thread_id)
    follower = await _carry_out(replace(runs, streaming=True), agent, f"conv_{thread[:20]}", body)
    return sse.event_stream(run_events(follower, body, for_user=runs.caller.is_user))


async def _carry_out(runs: Runs, agent: str, conversation_id: str, body: RunAgentInput) -> Follower:
    last = body.messages[-1] if body.messages else None
    post = _post(last) if isinstance(last, UserMessage) else None
    log = await _thread_log(runs, conversation_id, post)
    is_new = post is not None and not any(
        entry.facts.get("client_id") == post.client_id and [entry.message] == post.messages for entry in log
    )
    for answer in body.resume or ():
        if follower := await _answer(runs, conversation_id, log, answer, moving_on=is_new):
            if not is_new:
                return follower
            await follower.settled()
    if post and is_new:
        # Two copies of this request may be on their way at once.
        once = replace(runs, receipt=Receipt(digest(conversation_id, post.client_id, post.messages), "ag-ui"))
        return await (
            once.carry_on(conversation_id, post) if log else once.create(agent, post, conversation_id)
        )
    if not log:
        raise Refusal(422, "invalid_history", "A new thread's last message must be a user message.")
    if post and not body.resume and log.last_run.status in ("failed", "cancelled"):
        return await runs.carry_on(conversation_id, Post())  # the frontend's "try again"
    return await runs.follow(conversation_id)


async def _thread_log(runs: Runs, conversation_id: str, post: Post | None) -> Log:
    """Empty for a new thread."""
    try:
        _, log = await runs.store.load_for_run(conversation_id)
    except Refusal as refusal:
        if refusal.code != "not_found":
            raise
        return Log()
    if post and any(entry.is_unread and entry.facts.get("client_id") == post.client_id for entry in log):
        _, log = await runs.store.load(conversation_id)  # only its text can tell whether it was edited
    return log


def _post(message: UserMessage) -> Post:
    given = message.content
    content = (
        given if isinstance(given, str) else [part.model_dump(include={"type", "text"}) for part in given]
    )
    return Post([{"role": "user", "content": content}], client_id=message.id)


async def _answer(
    runs: Runs, conversation_id: str, log: Log, answer: ResumeEntry, *, moving_on: bool
) -> Follower | None:
    """A client must answer every interrupt to go on, even one that staff or the clock have settled."""
    requests = {
        approval_id(conversation_id, each.seq): each for each in log if each.kind == "approval_requested"
    }
    if (request := requests.get(answer.interrupt_id)) is None:
        raise not_found("interrupt in this thread")
    is_open = request is log[-1]
    may_decide = not is_withheld(request, for_user=runs.caller.is_user)
    if answer.status == "resolved" and (is_open or may_decide):
        return await runs.decide(answer.interrupt_id, _decision(answer.payload))
    if not is_open:
        return None
    if moving_on or not may_decide:
        return await runs.cancel(conversation_id)
    return await runs.decide(answer.interrupt_id, Decision(False, "The question was dismissed."))


def _decision(payload: object) -> Decision:
    fields = as_object(payload)
    approved, reason = fields.get("approved", fields.get("approve", payload)), fields.get("reason")
    if not isinstance(approved, bool):
        raise Refusal(422, "invalid_request", 'resume: the payload needs "approved": true or false.')
    if fields.get("editedArgs") is not None:
        raise Refusal(422, "invalid_request", "resume: arguments cannot be edited. Refuse, and ask again.")
    return Decision(approved, reason[:2000] if isinstance(reason, str) else None)
