"""From a client's input, takes only its newest user message and its answers to interrupts."""

from dataclasses import replace
from functools import partial

from ag_ui import core
from fastapi import Depends, Response

from ninefold.api.access import CallerCommands
from ninefold.api.json_body import new_router
from ninefold.api.protocols import sse
from ninefold.api.protocols.agui.inputs import RunAgentInput, limit_parts
from ninefold.api.protocols.agui.stream import run_frames
from ninefold.domain.entries import UserMessage
from ninefold.domain.jsontext import as_object, digest
from ninefold.domain.state import ConversationState
from ninefold.errors import RequestError, not_found
from ninefold.service.answers import Accepted
from ninefold.service.commands import Commands, Decision
from ninefold.service.new_runs import Post
from ninefold.service.subscription import Subscription
from ninefold.service.views import approval_id, is_withheld
from ninefold.store.runs.idempotency import IdempotencyRecord

router = new_router("Runs")


@router.post(
    "/agents/{agent}/ag-ui",
    response_class=Response,
    responses={200: sse.DOCUMENTED},
    dependencies=[Depends(limit_parts)],
)
async def run_ag_ui(agent: str, body: RunAgentInput, commands: CallerCommands) -> Response:
    """AG-UI 1.0. A thread is one conversation of this tenant, user and agent."""
    thread = digest(
        commands.caller.tenant.id, commands.caller.user, commands.queries.agent(agent).name, body.thread_id
    )
    outcome = await _carry_out(replace(commands, streaming=True), agent, f"conv_{thread[:20]}", body)
    if isinstance(outcome, Subscription):
        return sse.event_stream(run_frames(outcome, body))
    subscription = await commands.queries.subscribe(outcome.conversation_id)
    on_busy = commands.queries.serving(subscription.conversation).config.on_busy
    interrupts = outcome.status == "with_staff" or on_busy == "interrupt"
    is_its_turn = partial(
        _has_left_the_queue, subscription.state, body.messages[-1].id, interrupts=interrupts
    )
    return sse.event_stream(run_frames(subscription, body, is_its_turn))


def _has_left_the_queue(state: ConversationState, client_id: str, *, interrupts: bool) -> bool:
    """Or it is behind an approval, which the client must be told of."""
    if (approval := state.run.open_approval) and (approval.request.approver == "staff" or not interrupts):
        return True
    return any(isinstance(each, UserMessage) and each.client_id == client_id for each in reversed(state.log))


async def _carry_out(
    commands: Commands, agent: str, conversation_id: str, body: RunAgentInput
) -> Subscription | Accepted:
    last = body.messages[-1] if body.messages else None
    post = _post(last) if isinstance(last, core.UserMessage) else None
    state = await _thread_state(commands, conversation_id, post)
    forms = [post.messages, commands.for_hashing(post.messages)] if post else []  # It may be stored masked.
    is_new = post is not None and all([each.message] not in forms for each in _with_its_id(state, post))
    for answer in body.resume or ():
        if subscription := await _answer(commands, conversation_id, state, answer, moving_on=is_new):
            if not is_new:
                return subscription
            await subscription.settled()
    if post and is_new:
        # Two copies of this request may be on their way at once.
        once = replace(
            commands,
            record=IdempotencyRecord(digest(conversation_id, post.client_id, forms[-1]), "ag-ui"),
        )
        return await (
            once.carry_on(conversation_id, post) if state.log else once.create(agent, post, conversation_id)
        )
    if not state.log:
        raise RequestError("invalid_history", "A new thread's last message must be a user message.")
    if post and not body.resume and state.can_resume:
        return await commands.carry_on(conversation_id, Post())  # the frontend's "try again"
    return await commands.queries.subscribe(conversation_id)


async def _thread_state(commands: Commands, conversation_id: str, post: Post | None) -> ConversationState:
    """Empty for a new thread."""
    try:
        _, state = await commands.queries.store.load_for_run(conversation_id)
    except RequestError as error:
        if error.code != "not_found":
            raise
        return ConversationState()
    if post and any(each.is_unread for each in _with_its_id(state, post)):
        # Only its text can tell whether it was edited.
        _, state = await commands.queries.store.load(conversation_id)
    return state


def _with_its_id(state: ConversationState, post: Post) -> list[UserMessage]:
    return [each for each in state.log if isinstance(each, UserMessage) and each.client_id == post.client_id]


def _post(message: core.UserMessage) -> Post:
    given = message.content
    content = (
        given if isinstance(given, str) else [part.model_dump(include={"type", "text"}) for part in given]
    )
    return Post([{"role": "user", "content": content}], client_id=message.id)


async def _answer(
    commands: Commands,
    conversation_id: str,
    state: ConversationState,
    answer: core.ResumeEntry,
    *,
    moving_on: bool,
) -> Subscription | None:
    """A client must answer every interrupt to go on, even one that staff or the clock have settled."""
    approvals = {approval_id(conversation_id, seq): each for seq, each in state.approvals.items()}
    if (approval := approvals.get(answer.interrupt_id)) is None:
        raise not_found("interrupt in this thread")
    is_open = approval is state.run.open_approval
    may_decide = not is_withheld(approval.request, for_user=commands.caller.is_user)
    if answer.status == "resolved" and (is_open or may_decide):
        return await commands.decide(answer.interrupt_id, _decision(answer.payload))
    if not is_open:
        return None
    if moving_on or not may_decide:
        return await commands.cancel(conversation_id)
    return await commands.decide(answer.interrupt_id, Decision(False, "The question was dismissed."))


def _decision(payload: object) -> Decision:
    fields = as_object(payload)
    approved, reason = fields.get("approved", fields.get("approve", payload)), fields.get("reason")
    if not isinstance(approved, bool):
        raise RequestError("invalid_request", 'resume: the payload needs "approved": true or false.')
    if fields.get("editedArgs") is not None:
        raise RequestError("invalid_request", "resume: arguments cannot be edited. Refuse, and ask again.")
    return Decision(approved, reason[:2000] if isinstance(reason, str) else None)
