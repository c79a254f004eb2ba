"""A conversation that its client names, and whose whole history that client posts each time.

AG-UI and the AI SDK both work so. Only a message that is new counts, and the stored history is the truth.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ninefold.api.replica import Access
from ninefold.domain.attachments import attachments_of
from ninefold.domain.entries import UserMessage, approval_id, message_id
from ninefold.domain.jsontext import Json, digest
from ninefold.domain.messages import plain_text
from ninefold.domain.runs import Approval
from ninefold.domain.state import ConversationState
from ninefold.errors import RequestError
from ninefold.service.answers import Accepted
from ninefold.service.new_runs import Post
from ninefold.service.subscription import Subscription
from ninefold.store.runs.idempotency import IdempotencyRecord

IsItsTurn = Callable[[], bool]

_KNOWN_SECONDS = 365 * 86400  # A client may keep its history, and post it again, long after an erasure.


def conversation_id_of(access: Access, agent: str, *names: str) -> str:
    """A thread is one conversation of a tenant, a user and an agent."""
    caller = access.caller
    user = caller.user or caller.thread_user
    return f"conv_{digest(caller.tenant.id, user, access.agents.named(agent).name, *names)[:20]}"


@dataclass(frozen=True)
class ClientThread:
    access: Access
    agent: str
    conversation_id: str
    state: ConversationState  # It is empty for a new thread.

    @classmethod
    async def load(
        cls, access: Access, agent: str, conversation_id: str, post: Post | None
    ) -> "ClientThread":
        try:
            _, state = await access.store.load_for_run(conversation_id)
        except RequestError as error:
            if error.code != "not_found":
                raise
            state = ConversationState()
        thread = cls(replace(access, streaming=True, with_history=True), agent, conversation_id, state)
        if post and any(each.is_unread for each in thread._with_its_id(post)):
            # Only its text can tell whether it was edited.
            return replace(thread, state=(await access.store.load(conversation_id))[1])
        return thread

    def stored_as(self, post: Post, *, is_edit: bool = False) -> UserMessage | None:
        """None if the post's message is new, or differs from its newest stored version."""
        newest = self._with_its_id(post)[-1:]
        return next((each for each in newest if self.says_the_same(each, post, is_edit=is_edit)), None)

    def says_the_same(self, stored: UserMessage, post: Post, *, is_edit: bool = False) -> bool:
        """It may be stored masked. A client that has reloaded the thread holds it without its files."""
        [message] = post.messages
        given, kept = ({each.id for each in files} for files in (attachments_of(message), stored.attachments))
        has_its_files = given == kept or not (given or is_edit)
        return has_its_files and self._has_text(stored, post)

    def _has_text(self, stored: UserMessage, post: Post) -> bool:
        return _text(stored.message) in map(
            _text, (*post.messages, *self.access.agents.for_hashing(post.messages))
        )

    def _with_its_id(self, post: Post) -> list[UserMessage]:
        users = (each for each in self.state.log if isinstance(each, UserMessage))
        return [each for each in users if post.client_id == shown_id(self.conversation_id, each)]

    def approval(self, wanted_id: str) -> Approval | None:
        """It may be open or settled. None if this thread has no approval with that id."""
        named = {approval_id(self.conversation_id, seq): each for seq, each in self.state.approvals.items()}
        return named.get(wanted_id)

    async def send(self, post: Post) -> tuple[Subscription, IsItsTurn | None]:
        """If the message starts no run at once, the function says when it has nothing more to wait for."""
        [text] = map(_text, self.access.agents.for_hashing(post.messages))
        # An edit may be undone. The earlier versions with this text then give it a new key.
        versions = [each.seq for each in self._with_its_id(post) if self._has_text(each, post)]
        key = digest(self.conversation_id, post.client_id, [{"role": "user", "content": text}], *versions)
        # Two copies of this request may be on their way at once, and one may come after an erasure.
        once = replace(self.access, record=IdempotencyRecord(key, "ag-ui", _KNOWN_SECONDS))
        outcome: Subscription | Accepted = await (
            once.commands.post_or_resume(self.conversation_id, post)
            if self.state.log
            else once.commands.create(
                self.agent, replace(post, user=once.caller.thread_user), self.conversation_id
            )
        )
        if isinstance(outcome, Subscription):
            return outcome, None
        subscription = await self.subscribe()
        on_busy = self.access.agents.serving(subscription.conversation).config.on_busy
        interrupts = outcome.status == "with_staff" or on_busy == "interrupt"
        return subscription, partial(
            _has_left_the_queue, subscription.state, post.client_id, interrupts=interrupts
        )

    async def subscribe(self) -> Subscription:
        return await self.access.queries.subscribe(self.conversation_id)

    async def try_again(self) -> Subscription:
        """Resumes a run that failed, which may then read but not write. Any other is only shown."""
        if self.state.can_resume and self.state.run.status == "failed":
            resumed = await self.access.commands.post_or_resume(self.conversation_id, Post(is_retry=True))
            assert isinstance(resumed, Subscription)
            return resumed
        return await self.subscribe()


def shown_id(conversation_id: str, entry: UserMessage) -> str:
    """The id by which a client knows a user's message: its own, if it gave one."""
    return message_id(conversation_id, entry) if entry.client_id is None else entry.client_id


def _text(message: Json) -> str:
    return plain_text(message.get("content"))


def _has_left_the_queue(state: ConversationState, client_id: str | None, *, interrupts: bool) -> bool:
    """Also true while it waits behind a request for consent, which the client must be told of."""
    if (approval := state.run.open_approval) and approval.request.approver == "user" and not interrupts:
        return True
    return any(isinstance(each, UserMessage) and each.client_id == client_id for each in reversed(state.log))
