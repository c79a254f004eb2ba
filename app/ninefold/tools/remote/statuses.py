"""What an HTTP status other than 2xx means for a call."""

from collections.abc import Mapping

from ninefold.backoff import retry_after_seconds
from ninefold.telemetry.secrets import Redactor
from ninefold.tools.executor import ServerFault, TurnedAway, Unauthorized
from ninefold.tools.results import Result, failure


def from_status(status: int, text: str, wait: float | None = None) -> Result:
    """Raises what the executor has a strategy for."""
    said = f"the server answered {status}"
    if status == 401:
        raise Unauthorized(said)
    if status == 403:
        raise PermissionError(said)
    if status in (407, 429):  # a proxy sends the first
        raise TurnedAway(said, wait)
    if is_retryable(status):
        raise ServerFault(said, wait)
    if status >= 400:
        message = f"The service refused the call. {redacted_start(text, 1000)}"
        return failure(f"http_{status}", message.strip(), "failed")
    # Servers also redirect after a write that they have carried out.
    message = "The service redirected. A change may have been made: do not try again."
    return failure(f"http_{status}", message, "unknown")


def is_retryable(status: int) -> bool:
    return status >= 500 or status in (407, 408, 429, 499)  # gateways send 408 and 499 when they stop waiting


def asked_wait(headers: Mapping[str, str]) -> float | None:
    return retry_after_seconds(headers.get("retry-after"), headers.get("date"))


def redacted_start(text: str, length: int) -> str:
    """Tokens are taken out first, since one that was cut in two would not be found later."""
    return Redactor()(text)[:length]
