"""The repeatable schedule: no two threads ever write one row, so the result does not depend on them."""

import hashlib
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from w2v_cli.corpus.spool import Spool
from w2v_cli.kernels import blocks, partition
from w2v_cli.kernels.blocks import PART_STRIDE, RoundProgress
from w2v_cli.kernels.partition import Round, SkipGram
from w2v_cli.kernels.state import Stream, new_workspace
from w2v_cli.training.ledger import Outcome
from w2v_cli.training.start import Trainee

_SPARE_BATCHES = 4  # of noise for each block of a softmax, so that a small block still has a whole one


class Rounds:
    """Trains a round at a time. The spool holds the ids from `first` on."""

    def __init__(self, trainee: Trainee, spool: Spool, first: int = 0) -> None:
        weights, schedule = trainee.weights, trainee.schedule
        assert weights.parts
        self.weights, self.schedule, self.parts, self._spool = weights, schedule, weights.parts, spool
        self.jobs, self.threads = schedule.round_jobs, weights.threads
        plan, windows, parts = weights.plan, schedule.windows, weights.parts.count
        self._stream, self._pool = Stream(spool.mapped(), first + len(spool), first), ThreadPoolExecutor(self.threads)
        self._spaces = [new_workspace(plan, weights.network, windows) for _ in range(self.threads)]
        self._slots = [blocks.new_batch_buffers(plan, schedule.settings.negative) for _ in range(self.threads)]
        # Room for the worst case costs nothing until it is used.
        room = -(-schedule.length // schedule.jobs) * windows.max_contexts * (2 if plan.self_noise else 1) + 1
        self.round = Round(
            parts, self.parts.input_parts, plan.softmax, 0, room, np.empty(2 * self.jobs * room, np.int32),
            np.zeros(self.jobs, np.int64), np.empty(self.jobs * room, np.uint16),
            np.zeros(self.jobs * 2 * parts**2, np.int64), np.empty(2 * self.jobs * room, np.int32),
            np.zeros(2 * parts**2 + 1, np.int64), np.zeros(0, np.int32), np.zeros(parts * (parts + 1), np.int64),
        )  # fmt: skip
        self.course = RoundProgress(
            np.zeros(parts * PART_STRIDE, np.int64), np.zeros(parts * PART_STRIDE), 0, 0.0, schedule.measure_every,
            self.parts.shared, self.parts.rows, self.parts.rows.copy(),
        )  # fmt: skip
        self._drawn = self.round.noise
        # Compile here, where Ctrl-C need not wait for it.
        self._list(np.zeros((0, 2), np.int64), 0, 0)
        partition.count_pairs(self.round, self.jobs, 1)
        self._sort(self.jobs + parts)
        self._train(0, 0)

    def play(self, number: int) -> Outcome:
        """The round that starts with this job."""
        return self.outcome(self.train_own_parts(number))

    def train_own_parts(self, number: int) -> np.ndarray:
        """Returns a row for each part: the kernel's sums, and then its pairs."""
        schedule, parts = self.schedule, self.parts.count
        jobs = [schedule.job(each) for each in range(number, number + self.jobs)]
        key = int.from_bytes(hashlib.sha256(f"round {jobs[0].key} {number}".encode()).digest()[:7], "little")
        self.round = self.round._replace(key=key)
        rate = (schedule.rate(number) + schedule.rate(number + self.jobs)) / 2
        self.course = self.course._replace(shift=(key >> 8) % parts, rate=rate)
        spans = np.array([(job.start, job.stop) if self.holds(job.start) else (0, 0) for job in jobs], np.int64)
        self.gather_pairs(lambda thread: self._list(spans, jobs[0].key, thread))
        for start, stop in spans[spans[:, 1] > 0].tolist():
            self._spool.release(start - self._stream.first, stop - self._stream.first)
        pairs = self._place()
        self.on_all_threads(self._sort)
        self.course.states[:], self.course.sums[:] = 2 * parts, 0
        self.course.states[self.parts.own * PART_STRIDE] = 0
        self.train_diagonals()
        return np.column_stack([self.course.sums.reshape(parts, PART_STRIDE)[:, :4], pairs])

    def outcome(self, sums: np.ndarray) -> Outcome:
        pull_loss, pulled, push_loss, pushed, pairs = sums.sum(axis=0).tolist()
        noise_loss = push_loss / pushed * pulled * self.schedule.settings.negative if pushed else 0.0
        return Outcome(int(pairs), int(pulled), pull_loss + noise_loss if math.isfinite(push_loss) else math.nan)

    # A team of several replaces these four.

    def heed_signals(self) -> None:
        """Between rounds: raise any interrupt that another process was sent."""

    def holds(self, position: int) -> bool:
        return True

    def gather_pairs(self, list_pairs: Callable[[int], None]) -> None:
        def work(thread: int) -> None:
            list_pairs(thread)
            self.count_pairs(thread)

        self.on_all_threads(work)

    def train_diagonals(self) -> None:
        self.train_until(self.parts.count)

    def count_pairs(self, thread: int) -> None:
        partition.count_pairs(self.round, thread, self.threads)

    def train_until(self, diagonal: int) -> None:
        self.on_all_threads(lambda thread: self._train(diagonal, thread))

    def on_all_threads(self, work: Callable[[int], None]) -> None:
        others = [self._pool.submit(work, thread) for thread in range(1, self.threads)]
        work(0)
        for other in others:
            other.result()

    def _list(self, spans: np.ndarray, key: int, thread: int) -> None:
        network = self.weights.network
        partition.list_pairs(
            SkipGram(), self.round, self.schedule.windows, self._stream, spans, key, network.self_noise,
            network.trained, self._spaces[thread][0], thread, self.threads,
        )  # fmt: skip

    def _place(self) -> np.ndarray:
        """From counts to where each job's pairs and each part's noise go. Returns each part's pairs."""
        turn, plan, parts = self.round, self.weights.plan, self.parts.count
        counts = turn.places.reshape(self.jobs, -1)
        np.cumsum(counts.sum(axis=0), out=turn.starts[1:])
        counts[:] = counts.cumsum(axis=0) - counts + turn.starts[:-1]
        pairs = np.diff(turn.starts[::parts])[::2]
        # A noise word meets a batch of pairs. Rounding up or down by chance keeps their mean number exact.
        batches = pairs / np.clip(pairs, 1, plan.batch) + (pairs > 0) * plan.softmax * _SPARE_BATCHES * parts
        luck = (turn.key % 2**32 / 2**32 + np.arange(parts) / parts) % 1
        words = (batches * self.schedule.settings.negative + luck).astype(np.int64)
        edges = turn.noise_starts.reshape(parts, -1)
        edges[:, 0], edges[:, -1] = words.cumsum() - words, words.cumsum()
        if words.sum() > len(turn.noise):
            noise, self._drawn = np.empty((2, words.sum() * 2), np.int32)
            self.round = turn._replace(noise=noise)
        return pairs

    def _sort(self, thread: int) -> None:
        turn = self.round
        partition.sort_pairs(turn, turn.lists.view(np.int64), turn.pairs.view(np.int64), thread, self.threads)
        partition.draw_noise(turn, self.weights.network.alias, self._drawn, thread, self.threads)

    def _train(self, end: int, thread: int) -> None:
        weights, own = self.weights, self.parts.own
        room = self._spaces[thread][1], self._slots[thread]
        first = int(own[-1 - len(own) * thread // self.threads])
        while not blocks.train_blocks(weights.plan, weights.network, self.round, self.course, *room, first, end):
            time.sleep(1e-5)
