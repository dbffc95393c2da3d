"""The Hogwild training kernel. Threads call it at once, each on a stretch of the corpus, and take no locks.

It works on a chunk of tokens at a time. `windows` subsamples the chunk and forms its examples, `batches` groups those
and draws their negatives, and `architectures` passes each batch to `update`. With subwords, `features` composes the
input vectors before the chunk and distributes their changes after it.
"""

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
from w2v_cli.kernels.weight_decay import decay_rows
from w2v_cli.kernels.windows import form_examples, mark_inputs, subsample


class Job(NamedTuple):
    """A stretch of the corpus for one call of the kernel, with its learning rate."""

    start: int  # The job's centres are ids[start:stop].
    stop: int
    key: int  # The epoch's random key. All of the job's randomness follows from it and from the position.
    rate: float  # The learning rate at `start`.
    rate_slope: float  # The rate changes by this much with each token.
    measure_every: int  # The loss is measured on one batch in this many.


@kernel
def train_job(
    plan: Plan, network: Network, windows: Windows, ids: np.ndarray, job: Job, examples: Examples, scratch: Scratch
) -> tuple[int, int, float]:
    """Train on the centres in ids[job.start : job.stop], and mark the input words that took part.

    Returns the pairs trained, and the number and summed loss of the examples that were measured.
    """
    network = with_pointers(network)
    windows = with_pointers(windows)
    stream = with_pointers(Stream(ids, len(ids), 0))
    examples = with_pointers(examples)
    scratch = with_pointers(scratch)
    all_pairs = 0
    measured = 0
    loss = 0.0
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
        if not plan.adagrad:
            rate = rate * damping(plan, network, examples, count, pairs, random_bits(key, 3))
        if plan.has_features:
            if plan.cbow:
                table_size = list_inputs(network, examples, examples.contexts, examples.contexts, pairs)
            else:
                table_size = list_inputs(network, examples, examples.rows, examples.slots, end)
            compose(plan, network, examples, table_size, rate * count / pairs, pairs / (last - first))
        at = until_measured = 0
        while at < end:
            batch, at = next_batch(plan, network, examples, scratch, at, count, end, windows.lead)
            measure = until_measured == 0 and batch.real
            loss += train_batch(plan, network, examples, batch, scratch, np.float32(rate), measure)
            measured += batch.examples if measure else 0
            until_measured = job.measure_every - 1 if measure else until_measured - 1
        if plan.has_features:
            scatter(plan, network, examples, table_size)
        decay_rows(plan, network, examples.words + first, last - first, rate, random_bits(key, 4))
        all_pairs += pairs
    return all_pairs, measured, loss


@kernel
def merge_rows(shared: np.ndarray, own: np.ndarray, base: np.ndarray, shares: np.ndarray) -> None:
    """Merge a thread's copies of the hot rows into the shared rows, and then refresh the copies from those.

    `base` holds the copies as they were after the last merge, and each shared row gains shares[row] * (own - base).
    """
    for row in range(len(shares)):
        share = shares[row]
        if share:
            for d in range(shared.shape[1]):
                shared[row, d] += share * (own[row, d] - base[row, d])
        for d in range(shared.shape[1]):
            own[row, d] = base[row, d] = shared[row, d]
