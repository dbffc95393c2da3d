"""What the two schedulers share: the queue of a run's jobs, and worker threads that can be paused between jobs."""

import abc
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from w2v_cli.model.model import RunState
from w2v_cli.training.divergence import DivergenceCheck

TICK = 0.1  # This many seconds pass between reports of progress.


class Outcome(NamedTuple):
    """What one job did."""

    pairs: int
    measured: int  # The loss was measured on this many examples.
    loss: float  # Their summed loss.


class JobQueue:
    """Hands out the numbers of jobs in order, and adds their outcomes to `progress`.

    Every job that is taken is finished, so whenever no worker is busy, `progress` describes a checkpoint.
    """

    def __init__(self, progress: RunState) -> None:
        self.progress = progress
        self._lock = threading.Lock()

    @property
    def epoch(self) -> int:
        """The number of the open epoch, from 1."""
        return len(self.progress.losses) + 1

    @property
    def end_of_epoch(self) -> int:
        """The number of jobs that are done when the open epoch ends."""
        return self.epoch * self.progress.jobs

    @property
    def mean_loss(self) -> float | None:
        """The mean loss of the open epoch so far."""
        return self.progress.loss_sum / self.progress.loss_count if self.progress.loss_count else None

    def take(self, jobs: int = 1) -> int | None:
        """Take the next jobs and return the number of the first, or return None if the epoch has none left."""
        with self._lock:
            if self.progress.jobs_done == self.end_of_epoch:
                return None
            self.progress.jobs_done += jobs
            return self.progress.jobs_done - jobs

    def record(self, outcome: Outcome) -> None:
        with self._lock:
            self.progress.pairs += outcome.pairs
            self.progress.loss_count += outcome.measured
            self.progress.loss_sum += outcome.loss

    def close_epoch(self, scores: Sequence[dict[str, Any]]) -> None:
        losses = [*self.progress.losses, self.mean_loss]
        evaluations = [*self.progress.evaluations, *scores]
        # One call, so that an interrupt finds the epoch either open or closed.
        vars(self.progress).update(losses=losses, evaluations=evaluations, loss_sum=0.0, loss_count=0)


class Scheduler(abc.ABC):
    """Runs the jobs of an epoch on worker threads, while the main thread stays free to report and to take Ctrl-C."""

    def __init__(self, workers: int, queue: JobQueue, divergence: DivergenceCheck) -> None:
        self._workers = workers
        self._queue = queue
        self._divergence = divergence
        self._changed = threading.Condition()
        self._busy = 0  # This many workers are taking jobs.
        self._running = False  # Workers take another job only while this is set.
        self._failure: BaseException | None = None

    @abc.abstractmethod
    def _take_jobs(self, thread: int) -> None:
        """Train one job after another, while `_running` is set and the queue has any."""

    def run(self, should_pause: Callable[[], bool]) -> None:
        """Train to the end of the open epoch, or until `should_pause` says so."""
        self._running = True
        with ThreadPoolExecutor(self._workers) as pool:
            try:
                workers = [pool.submit(self._work, thread) for thread in range(self._workers)]
                while wait(workers, TICK).not_done and not should_pause():
                    pass
            finally:
                self.halt()

    def halt(self) -> None:
        """Wait for the jobs that are in progress, and raise any worker's error."""
        with self._changed:
            self._running = False
            self._changed.wait_for(lambda: not self._busy)
        failure = self._failure
        if isinstance(failure, KeyboardInterrupt):  # An interrupt is raised only once.
            self._failure = None
        if failure:
            raise failure

    def halt_after_interrupt(self) -> None:
        """Halt again, since an interrupt can arrive anywhere in `run`, even while a thread is starting."""
        self.halt()

    def report(self) -> dict[str, Any]:
        """Return any fields that the scheduler adds to the run's report."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Release whatever the scheduler holds once the outputs are written."""

    def _work(self, thread: int) -> None:
        with self._changed:
            self._busy += 1
        try:
            self._take_jobs(thread)
        except BaseException as error:
            self._failure = error
            self._running = False
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def _record(self, outcome: Outcome) -> None:
        self._queue.record(outcome)
        self._divergence.check_job(self._queue.epoch, outcome.loss, outcome.measured)
