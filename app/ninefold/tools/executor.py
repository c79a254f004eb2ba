"""Runs one call to its result. A tool's `effect` decides what may be tried again.

the attempt           read       idempotent                  write
TransientError        retry      retry                       retry
timeout, lost link    retry      retry, with the same key    outcome_unknown
any other exception   fails      unknown, under its code     unknown, under its code
attempts spent        fallback, else skip; but outcome_unknown if any attempt may have taken effect

A server may ask for a wait. One that is too long to sit through counts as having spent the attempts.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from json import JSONDecodeError

from ninefold.backoff import backoff, jitter
from ninefold.domain.entries import Ran
from ninefold.domain.jsontext import Json
from ninefold.telemetry.logs import Logger
from ninefold.tools import threads
from ninefold.tools.authoring import AbortRun, Context, Handoff, ToolError, TransientError
from ninefold.tools.definition import Invoke, Tool
from ninefold.tools.exceptions import is_clean, is_cut_off, may_have_arrived
from ninefold.tools.results import Result, failure, handed_off, returned, unknown_outcome, within_limit

STRATEGIES = ("retry", "fallback", "skip", "abort")
LONGEST_WAIT = 30  # seconds, unless the tool's timeout is longer

_MAY_HAVE_RUN = "It may have taken effect: do not try again. Tell the user."
_IN_DOUBT = "It may have taken effect: do not try again. Say that staff will check it."

_is_unsent: ContextVar[bool] = ContextVar("is_unsent", default=False)


class Unauthorized(AbortRun):
    """A remote tool refused our credentials, so the call had no effect."""


class RemoteError(Exception):
    """An MCP server answered a call with an error. It may have done its work first."""


class RetryAfter(Exception):
    """A remote server's fault, which may say how many seconds to wait."""

    def __init__(self, message: str, seconds: float | None) -> None:
        super().__init__(message)
        self.seconds = seconds or 0


class TurnedAway(RetryAfter, TransientError):
    """The call had no effect."""


class ServerFault(RetryAfter, ConnectionError):
    """The call may have had its effect."""


_DELIBERATE = (ToolError, Handoff, AbortRun, TransientError, PermissionError, RemoteError)


@contextmanager
def nothing_sent() -> Iterator[None]:
    """Marks a wait before a call is sent, as for a token. An attempt that times out there had no effect."""
    _is_unsent.set(True)
    yield
    _is_unsent.set(False)  # On purpose not in a `finally`: after a timeout, the attempt reads it.


@dataclass
class Execution:
    tool: Tool
    context: Context
    values: Json
    logger: Logger
    # It is asked, with `in_doubt`, before a write is tried again.
    before_retry: Callable[[bool], Awaitable[Result | None]]
    count: Callable[[str], None]  # told of each strategy as it is used
    in_doubt: bool = False  # an earlier attempt may have taken effect
    _recoveries: list[str] = field(default_factory=list)
    _attempt: int = 0

    async def run(self) -> Result:
        result = within_limit(await self._recover())
        for strategy in result.recoveries:  # The service's own tools can recover by themselves.
            self._recoveries.append(strategy)
            self.count(strategy)
        return replace(result, recoveries=tuple(self._recoveries)) if self._recoveries else result

    async def _recover(self) -> Result:
        options = self.tool.options
        threads.caller.set((self.context.tenant, options))
        while isinstance(outcome := await self._try(self.tool.invoke), BaseException):
            is_spent = self._attempt >= options.attempts or isinstance(outcome, threads.Stuck)
            is_too_long = _wait(outcome) > max(options.timeout, LONGEST_WAIT)
            if is_spent or is_too_long or (self.in_doubt and options.effect == "write"):
                break
            self._use("retry", outcome)
            asked = _wait(outcome) and jitter(_wait(outcome)) + 0.01  # A timer may fire a little early.
            await asyncio.sleep(max(backoff(options.backoff, self._attempt), asked))
        if isinstance(outcome, BaseException) and self.tool.fallback and not self.in_doubt:
            self._use("fallback", outcome)
            outcome = await self._try(self.tool.fallback)
        if isinstance(outcome, Result):
            # After an attempt that was cut off, "already refunded" may be that attempt's own doing.
            return replace(outcome, ran="yes") if self.in_doubt and outcome.ran == "failed" else outcome
        if self.in_doubt:
            self.logger.error("tool_cut_off", error=outcome)
            return unknown_outcome()
        self._use("skip", outcome)
        when = f" It can be tried again in {math.ceil(_wait(outcome))} seconds." if _wait(outcome) else ""
        message = f"The service is unavailable and nothing changed.{when} Tell the user."
        return failure("service_unavailable", message, "failed")

    async def _try(self, invoke: Invoke) -> Result | BaseException:
        """One attempt: its result, or the error if the service could not be reached."""
        if self._attempt and not self.tool.is_read and (refusal := await self.before_retry(self.in_doubt)):
            return refusal
        self._attempt += 1
        context = replace(self.context)  # Each attempt starts with nothing remembered.
        timeout = asyncio.timeout(self.tool.options.timeout)
        _is_unsent.set(False)
        try:
            async with timeout:
                value = await invoke(context, self.values)
            if timeout.expired():
                raise TimeoutError
            result = self._result_of(value)
            if self.in_doubt and result.outcome == "http_409":
                raise ConnectionError("the server is still working on an earlier attempt")
            return replace(result, remembered=dict(context.remembered)) if context.remembered else result
        except (Exception, BaseExceptionGroup, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            if timeout.expired() and _is_unsent.get():
                return error
            # Once we have cut it off, the tool's own account of what happened counts for nothing.
            if timeout.expired() or self._is_cut_off(error):
                self.in_doubt = not self.tool.is_read
                if timeout.expired() or not isinstance(error, Handoff | AbortRun):
                    return error
            return error if isinstance(error, TransientError) else self._conclude(error)

    def _is_cut_off(self, error: BaseException) -> bool:
        """A tool's word that nothing happened does not hold if it is an answer to a timeout or a 5xx."""
        if isinstance(error, _DELIBERATE) or is_clean(error, self.tool.options.clean_exceptions):
            return not (self.tool.is_read or self.tool.is_remote) and may_have_arrived(error)
        return is_cut_off(error)

    def _result_of(self, value: object) -> Result:
        if not isinstance(value, Result):
            return returned(value, self.tool)
        return replace(value, ran="yes") if self.tool.is_read and value.ran == "unknown" else value

    def _conclude(self, error: BaseException) -> Result:
        is_read = self.tool.is_read
        advice = "Tell the user." if is_read else _IN_DOUBT
        crashed: Ran = "yes" if is_read else "unknown"
        if isinstance(error, RemoteError):
            if self.tool.has_clean_errors:
                return failure("remote_error", str(error), "failed")
            return failure("remote_error", f"{error}\n{_MAY_HAVE_RUN}", "yes")
        if isinstance(error, Handoff):
            # Nothing says that a write raised it before it had done its work.
            result = handed_off(error.reason, None if is_read else "yes")
            return replace(unknown_outcome(), handoff=result.handoff) if self.in_doubt else result
        if isinstance(error, ToolError):
            is_unknown = error.code == "outcome_unknown" and not is_read
            return failure(str(error.code), str(error.message), "unknown" if is_unknown else "failed")
        is_listed = is_clean(error, self.tool.options.clean_exceptions)
        if is_listed and not isinstance(error, AbortRun | PermissionError):
            return failure("tool_failed", str(error) or type(error).__name__, "failed")
        self.logger.error("tool_exception", error=error)
        # With an errno it is the system's, as when a receipt cannot be saved after the refund was paid.
        if isinstance(error, PermissionError) and (is_read or is_listed or error.errno is None):
            message = "This is not allowed for this user. Tell them; do not try again."
            return unknown_outcome() if self.in_doubt else failure("forbidden", message, "failed")
        if isinstance(error, AbortRun | FileNotFoundError):
            self._use("abort", error)
            if self.in_doubt:
                return replace(unknown_outcome(), aborted=True)
            if is_read or is_listed or isinstance(error, Unauthorized):
                return failure("tool_aborted", "The tool stopped the run.", aborted=True)
            return failure("tool_aborted", f"The tool stopped the run. {advice}", crashed, aborted=True)
        if isinstance(error, JSONDecodeError):
            self._use("skip", error)
            return failure("malformed_response", f"The service's answer was unreadable. {advice}", crashed)
        return failure("tool_failed", f"The tool failed. {advice}", crashed)

    def _use(self, strategy: str, error: BaseException) -> None:
        self._recoveries.append(strategy)
        self.count(strategy)
        self.logger.warning("tool_recovery_triggered", strategy=strategy, attempt=self._attempt, error=error)


def _wait(error: BaseException) -> float:
    return error.seconds if isinstance(error, RetryAfter) else 0
