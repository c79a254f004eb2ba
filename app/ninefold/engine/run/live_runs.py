"""What a client that follows a run needs of its replica. Only the worker changes it."""

from dataclasses import dataclass, field

from ninefold.engine.leased_run import LeasedRun
from ninefold.engine.run.polling import SharedPoll
from ninefold.errors import RequestError


@dataclass
class LiveRuns:
    poll: SharedPoll  # For the runs that other replicas drive.
    leased: dict[str, LeasedRun] = field(default_factory=dict)  # Those driven here, by conversation.
    draining: bool = False
    drained_at: float | None = None

    def refuse_if_draining(self) -> None:
        if self.draining:
            raise RequestError("draining", "This replica is shutting down.", retry_after=1)
