"""From a client's input, takes only its newest user message and its answers to interrupts."""

from ag_ui import core
from fastapi import Depends, Request, Response

from ninefold.api.access import UserOrOwner
from ninefold.api.json_body import may_hold_attachments, new_router, with_attachments
from ninefold.api.protocols import sse
from ninefold.api.protocols.agui.inputs import RunAgentInput, limit_parts
from ninefold.api.protocols.agui.stream import refusal_frames, run_frames
from ninefold.api.protocols.threads import ClientThread, IsItsTurn, conversation_id_of
from ninefold.domain.jsontext import as_object
from ninefold.errors import RequestError, not_found
from ninefold.service.approvals import Decision
from ninefold.service.new_runs import Post
from ninefold.service.subscription import Subscription
from ninefold.service.views import is_withheld

router = new_router("Runs")


@router.post(
    "/agents/{agent}/ag-ui",
    response_class=Response,
    responses={200: sse.DOCUMENTED},
    dependencies=[Depends(limit_parts)],
)
@may_hold_attachments(has_history=True)
async def run_ag_ui(agent: str, body: RunAgentInput, access: UserOrOwner, request: Request) -> Response:
    """AG-UI 1.0. A thread is one conversation of this tenant, user and agent."""
    conversation_id = conversation_id_of(access, agent, body.thread_id)
    if body.forces_a_clients_tool:  # CopilotKit asks for suggestions so, in a message that no customer wrote.
        detail = (
            "The request forces one of the client's tools, which this service never calls. Nothing was run."
        )
        return sse.event_stream(refusal_frames(body, RequestError("invalid_tool_choice", detail)))
    with with_attachments(request, body.take_post()) as given:
        post = given if given.messages else None
        thread = await ClientThread.load(access, agent, conversation_id, post)
        subscription, is_its_turn = await _carry_out(thread, post, body.resume or [])
    return sse.event_stream(run_frames(subscription, body, access.service.limits.logs.recent, is_its_turn))


async def _carry_out(
    thread: ClientThread, post: Post | None, answers: list[core.ResumeEntry]
) -> tuple[Subscription, IsItsTurn | None]:
    is_new = post is not None and not thread.stored_as(post)
    for answer in answers:
        if subscription := await _answer(thread, answer, moving_on=is_new):
            if not is_new:
                return subscription, None
            await subscription.settled()
    if post and is_new:
        return await thread.send(post)
    if not thread.state.log:
        raise RequestError("invalid_history", "A new thread's last message must be a user message.")
    return await (thread.try_again() if post and not answers else thread.subscribe()), None


async def _answer(thread: ClientThread, answer: core.ResumeEntry, *, moving_on: bool) -> Subscription | None:
    """A client must answer every interrupt to go on, even one that staff or the clock have settled."""
    access, conversation_id, state = thread.access, thread.conversation_id, thread.state
    if (approval := thread.approval(answer.interrupt_id)) is None:
        raise not_found("interrupt in this thread")
    is_open = approval is state.run.open_approval
    may_decide = not is_withheld(approval.request, for_user=access.caller.is_user)
    if answer.status == "resolved" and (may_decide or (is_open and not moving_on)):
        return await access.approvals.decide(answer.interrupt_id, _decision(answer.payload))
    if not is_open or (moving_on and approval.request.approver == "staff"):
        return None  # The new message leaves it pending.
    if moving_on or not may_decide:
        return await access.commands.cancel(conversation_id, state.run.id)
    return await access.approvals.decide(answer.interrupt_id, Decision(False, "The question was dismissed."))


def _decision(payload: object) -> Decision:
    fields = as_object(payload)
    approved, reason = fields.get("approved", fields.get("approve", payload)), fields.get("reason")
    if not isinstance(approved, bool):
        raise RequestError("invalid_request", 'resume: the payload needs "approved": true or false.')
    if fields.get("editedArgs") is not None:
        raise RequestError("invalid_request", "resume: arguments cannot be edited. Refuse, and ask again.")
    return Decision(approved, reason[:2000] if isinstance(reason, str) else None)
