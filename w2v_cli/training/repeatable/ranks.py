"""Training in rounds on several processes.

The first rank runs as if it were alone, but its rounds and its snapshots are requests that every rank carries out. The
other ranks do nothing but serve those requests.
"""

import contextlib
import itertools
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from w2v_cli.corpus.spool import Spool
from w2v_cli.model.matrix import ComputedMatrix, Matrix, all_finite
from w2v_cli.training.divergence import Diverged
from w2v_cli.training.initialise import Snapshot, TrainState
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.repeatable.rounds import RepeatableScheduler, Rounds
from w2v_cli.training.repeatable.row_exchange import RowExchange
from w2v_cli.training.workers import JobQueue, Outcome, Scheduler

_SIGNAL_DELAY = 0.3  # A signal that was sent to all ranks reaches the first within this many seconds.


def repeatable_scheduler(state: TrainState, spool: Spool, queue: JobQueue, processes: SingleProcess) -> Scheduler:
    """Return the first process's scheduler. Any other stays in this call, serving, until the first one stops."""
    if processes.size == 1:
        return RepeatableScheduler(Rounds(state, spool), queue, state.divergence)
    rounds = DistributedRounds(processes, state, spool)
    if not processes.is_first:
        rounds.serve()
    return DistributedScheduler(rounds, queue)


class DistributedScheduler(RepeatableScheduler):
    """The first rank's scheduler."""

    def __init__(self, rounds: "DistributedRounds", queue: JobQueue) -> None:
        super().__init__(rounds, queue, rounds.state.divergence)
        self._ranks = rounds

    def report(self) -> dict[str, Any]:
        return self._ranks.traffic()

    def close(self) -> None:
        self._ranks.requests.shutdown()

    def halt_after_interrupt(self) -> None:
        with contextlib.suppress(KeyboardInterrupt):  # The other ranks pass on the same interrupt.
            self.halt()


class DistributedRounds(Rounds):
    """One rank's share of the rounds."""

    def __init__(self, processes: SingleProcess, state: TrainState, spool: Spool) -> None:
        self.processes = processes
        self.state = state
        self.requests = ThreadPoolExecutor(1)  # Requests run here, so that Ctrl-C never cuts one short.
        bounds = list(itertools.accumulate(state.corpus.lengths, initial=0))
        self._held = range(bounds[processes.rank], bounds[processes.rank + 1])
        self._complete_last_job(spool, bounds)
        super().__init__(state, spool, self._held.start)
        self._exchange = RowExchange(processes, self.weights, self.parts, state.rates)
        self._interrupt: KeyboardInterrupt | None = None
        self._bytes_sent_in_rounds = 0
        state.take_snapshot = self._snapshot

    def _complete_last_job(self, spool: Spool, bounds: list[int]) -> None:
        """A job belongs to the rank that holds its start, so that rank gets the rest of it from the ranks after."""
        length = bounds[-1]
        jobs = self.state.schedule.jobs
        messages = []
        for rank in range(self.processes.size):
            end_of_last_job = length * -(-bounds[rank + 1] * jobs // length) // jobs
            needed = end_of_last_job - self._held.start
            is_wanted = rank < self.processes.rank and bounds[rank] < bounds[rank + 1] and needed > 0
            messages.append(spool.head(needed) if is_wanted else np.zeros(0, np.int32))
        for ids in self.processes.alltoall(messages):
            spool.append(ids)

    # The first rank calls these.

    def _on_every_rank(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Have every rank call one of this class's methods, and return their results."""
        return self.requests.submit(self._answer, (method.__name__, arguments)).result()

    def train(self, number: int) -> Outcome:
        sums, interrupts = zip(*self._on_every_rank(self._train_round, number), strict=True)
        self._interrupt = next(filter(None, interrupts), None)
        return self.outcome(np.sum(sums, axis=0))  # A part's row is zero on all ranks but one, so this is exact.

    def raise_interrupts(self) -> None:
        if interrupt := self._interrupt:
            time.sleep(_SIGNAL_DELAY)
            raise interrupt

    def _snapshot(self) -> Snapshot:
        """Return the values of all ranks. Rows are fetched as they are read, so no rank holds a whole matrix."""
        state = self.state
        words = len(self.weights.trained)
        finite, trained_bits, bias_columns = zip(*self._on_every_rank(self._own_summary), strict=True)
        if not all(finite):
            raise Diverged(state.epoch, state.settings.rate)

        def matrix(side: str) -> Matrix:
            return ComputedMatrix(
                (words, state.settings.dim),
                lambda ids: self._in_order(ids, self._on_every_rank(self._own_rows, side, ids)),
            )

        return Snapshot(
            inputs=matrix("inputs"),
            outputs=matrix("outputs"),
            bias_column=self._in_order(np.arange(words), bias_columns),
            trained=np.unpackbits(np.bitwise_or.reduce(trained_bits), count=words).view(bool),
        )

    def _in_order(self, words: np.ndarray, shares: Sequence[np.ndarray]) -> np.ndarray:
        """Merge the rows that each rank holds for some words."""
        whole = np.empty((len(words), *shares[0].shape[1:]), np.float32)
        ranks = self.parts.rank_of(words)
        for rank, share in enumerate(shares):
            whole[ranks == rank] = share
        return whole

    def traffic(self) -> dict[str, Any]:
        """Return the bytes that all ranks sent, those sent during rounds, and the mean time that a rank waited."""
        sent, sent_in_rounds, waited = zip(*self._on_every_rank(self._own_traffic), strict=True)
        return {
            "bytes_sent": sum(sent),
            "training_bytes_sent": sum(sent_in_rounds),
            "waiting_seconds": float(np.mean(waited)),
        }

    # Every rank calls these.

    def serve(self) -> None:
        """Carry out the first rank's requests. This ends by raising, when the first rank stops."""
        with self._deferring_signals():
            while True:
                self._answer(None)

    def _answer(self, request: tuple[str, tuple[Any, ...]] | None) -> list[Any]:
        name, arguments = self.processes.allgather(request)[0]
        result = getattr(self, name)(*arguments)
        return self.processes.alltoall([result] + [None] * (self.processes.size - 1))

    def _train_round(self, number: int) -> tuple[np.ndarray, KeyboardInterrupt | None]:
        before = self.processes.bytes_sent
        sums = self.train_own_parts(number)
        self._bytes_sent_in_rounds += self.processes.bytes_sent - before
        return sums, self._interrupt

    def _own_summary(self) -> tuple[bool, np.ndarray, np.ndarray]:
        weights = self.weights
        finite = all_finite(weights.inputs) and all_finite(weights.outputs)
        return finite, np.packbits(weights.trained), weights.bias_column

    def _own_rows(self, side: str, words: np.ndarray) -> np.ndarray:
        rows = self.parts.rows[words]
        return getattr(self.weights, side)[rows[rows >= 0]]

    def _own_traffic(self) -> tuple[int, int, float]:
        return self.processes.bytes_sent, self._bytes_sent_in_rounds, self.processes.seconds_waited

    def holds(self, position: int) -> bool:
        return position in self._held

    def gather_pairs(self, list_pairs: Callable[[int], None]) -> None:
        """List the pairs of this rank's jobs, and send each pair to the rank that holds its input."""
        self.on_all_threads(list_pairs)
        current = self.round
        lists = current.lists.view(np.int64).reshape(self.jobs, -1)
        messages: list[dict[int, np.ndarray]] = [{} for _ in range(self.processes.size)]
        for job in np.flatnonzero(current.sizes).tolist():
            pairs = lists[job, : current.sizes[job]]
            ranks = self.parts.rank_of(pairs.view(np.int32)[::2])
            for rank, message in enumerate(messages):
                message[job] = pairs[ranks == rank]
        for message in self.processes.alltoall(messages):
            for job, pairs in message.items():
                lists[job, : len(pairs)] = pairs
                current.sizes[job] = len(pairs)
        self.on_all_threads(self.count_pairs)

    def train_diagonals(self) -> None:
        self._exchange.plan_round(self.round, self.progress)
        for diagonal in range(self.parts.count):
            self._exchange.exchange(diagonal)
            self.train_until(diagonal + 1)
        self._exchange.exchange(self.parts.count)

    @contextlib.contextmanager
    def _deferring_signals(self) -> Iterator[None]:
        """Keep an interrupt to pass on after the round, since the first rank needs this one to save its work."""

        def defer(number: int, frame: Any) -> None:
            try:
                handlers[number](number, frame)
            except KeyboardInterrupt as interrupt:
                self._interrupt = interrupt

        handlers: dict[int, Any] = {}
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)
                if number and callable(signal.getsignal(number)):
                    handlers[number] = signal.getsignal(number)
                    signal.signal(number, defer)
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
