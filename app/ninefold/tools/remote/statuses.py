"""What an HTTP status other than 2xx means for a call."""

from ninefold.tools.authoring import TransientError
from ninefold.tools.executor import Unauthorized
from ninefold.tools.results import Result, failure


def from_status(status: int, text: str) -> Result:
    """Raises what the executor has a strategy for."""
    said = f"the server answered {status}"
    if status == 401:
        raise Unauthorized(said)
    if status == 403:
        raise PermissionError(said)
    if status == 429:
        raise TransientError(said)
    if status >= 500 or status in (408, 499):  # gateways send those two when they stop waiting
        raise ConnectionError(said)
    if status >= 400:
        return failure(f"http_{status}", f"The service refused the call. {text[:1000]}".strip(), "failed")
    # Servers also redirect after a write that they have carried out.
    return failure(
        f"http_{status}", "The service redirected. A change may have been made: do not try again.", "yes"
    )
