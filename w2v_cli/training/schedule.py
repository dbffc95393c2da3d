"""Cutting a run into jobs. A job's place, randomness and rate follow from its number, whatever the threads."""

import functools
import hashlib
import math

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.kernels.state import DYNAMIC, FIXED, HARMONIC, Windows
from w2v_cli.kernels.train import Job
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.training.planning import chunk_tokens

FINAL_RATE = 1e-4  # as a share of the starting rate
JOB_COST = 3e8  # multiply-adds in a job's scores: some tens of milliseconds, which bounds the wait for Ctrl-C
MEASURED_PAIRS = 1_000_000  # the loss is sampled in an epoch that has more
MOST_UNMEASURED = 16  # at least one batch in this many is measured
LEAST_JOBS, SHORTEST_JOB = 64, 2000  # an epoch has jobs enough to shuffle and share out, unless they get this short
# Rough costs, which only size the jobs: the nodes on a path, the overhead of a score in multiply-adds, and of a token.
PATH_LENGTH, SCORE_OVERHEAD, TOKEN_COST = 12, 16, 50
LONGEST_LEAD = 32  # tokens; rows fetched further ahead would leave the cache unused
SHORT_LINE_DISCOUNT = 16  # short lines give fewer pairs, but long ones may hide among them
# The repeatable schedule takes jobs in rounds. A round's pairs are trained out of order, so a run needs many.
ROUNDS, ROUND_JOBS, ROUND_PAIRS = (128, 4096), (16, 64), (8000, 1 << 21)  # the least and the most
PAIRS_FOR_A_WORD = 200  # in a round. With many more, each block is fitted at the others' cost, and learning slows
ROUND_ROOM = 1 << 24  # pairs, were every token kept and every window full


class Schedule:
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
        self.settings, self.length = settings, length
        keep = vocabulary.keep_probabilities(settings.sample)
        self.kept_share = float(np.average(keep, weights=vocabulary.counts if counts is None else counts))
        most = settings.most_contexts
        contexts = most / 2 + 1 if settings.window_mode == "dynamic" else most
        # For each token:
        pairs = self.kept_share * max(min(contexts, words / max(1, length - words)), contexts / SHORT_LINE_DISCOUNT)

        examples = self.kept_share * 2 if settings.architecture == "cbow" else pairs
        columns = len(vocabulary) if settings.traits.full else settings.negative
        columns = PATH_LENGTH if settings.traits.tree else columns
        tokens = JOB_COST / (examples * (columns + 1) * (settings.dim + SCORE_OVERHEAD) + TOKEN_COST)
        self.jobs = jobs or math.ceil(length / max(1, min(tokens, max(length / LEAST_JOBS, SHORTEST_JOB))))
        if settings.parts:
            self.round_jobs = min(max(settings.parts, ROUND_JOBS[0]), ROUND_JOBS[1], length)
            whole = length * pairs * settings.epochs
            wanted = np.clip(whole / (PAIRS_FOR_A_WORD * len(vocabulary)), *ROUNDS)
            in_a_round = np.clip(whole / wanted, *ROUND_PAIRS)
            rounds = math.ceil(length / min(in_a_round / pairs, ROUND_ROOM / most))
            self.jobs = jobs or max(1, min(rounds, length // self.round_jobs)) * self.round_jobs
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
        )

    @property
    def total(self) -> int:
        return self.jobs * self.settings.epochs

    def rate(self, number: int) -> float:
        """The rate at the start of a job: it falls in a straight line over the run."""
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
    """The epoch's random key, and the order of its jobs."""
    key = int.from_bytes(hashlib.sha256(f"{seed} {epoch}".encode()).digest()[:7], "little")
    # RandomState's stream is the same in every NumPy version, as resuming needs.
    return key, np.random.RandomState(key % 2**32).permutation(jobs)
