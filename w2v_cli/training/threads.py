"""Running jobs on threads, which can be paused between jobs."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from w2v_cli.corpus.spool import Spool
from w2v_cli.kernels.state import new_workspace
from w2v_cli.kernels.train import train_job
from w2v_cli.training.guard import Guard
from w2v_cli.training.ledger import Ledger, Outcome
from w2v_cli.training.rounds import Rounds
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import HotRows, Weights

TICK = 0.1  # seconds between reports


class Executor:
    def __init__(self, workers: int, ledger: Ledger, guard: Guard) -> None:
        self._workers, self._ledger, self._guard = workers, ledger, guard
        self._idle, self._busy, self._open = threading.Condition(), 0, False
        self._failure: BaseException | None = None

    def run(self, should_pause: Callable[[], bool]) -> None:
        """Train to the end of the open epoch, or until `should_pause` says so."""
        self._open = True
        with ThreadPoolExecutor(self._workers) as pool:
            try:
                workers = [pool.submit(self._work, thread) for thread in range(self._workers)]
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
        if failure := self._failure:
            self._failure = None if isinstance(failure, KeyboardInterrupt) else failure  # that one is told once
            raise failure

    def _work(self, thread: int) -> None:
        with self._idle:
            self._busy += 1
        try:
            self._take_jobs(thread)
        except BaseException as error:
            self._failure, self._open = error, False
        finally:
            with self._idle:
                self._busy -= 1
                self._idle.notify_all()

    def _take_jobs(self, thread: int) -> None:
        """For as long as it is open."""
        raise NotImplementedError

    def _record(self, outcome: Outcome) -> None:
        self._ledger.record(outcome)
        self._guard.check_job(self._ledger.epoch, outcome)


class LockFreeThreads(Executor):
    """Each takes its own jobs, and updates the matrices without locks."""

    def __init__(self, weights: Weights, schedule: Schedule, spool: Spool, ledger: Ledger, guard: Guard) -> None:
        super().__init__(weights.threads, ledger, guard)
        self._plan, self._schedule, self._spool, self._ids = weights.plan, schedule, spool, spool.mapped()
        self._hands = [HotRows(weights, thread) for thread in range(weights.threads)]
        self._spaces = [new_workspace(weights.plan, hand.network, schedule.windows) for hand in self._hands]
        # Compile here, where Ctrl-C need not wait for it.
        nothing = schedule.job(0)._replace(start=0, stop=0)
        train_job(weights.plan, self._hands[0].network, schedule.windows, self._ids, nothing, *self._spaces[0])
        self._hands[0].merge()

    def _take_jobs(self, thread: int) -> None:
        hand, space, schedule = self._hands[thread], self._spaces[thread], self._schedule
        hand.merge()
        while self._open and (number := self._ledger.take()) is not None:
            job = schedule.job(number)
            outcome = Outcome(*train_job(self._plan, hand.network, schedule.windows, self._ids, job, *space))
            hand.merge()
            self._spool.release(job.start, job.stop)
            self._record(outcome)


class InRounds(Executor):
    """All threads work on one round, which is finished before the next."""

    def __init__(self, rounds: Rounds, ledger: Ledger, guard: Guard) -> None:
        super().__init__(1, ledger, guard)
        self._rounds = rounds

    def _take_jobs(self, thread: int) -> None:
        while self._open and (number := self._ledger.take(self._rounds.jobs)) is not None:
            self._record(self._rounds.play(number))
            self._rounds.heed_signals()
