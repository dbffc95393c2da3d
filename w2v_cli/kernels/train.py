"""The training kernel: one call trains one stretch of the corpus."""

from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.batches import damping, draw_noise, interleave, next_batch, use_own_rows
from w2v_cli.kernels.jit import kernel
from w2v_cli.kernels.plan import SAMPLED, Plan
from w2v_cli.kernels.random import random_bits
from w2v_cli.kernels.state import Examples, Network, Scratch, Windows
from w2v_cli.kernels.update import train_batch
from w2v_cli.kernels.windows import form_examples, mark_inputs, subsample


class Job(NamedTuple):
    start: int
    stop: int
    key: int  # the epoch's: all of the job's randomness follows from this and its position
    rate: float  # at `start`
    rate_slope: float  # for each token after that
    measure_every: int  # the loss is measured on one batch in this many


@kernel
def train_job(
    plan: Plan, network: Network, windows: Windows, ids: np.ndarray, job: Job, examples: Examples, scratch: Scratch
) -> tuple[int, int, float]:
    """Train on the centres in ids[job.start : job.stop], and mark the input words that took part.

    Returns the pairs trained, and the number and summed loss of the examples that were measured.
    """
    all_pairs, measured, loss = 0, 0, 0.0
    for start in range(job.start, job.stop, windows.chunk):
        stop = min(start + windows.chunk, job.stop)
        key = random_bits(~job.key, start)
        first, last, kept = subsample(ids, windows, job.key, start, stop, examples)
        mark_inputs(windows, examples, first, last, kept, network.trained)
        use_own_rows(network, examples.words, kept)
        count, pairs = form_examples(plan, windows, random_bits(key, 1), first, last, kept, examples)
        if count == 0:
            continue
        interleave(plan, examples, count)
        if plan.columns == SAMPLED:
            draw_noise(plan, network, count, random_bits(key, 2), scratch.columns)
        rate = job.rate + job.rate_slope * ((start + stop) / 2 - job.start)
        rate = rate * damping(plan, network, examples, count, pairs, random_bits(key, 3))
        at = until_measured = 0
        while at < count:
            batch = next_batch(plan, network, examples, scratch, at, count, 0 if windows.forward else windows.reach)
            measure = until_measured == 0
            loss += train_batch(plan, network, examples, batch, scratch, np.float32(rate), measure)
            measured += batch.size * measure
            until_measured = job.measure_every - 1 if measure else until_measured - 1
            at += batch.size
        all_pairs += pairs
    return all_pairs, measured, loss


@kernel
def merge_rows(shared: np.ndarray, own: np.ndarray, base: np.ndarray, shares: np.ndarray) -> None:
    """Add a share of what a thread changed in its own rows to the shared ones, and start again from those."""
    for row in range(len(shares)):
        common, mine, before, share = shared[row], own[row], base[row], shares[row]
        if share:
            for d in range(len(common)):
                common[d] += share * (mine[d] - before[d])
        for d in range(len(common)):
            mine[d] = before[d] = common[d]
