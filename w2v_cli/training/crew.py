"""Worker threads that take jobs in order. Every job taken is finished, so a pause leaves no gaps."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.kernels.state import new_workspace
from w2v_cli.kernels.train import train_job
from w2v_cli.model import RunState
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import HotRows, Weights

TICK = 0.1  # seconds between reports
STEADY = 100  # examples, for their mean loss to be a yardstick: a job far above the best one has diverged


class Diverged(W2VError):
    def __init__(self, epoch: int, rate: float) -> None:
        super().__init__(
            f"training diverged in epoch {epoch}, so its vectors were not written; lower --lr from {rate:g}"
        )


class Crew:
    def __init__(self, weights: Weights, schedule: Schedule, spool: Spool, state: RunState) -> None:
        self.weights, self.schedule, self.spool, self.state = weights, schedule, spool, state
        self.ids, self._lock, self._last = spool.mapped(), threading.Condition(), 0
        self._busy = 0
        self._failure: Exception | None = None
        self._hands = [HotRows(weights, thread) for thread in range(weights.threads)]
        self._spaces = [new_workspace(weights.plan, hand.network, schedule.windows) for hand in self._hands]
        # An untrained model loses about log 2 on each column, plus any offset in its scores.
        self._best_loss = 3 * (weights.network.column_count + 1) * np.log(2)
        self._slack = 40 + 20 * float(np.abs(weights.bias_column).max())
        # Compile here, where Ctrl-C need not wait for it.
        nothing = schedule.job(0)._replace(start=0, stop=0)
        train_job(weights.plan, self._hands[0].network, schedule.windows, self.ids, nothing, *self._spaces[0])
        self._hands[0].merge()

    def run(self, last: int, should_pause: Callable[[], bool]) -> None:
        """Train up to job `last`, or until `should_pause` says so."""
        self._last = last
        with ThreadPoolExecutor(len(self._hands)) as pool:
            try:
                workers = [pool.submit(self._work, thread) for thread in range(len(self._hands))]
                while wait(workers, TICK).not_done and not should_pause():
                    pass
            finally:
                self.halt()

    def halt(self) -> None:
        """Wait for the jobs in hand, and raise any worker's error.

        An interrupt can strike anywhere in `run`, even while a thread is starting, so call this again after one.
        """
        with self._lock:
            self._last = 0
            self._lock.wait_for(lambda: not self._busy)
        if self._failure:
            raise self._failure

    def _work(self, thread: int) -> None:
        with self._lock:
            self._busy += 1
        try:
            self._take_jobs(thread)
        except Exception as error:
            self._failure, self._last = error, 0
        finally:
            with self._lock:
                self._busy -= 1
                self._lock.notify_all()

    def _take_jobs(self, thread: int) -> None:
        hand, space, state, schedule = self._hands[thread], self._spaces[thread], self.state, self.schedule
        hand.merge()
        while True:
            with self._lock:
                if (number := state.jobs_done) >= self._last:
                    return
                job = schedule.job(number)
                state.jobs_done += 1
            pairs, measured, loss = train_job(self.weights.plan, hand.network, schedule.windows, self.ids, job, *space)
            hand.merge()
            self.spool.release(job.start, job.stop)
            with self._lock:
                state.pairs += pairs
                state.loss_count += measured
                state.loss_sum += loss
                if measured >= STEADY:
                    self._best_loss = min(self._best_loss, loss / measured)
            if not loss <= (3 * self._best_loss + self._slack) * measured:
                raise Diverged(number // schedule.jobs + 1, schedule.settings.rate)
