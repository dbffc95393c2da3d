"""Training in rounds on one machine. No two threads ever write one row, so the result does not depend on them.

A round lists the pairs of some jobs, sorts them into blocks, and trains the blocks one diagonal at a time. The blocks
of a diagonal share no input part and no output part.
"""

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
from w2v_cli.training.divergence import DivergenceCheck
from w2v_cli.training.initialise import TrainState
from w2v_cli.training.workers import JobQueue, Outcome, Scheduler

_SPARE_BATCHES = 4  # Each block of a softmax gets this many more batches of noise, so that a small one has a whole one.


class RepeatableScheduler(Scheduler):
    """Takes the jobs a round at a time. All threads work on one round, and finish it before the next."""

    def __init__(self, rounds: "Rounds", queue: JobQueue, divergence: DivergenceCheck) -> None:
        super().__init__(1, queue, divergence)
        self._rounds = rounds

    def _take_jobs(self, thread: int) -> None:
        while self._running and (number := self._queue.take(self._rounds.jobs)) is not None:
            self._record(self._rounds.train(number))
            self._rounds.raise_interrupts()


class Rounds:
    """The buffers and the steps of a round. The spool holds the corpus from position `first` on."""

    def __init__(self, state: TrainState, spool: Spool, first: int = 0) -> None:
        weights = state.weights
        schedule = state.schedule
        plan = weights.plan
        assert weights.parts
        self.weights = weights
        self.schedule = schedule
        self.parts = weights.parts
        self.jobs = schedule.round_jobs
        self.threads = weights.threads
        self._spool = spool
        self._stream = Stream(spool.mapped(), first + len(spool), first)
        self._pool = ThreadPoolExecutor(self.threads)
        self._workspaces = [new_workspace(plan, weights.network, schedule.windows) for _ in range(self.threads)]
        self._batch_buffers = [blocks.new_batch_buffers(plan, state.settings.negative) for _ in range(self.threads)]
        parts = self.parts.count
        # A job has room for the most pairs that it could have, which costs nothing until it is used.
        room = -(-schedule.length // schedule.jobs) * schedule.windows.max_contexts * (2 if plan.self_noise else 1) + 1
        self.round = Round(
            parts=parts,
            input_parts=self.parts.input_parts,
            reshuffled=plan.softmax,
            key=0,
            room=room,
            lists=np.empty(2 * self.jobs * room, np.int32),
            sizes=np.zeros(self.jobs, np.int64),
            buckets=np.empty(self.jobs * room, np.uint16),
            places=np.zeros(self.jobs * 2 * parts**2, np.int64),
            pairs=np.empty(2 * self.jobs * room, np.int32),
            starts=np.zeros(2 * parts**2 + 1, np.int64),
            noise=np.zeros(0, np.int32),
            noise_starts=np.zeros(parts * (parts + 1), np.int64),
        )
        self.progress = RoundProgress(
            states=np.zeros(parts * PART_STRIDE, np.int64),
            sums=np.zeros(parts * PART_STRIDE),
            shift=0,
            rate=0.0,
            measure_every=schedule.measure_every,
            scattered=self.parts.distributed,
            input_rows=self.parts.rows,
            output_rows=self.parts.rows.copy(),
        )
        self._drawn_noise = self.round.noise
        # Empty calls compile the kernels on this thread, where Ctrl-C need not wait for them.
        self._list_pairs(np.zeros((0, 2), np.int64), 0, 0)
        partition.count_pairs(self.round, self.jobs, 1)
        self._sort_pairs(self.jobs + parts)
        self._train_blocks(0, 0)

    def train(self, number: int) -> Outcome:
        """Train the round that starts with this job."""
        return self.outcome(self.train_own_parts(number))

    def train_own_parts(self, number: int) -> np.ndarray:
        """Train this process's share of a round. Return a row for each part, with its four sums and its pairs."""
        schedule = self.schedule
        parts = self.parts.count
        jobs = [schedule.job(each) for each in range(number, number + self.jobs)]
        key = int.from_bytes(hashlib.sha256(f"round {jobs[0].key} {number}".encode()).digest()[:7], "little")
        rate = (schedule.rate(number) + schedule.rate(number + self.jobs)) / 2
        self.round = self.round._replace(key=key)
        self.progress = self.progress._replace(shift=(key >> 8) % parts, rate=rate)

        spans = np.array([(job.start, job.stop) if self.holds(job.start) else (0, 0) for job in jobs], np.int64)
        self.gather_pairs(lambda thread: self._list_pairs(spans, jobs[0].key, thread))
        for start, stop in spans[spans[:, 1] > 0].tolist():
            self._spool.release(start - self._stream.first, stop - self._stream.first)
        pairs = self._lay_out_blocks()
        self.on_all_threads(self._sort_pairs)

        self.progress.sums[:] = 0
        self.progress.states[:] = 2 * parts  # This marks a part as finished, which those of other processes are.
        self.progress.states[self.parts.own * PART_STRIDE] = 0
        self.train_diagonals()
        return np.column_stack([self.progress.sums.reshape(parts, PART_STRIDE)[:, :4], pairs])

    def outcome(self, sums: np.ndarray) -> Outcome:
        """Turn the rows of `train_own_parts` into an outcome. Positives and negatives are measured separately."""
        positive_loss, positives, negative_loss, negatives, pairs = sums.sum(axis=0).tolist()
        noise_loss = negative_loss / negatives * positives * self.schedule.settings.negative if negatives else 0.0
        loss = positive_loss + noise_loss if math.isfinite(negative_loss) else math.nan
        return Outcome(int(pairs), int(positives), loss)

    # A run on several processes overrides these four methods.

    def raise_interrupts(self) -> None:
        """Between rounds, raise any interrupt that another process has received."""

    def holds(self, position: int) -> bool:
        """Whether this process's spool has a position of the corpus."""
        return True

    def gather_pairs(self, list_pairs: Callable[[int], None]) -> None:
        """List the round's pairs, and count those of each block."""

        def list_and_count(thread: int) -> None:
            list_pairs(thread)
            self.count_pairs(thread)

        self.on_all_threads(list_and_count)

    def train_diagonals(self) -> None:
        self.train_until(self.parts.count)

    def count_pairs(self, thread: int) -> None:
        partition.count_pairs(self.round, thread, self.threads)

    def train_until(self, diagonal: int) -> None:
        """Train the diagonals before this one that are not finished yet."""
        self.on_all_threads(lambda thread: self._train_blocks(diagonal, thread))

    def on_all_threads(self, work: Callable[[int], None]) -> None:
        others = [self._pool.submit(work, thread) for thread in range(1, self.threads)]
        work(0)
        for other in others:
            other.result()

    def _list_pairs(self, spans: np.ndarray, key: int, thread: int) -> None:
        network = self.weights.network
        examples, _ = self._workspaces[thread]
        partition.list_pairs(
            SkipGram(),
            self.round,
            self.schedule.windows,
            self._stream,
            spans,
            key,
            network.self_noise,
            network.trained,
            examples,
            thread,
            self.threads,
        )

    def _lay_out_blocks(self) -> np.ndarray:
        """Turn the counts into places for each job's pairs and each part's noise. Return the pairs of each part."""
        current = self.round
        plan = self.weights.plan
        parts = self.parts.count
        counts = current.places.reshape(self.jobs, -1)
        np.cumsum(counts.sum(axis=0), out=current.starts[1:])
        counts[:] = counts.cumsum(axis=0) - counts + current.starts[:-1]
        pairs = np.diff(current.starts[::parts])[::2]

        # Each noise word serves a batch of pairs. Rounding up or down at random keeps their mean number exact.
        batches = pairs / np.clip(pairs, 1, plan.batch)
        if plan.softmax:
            batches += np.where(pairs > 0, _SPARE_BATCHES * parts, 0)
        rounding = (current.key % 2**32 / 2**32 + np.arange(parts) / parts) % 1
        noise_words = (batches * self.schedule.settings.negative + rounding).astype(np.int64)
        bounds = current.noise_starts.reshape(parts, -1)
        bounds[:, -1] = noise_words.cumsum()
        bounds[:, 0] = bounds[:, -1] - noise_words
        if noise_words.sum() > len(current.noise):
            noise, self._drawn_noise = np.empty((2, noise_words.sum() * 2), np.int32)
            self.round = current._replace(noise=noise)
        return pairs

    def _sort_pairs(self, thread: int) -> None:
        current = self.round
        partition.sort_pairs(current, current.lists.view(np.int64), current.pairs.view(np.int64), thread, self.threads)
        partition.draw_noise(current, self.weights.network.alias, self._drawn_noise, thread, self.threads)

    def _train_blocks(self, end: int, thread: int) -> None:
        """Train whichever blocks before diagonal `end` are ready, and wait for the others to become so."""
        weights = self.weights
        own = self.parts.own
        buffers = self._workspaces[thread][1], self._batch_buffers[thread]
        first_part = int(own[-1 - len(own) * thread // self.threads])
        while not blocks.train_blocks(
            weights.plan, weights.network, self.round, self.progress, *buffers, first_part, end
        ):
            time.sleep(1e-5)
