"""What a request holds while it is being served: a place among the requests or streams, and memory."""

from contextlib import ExitStack
from dataclasses import dataclass

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ninefold.auth.callers import Caller
from ninefold.pacing import Pacer
from ninefold.settings import Settings
from ninefold.shares import Holder, Shares
from ninefold.store.conversations.loaded_logs import LoadedLogs, LogMemory

_HELD = "ninefold.held"
_PIECE = 64 * 1024


class Limits:
    def __init__(self, settings: Settings) -> None:
        share, buffered = settings.tenant_share, settings.max_buffered_bytes
        self.requests = Shares("requests", settings.max_requests, share, settings.max_requests_per_user)
        self.streams = Shares("streams", settings.max_streams, share, settings.max_streams_per_user)
        self.bodies = Shares("bytes of request bodies", buffered, share, buffered // 4)
        self.downloads = Shares("bytes of files being downloaded", buffered, share, buffered // 4)
        self.logs = LoadedLogs(settings.max_loaded_bytes, share)
        self.arrivals = Pacer()
        self.body_seconds = settings.body_seconds
        self.send_seconds = settings.send_seconds
        self.header_bytes = settings.max_header_bytes
        self.body_bytes = settings.max_body_bytes
        self.attachment_bytes = settings.max_attachment_bytes
        self.body_values = settings.max_body_values
        self.message_parts = settings.max_message_parts


def hold(request: Request, shares: Shares, holder: Holder, amount: int = 1) -> None:
    """Takes it until the whole answer has been sent, or refuses the request."""
    request.scope[_HELD].enter_context(shares.hold(holder, amount))


def log_memory(request: Request, limits: Limits, caller: Caller) -> LogMemory:
    """A key that speaks for a user gets that user's share, which leaves its own to staff."""
    user = caller.user or caller.thread_user
    memory = LogMemory(limits.logs, Holder(caller.tenant.id, user, has_token=user is not None))
    request.scope[_HELD].callback(memory.release)
    return memory


def hold_until_released(request: Request) -> ExitStack:
    """What is entered on it may be given back before the answer has been sent."""
    held: ExitStack = request.scope[_HELD]
    return held.enter_context(ExitStack())


@dataclass(frozen=True)
class ReleaseAfterAnswer:
    """A large answer goes in pieces. Sent whole, it would wait in the server's buffer, uncounted."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_pieces(message: Message) -> None:
            if len(body := message.get("body", b"")) > _PIECE:
                for start in range(0, len(body), _PIECE):
                    await send({**message, "body": body[start : start + _PIECE], "more_body": True})
                message = {**message, "body": b""}
            await send(message)

        with ExitStack() as scope[_HELD]:
            await self.app(scope, receive, send_in_pieces)
