"""Running jobs on threads that update the matrices without locks."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from w2v_cli.corpus.spool import Spool
from w2v_cli.kernels.state import new_workspace
from w2v_cli.kernels.train import train_job
from w2v_cli.training.guard import Guard
from w2v_cli.training.ledger import Ledger, Outcome
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import HotRows, Weights

TICK = 0.1  # seconds between reports


class LockFreeThreads:
    def __init__(self, weights: Weights, schedule: Schedule, spool: Spool, ledger: Ledger, guard: Guard) -> None:
        self._plan, self._schedule, self._spool, self._ledger, self._guard = (
            weights.plan,
            schedule,
            spool,
            ledger,
            guard,
        )
        self._ids, self._idle, self._busy, self._open = spool.mapped(), threading.Condition(), 0, False
        self._failure: Exception | None = None
        self._hands = [HotRows(weights, thread) for thread in range(weights.threads)]
        self._spaces = [new_workspace(weights.plan, hand.network, schedule.windows) for hand in self._hands]
        # Compile here, where Ctrl-C need not wait for it.
        nothing = schedule.job(0)._replace(start=0, stop=0)
        train_job(weights.plan, self._hands[0].network, schedule.windows, self._ids, nothing, *self._spaces[0])
        self._hands[0].merge()

    def run(self, should_pause: Callable[[], bool]) -> None:
        """Train to the end of the open epoch, or until `should_pause` says so."""
        self._open = True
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
        with self._idle:
            self._open = False
            self._idle.wait_for(lambda: not self._busy)
        if self._failure:
            raise self._failure

    def _work(self, thread: int) -> None:
        with self._idle:
            self._busy += 1
        try:
            self._take_jobs(thread)
        except Exception as error:
            self._failure, self._open = error, False
        finally:
            with self._idle:
                self._busy -= 1
                self._idle.notify_all()

    def _take_jobs(self, thread: int) -> None:
        hand, space, schedule = self._hands[thread], self._spaces[thread], self._schedule
        hand.merge()
        while self._open and (number := self._ledger.take()) is not None:
            job = schedule.job(number)
            outcome = Outcome(*train_job(self._plan, hand.network, schedule.windows, self._ids, job, *space))
            hand.merge()
            self._spool.release(job.start, job.stop)
            self._ledger.record(outcome)
            self._guard.check_job(self._ledger.epoch, outcome)
