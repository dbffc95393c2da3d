"""The training kernel: one call trains one stretch of the corpus."""

from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.architectures import train_batch
from w2v_cli.kernels.batches import arrange, damping, next_batch, use_own_rows
from w2v_cli.kernels.compiler.jit import kernel
from w2v_cli.kernels.compiler.pointers import with_pointers
from w2v_cli.kernels.features import compose, list_inputs, scatter
from w2v_cli.kernels.plan import Plan
from w2v_cli.kernels.random import random_bits
from w2v_cli.kernels.state import Examples, Network, Scratch, Stream, Windows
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
    network, windows, stream = with_pointers(network), with_pointers(windows), with_pointers(Stream(ids, len(ids), 0))
    examples, scratch = with_pointers(examples), with_pointers(scratch)
    all_pairs, measured, loss = 0, 0, 0.0
    for start in range(job.start, job.stop, windows.chunk):
        stop = min(start + windows.chunk, job.stop)
        key = random_bits(~job.key, start)
        first, last, kept = subsample(stream, windows, job.key, start, stop, examples)
        mark_inputs(windows, examples, first, last, kept, network.trained)
        use_own_rows(network, examples.words, kept)
        count, pairs = form_examples(plan, windows, random_bits(key, 1), first, last, kept, examples)
        if count == 0:
            continue
        end = arrange(plan, network, examples, scratch, count, random_bits(key, 2))
        rate = job.rate + job.rate_slope * ((start + stop) / 2 - job.start)
        rate = rate * damping(plan, network, examples, count, pairs, random_bits(key, 3))
        if plan.has_features:
            if plan.cbow:
                tabled = list_inputs(network, examples, examples.contexts, examples.contexts, pairs)
            else:
                tabled = list_inputs(network, examples, examples.rows, examples.slots, end)
            compose(plan, network, examples, tabled, rate * count / pairs, pairs / (last - first))
        at = until_measured = 0
        while at < end:
            batch, at = next_batch(plan, network, examples, scratch, at, count, end, windows.lead)
            measure = until_measured == 0 and batch.real
            loss += train_batch(plan, network, examples, batch, scratch, np.float32(rate), measure)
            measured += batch.examples * measure
            until_measured = job.measure_every - 1 if measure else until_measured - 1
        if plan.has_features:
            scatter(plan, network, examples, tabled)
        all_pairs += pairs
    return all_pairs, measured, loss


@kernel
def merge_rows(shared: np.ndarray, own: np.ndarray, base: np.ndarray, shares: np.ndarray) -> None:
    """Add a share of what a thread changed in its own rows to the shared ones, and start again from those."""
    for row in range(len(shares)):
        share = shares[row]
        if share:
            for d in range(shared.shape[1]):
                shared[row, d] += share * (own[row, d] - base[row, d])
        for d in range(shared.shape[1]):
            own[row, d] = base[row, d] = shared[row, d]
