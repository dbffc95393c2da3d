"""What a run has finished. Whatever runs the jobs takes their numbers from here and reports back."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from w2v_cli.model.model import RunState


class Outcome(NamedTuple):
    """Of one job."""

    pairs: int
    measured: int  # examples whose loss was measured
    loss: float  # summed over those


class Ledger:
    """Jobs go out in order and each one taken is finished, so whenever none is in hand, `state` is a checkpoint."""

    def __init__(self, state: RunState) -> None:
        self.state, self._lock = state, threading.Lock()

    @property
    def epoch(self) -> int:
        """The one that is open, from 1."""
        return len(self.state.losses) + 1

    @property
    def end_of_epoch(self) -> int:
        return self.epoch * self.state.jobs

    @property
    def mean_loss(self) -> float | None:
        return self.state.loss_sum / self.state.loss_count if self.state.loss_count else None

    def take(self, jobs: int = 1) -> int | None:
        """The first of the next jobs of the open epoch, if it has any left."""
        with self._lock:
            if self.state.jobs_done == self.end_of_epoch:
                return None
            self.state.jobs_done += jobs
            return self.state.jobs_done - jobs

    def record(self, outcome: Outcome) -> None:
        with self._lock:
            self.state.pairs += outcome.pairs
            self.state.loss_count += outcome.measured
            self.state.loss_sum += outcome.loss

    def close_epoch(self, scores: Sequence[dict[str, Any]]) -> None:
        losses, evaluations = [*self.state.losses, self.mean_loss], [*self.state.evaluations, *scores]
        # One call, so that an interrupt finds the epoch either open or closed.
        vars(self.state).update(losses=losses, evaluations=evaluations, loss_sum=0.0, loss_count=0)
