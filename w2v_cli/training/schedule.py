"""Cutting a run into jobs, each of which is one stretch of the corpus in one epoch.

A job's place, its randomness and its learning rate follow from its number alone, whichever thread takes it.
"""

import functools
import hashlib
import math

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.kernels.state import DYNAMIC, FIXED, HARMONIC, Windows
from w2v_cli.kernels.train import Job
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.training.kernel_choice import chunk_tokens

FINAL_RATE = 1e-4  # The learning rate falls to this share of its starting value.
# A job's scores take about this many multiply-adds. That is some tens of milliseconds, which Ctrl-C must wait for.
JOB_COST = 3e8
MEASURED_PAIRS = 1_000_000  # In an epoch with more examples, the loss is measured on a sample.
MOST_UNMEASURED = 16  # At least one batch in this many is measured.
# An epoch has enough jobs to shuffle and to share out, unless they would have fewer tokens than SHORTEST_JOB.
LEAST_JOBS = 64
SHORTEST_JOB = 2000
# These rough figures only size the jobs: the nodes on a tree's path, and the overheads of a score and of a token.
PATH_LENGTH = 12
SCORE_OVERHEAD = 16
TOKEN_COST = 50
LONGEST_LEAD = 32  # Rows that were prefetched more tokens ahead than this would leave the cache unused.
SHORT_LINE_DISCOUNT = 16  # Short lines give fewer pairs, but at most this many times fewer are assumed.

# The repeatable scheduler takes jobs in rounds. A round's pairs are trained out of order, so a run needs many rounds.
# These give the least and the most rounds in a run, jobs in a round, and pairs in a round.
ROUNDS = (128, 4096)
ROUND_JOBS = (16, 64)
ROUND_PAIRS = (8000, 1 << 21)
PAIRS_FOR_A_WORD = 200  # With many more in a round, each block is fitted at the others' cost, and learning slows.
ROUND_ROOM = 1 << 24  # A round has room for this many pairs, if every token were kept and every window full.


class Schedule:
    """The jobs of a run, and the windows that they train."""

    def __init__(
        self,
        settings: Settings,
        vocabulary: Vocabulary,
        length: int,
        words: int,
        jobs: int = 0,
        counts: np.ndarray | None = None,
        threads: int = 1,
    ) -> None:
        """The spool has `length` ids, of which `words` are not line ends.

        A resumed run passes its `jobs`, and an update the `counts` of the words in the spool.
        """
        self.settings = settings
        self.length = length
        keep = vocabulary.keep_probabilities(settings.sample)
        self.kept_share = float(np.average(keep, weights=vocabulary.counts if counts is None else counts))
        most = settings.most_contexts
        contexts = most / 2 + 1 if settings.window_mode == "dynamic" else most
        mean_line = words / max(1, length - words)
        # The expected numbers of pairs and of examples for each token.
        pairs = self.kept_share * max(min(contexts, mean_line), contexts / SHORT_LINE_DISCOUNT)
        examples = self.kept_share * 2 if settings.architecture == "cbow" else pairs
        if settings.parts:
            self.round_jobs = min(max(settings.parts, ROUND_JOBS[0]), ROUND_JOBS[1], length)
            self.jobs = jobs or self._rounds_in_an_epoch(pairs, len(vocabulary)) * self.round_jobs
        else:
            self.jobs = jobs or self._jobs_in_an_epoch(examples, len(vocabulary))
        self.measure_every = int(np.clip(length * examples / MEASURED_PAIRS, 1, MOST_UNMEASURED))

        thinned = int((keep < 1).sum())
        self.windows = Windows(
            keep=np.append(keep[:thinned] * (2**32 - 1), 2**32 - 1).astype(np.uint32),
            thinned=thinned,
            mode={"dynamic": DYNAMIC, "harmonic": HARMONIC}.get(settings.window_mode, FIXED),
            reach=settings.reach,
            max_contexts=most,
            partners=settings.partners,
            partner_power=settings.partner_power,
            forward=settings.context == "forward",
            lead=0 if settings.context == "forward" else min(settings.reach, LONGEST_LEAD),
            chunk=chunk_tokens(settings, threads),
            has_context_only=False,
        )

    def _jobs_in_an_epoch(self, examples: float, words: int) -> int:
        settings = self.settings
        columns = words if settings.traits.full else settings.negative
        if settings.traits.tree:
            columns = PATH_LENGTH
        affordable = JOB_COST / (examples * (columns + 1) * (settings.dim + SCORE_OVERHEAD) + TOKEN_COST)
        tokens = min(affordable, max(self.length / LEAST_JOBS, SHORTEST_JOB))
        return math.ceil(self.length / max(1, tokens))

    def _rounds_in_an_epoch(self, pairs: float, words: int) -> int:
        all_pairs = self.length * pairs * self.settings.epochs
        all_rounds = np.clip(all_pairs / (PAIRS_FOR_A_WORD * words), *ROUNDS)
        pairs_in_a_round = np.clip(all_pairs / all_rounds, *ROUND_PAIRS)
        rounds = math.ceil(self.length / min(pairs_in_a_round / pairs, ROUND_ROOM / self.settings.most_contexts))
        return max(1, min(rounds, self.length // self.round_jobs))

    @property
    def total(self) -> int:
        """The number of jobs in the whole run."""
        return self.jobs * self.settings.epochs

    def rate(self, number: int) -> float:
        """Return the learning rate at the start of a job. It falls in a straight line over the run."""
        return self.settings.rate * (1 - (1 - FINAL_RATE) * number / self.total)

    def job(self, number: int) -> Job:
        epoch, turn = divmod(number, self.jobs)
        key, order = _epoch_order(self.settings.seed, epoch, self.jobs)
        place = int(order[turn]) if self.settings.shuffle else turn
        start, stop = (self.length * edge // self.jobs for edge in (place, place + 1))
        slope = (self.rate(number + 1) - self.rate(number)) / max(1, stop - start)
        return Job(start, stop, key, self.rate(number), slope, self.measure_every)


@functools.lru_cache(maxsize=1)
def _epoch_order(seed: int, epoch: int, jobs: int) -> tuple[int, np.ndarray]:
    """Return the epoch's random key, and the order of its jobs."""
    key = int.from_bytes(hashlib.sha256(f"{seed} {epoch}".encode()).digest()[:7], "little")
    # RandomState's stream is the same in every NumPy version, as resuming needs.
    return key, np.random.RandomState(key % 2**32).permutation(jobs)
