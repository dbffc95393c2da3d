"""The Hogwild scheduler: each thread takes its own jobs, and updates the shared matrices without locks."""

from typing import NamedTuple

import numpy as np

from w2v_cli.corpus.spool import Spool
from w2v_cli.kernels.train import merge_rows
from w2v_cli.training.initialise import TrainState
from w2v_cli.training.kernel_choice import hogwild_kernel
from w2v_cli.training.weights import Weights
from w2v_cli.training.workers import JobQueue, Outcome, Scheduler


class HogwildScheduler(Scheduler):
    """The usual scheduler, which is the quicker one. Its result is repeatable only on one thread."""

    def __init__(self, state: TrainState, spool: Spool, queue: JobQueue) -> None:
        weights = state.weights
        super().__init__(weights.threads, queue, state.divergence)
        self._schedule = state.schedule
        self._windows = state.schedule.windows._replace(has_context_only=state.corpus.earlier_events > 0)
        self._spool = spool
        self._ids = spool.mapped()
        self._kernel = hogwild_kernel(state.settings, weights.plan)
        self._hot_rows = [HotRows(weights, thread) for thread in range(weights.threads)]
        self._buffers = [self._kernel.new_buffers(hot.network, self._windows) for hot in self._hot_rows]
        # An empty job compiles the kernel on this thread, where Ctrl-C need not wait for it.
        self._train(0, state.schedule.job(0)._replace(start=0, stop=0))

    def _take_jobs(self, thread: int) -> None:
        self._hot_rows[thread].merge()
        while self._running and (number := self._queue.take()) is not None:
            job = self._schedule.job(number)
            outcome = self._train(thread, job)
            self._spool.release(job.start, job.stop)
            self._record(outcome)

    def _train(self, thread: int, job: tuple) -> Outcome:
        hot_rows = self._hot_rows[thread]
        kernel = self._kernel
        sums = kernel.train(kernel.plan, hot_rows.network, self._windows, self._ids, job, *self._buffers[thread])
        hot_rows.merge()
        return Outcome(*sums)


class _Merge(NamedTuple):
    """The arguments of `merge_rows` for one table."""

    shared: np.ndarray
    own: np.ndarray
    base: np.ndarray
    shares: np.ndarray


class HotRows:
    """One thread's copies of the rows of the commonest words, for which cores would otherwise contend."""

    def __init__(self, weights: Weights, thread: int) -> None:
        matrices = weights.matrices
        hot = weights.hot
        first = matrices.shared + thread * weights.private_rows
        self.network = weights.network._replace(private=first)
        matrices.rates[:, first : first + hot] = matrices.rates[:, :hot]
        matrices.self_offsets[first : first + hot] = matrices.self_offsets[:hot]
        # A frozen row takes no share of any change.
        shares = np.where(matrices.rates[:, :hot], np.float32(weights.merge_share), np.float32(0))
        if weights.composition:  # Inputs are then trained in the thread's table of composed rows.
            shares[0] = 0
        self._merges: list[_Merge] = []
        if hot:
            self._copy(matrices.all_rows, 2 * first, shares.T.reshape(-1))
        if hot and weights.plan.bias:
            self._copy(matrices.biases.reshape(-1, 1), first, shares[1].copy())

    def _copy(self, table: np.ndarray, first: int, shares: np.ndarray) -> None:
        """Copy the first rows of a table to this thread's own, which start at row `first`."""
        shared = table[: len(shares)]
        own = table[first : first + len(shares)]
        own[:] = shared
        self._merges.append(_Merge(shared, own, shared.copy(), shares))

    def merge(self) -> None:
        """Publish this thread's changes, and take up those of the others."""
        for merge in self._merges:
            merge_rows(*merge)
