"""The training kernel of the repeatable scheduler, in which no two threads ever write the same row.

The vocabulary is divided into parts (see `partition`). A block holds a round's pairs whose input is in one part and
whose target is in another, so the blocks form a square. On diagonal d, input part i meets output part (i + d + shift) %
parts. A block therefore waits only for two blocks of the previous diagonal, and every row sees the same steps in the
same order, whichever thread takes them.

A block's noise words must come from its output part. That does not bias a softmax, as long as the output parts are
reshuffled in every round. It would bias a logistic loss, since an input would meet a part's noise as often as it meets
that part's targets. A logistic loss therefore has two kinds of batch. A positive batch trains the block's pairs with no
noise. A negative batch trains the block's noise against inputs sampled from all the blocks of its input part.
"""

from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.batches import SAFE_LOAD, padded
from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.memory import ID_RUN, claim, peek, prefetch, publish
from w2v_cli.kernels.compiler.pointers import with_pointers
from w2v_cli.kernels.partition import Round
from w2v_cli.kernels.plan import Plan
from w2v_cli.kernels.random import below, random_bits
from w2v_cli.kernels.state import Batch, Network, Scratch, Sides, Stream
from w2v_cli.kernels.update import update

PART_STRIDE = 16  # The numbers of two parts lie this far apart, so that they share no cache line.
# Each input part sums the measured loss of its positive and its negative batches, and counts the terms of each.
POSITIVE_LOSS, POSITIVE_COUNT, NEGATIVE_LOSS, NEGATIVE_COUNT = range(4)
_MAX_IDLE_POLLS = 20_000  # A thread looks this many times for a block that is ready, and then lets others run.
_COLLISION_SAMPLES = 64  # This many random pairs of words are compared to estimate how often words repeat.
_SAFE_STEP = 0.1  # This bounds the learning rate times the gradients that one update sums for a pair of words.


class RoundProgress(NamedTuple):
    """The settings with which a round's blocks are trained, and how far the threads have come."""

    # Each input part has twice the number of diagonals that it has finished, plus 1 while a thread is training it.
    states: np.ndarray
    sums: np.ndarray  # Each input part has four sums, from POSITIVE_LOSS to NEGATIVE_COUNT.
    shift: int  # On the first diagonal, input part i meets output part i + shift.
    rate: float  # The learning rate of the whole round.
    measure_every: int  # The loss is measured on one batch in this many.
    scattered: bool  # If set, the next two arrays map words to rows. Otherwise word i has row i.
    input_rows: np.ndarray
    output_rows: np.ndarray


def new_batch_buffers(plan: Plan, noise_words: int) -> np.ndarray:
    """Allocate a thread's buffers for four batches: the current and the next of each of the two kinds."""
    return np.zeros(4 * (4 * buffer_length(plan) + 2 * (noise_words + plan.column_tile)), np.int32)


@helper
def buffer_length(plan: Plan) -> int:
    """Return the length of each list of ids in a batch's buffer, with a margin for loops that read past its end."""
    return 2 * plan.batch_capacity + ID_RUN


@helper
def buffered_batch(
    plan: Plan, network: Network, buffers: np.ndarray, number: int, size: int, columns: int, real: bool
) -> Batch:
    """Return a batch of `size` rows and `columns` columns, whose ids are yet to be written to buffer `number`."""
    room = buffer_length(plan)
    wide = network.column_count + plan.column_tile
    ids = buffers + number * (4 * room + 2 * wide)
    return Batch(
        rows=ids,
        targets=ids + room,
        size=size,
        columns=ids + 4 * room,
        column_count=columns,
        padded_count=padded(plan, columns),
        examples=size,
        real=real,
        row_words=ids + 2 * room,
        target_words=ids + 3 * room,
        column_words=ids + (4 * room + wide),
    )


@helper
def take_pairs(batch: Batch, at: int, pairs: np.ndarray, size: int) -> None:
    """Copy the words of `size` pairs into the batch, from row `at` on. A self-noise pair's target is its input."""
    for i in range(size):
        word, target = pairs[2 * i], pairs[2 * i + 1]
        batch.row_words[at + i] = word
        batch.target_words[at + i] = word if target < 0 else target


@helper
def find_rows(
    plan: Plan, progress: RoundProgress, batch: Batch, noise: np.ndarray, scratch: Scratch, network: Network
) -> None:
    """Give a batch its noise words, look up the rows of all its words, and list those for prefetching."""
    for i in range(batch.padded_count):
        word = batch.column_words[i] = noise[min(i, batch.column_count - 1)]
        batch.columns[i] = progress.output_rows[word] if progress.scattered else word
    for i in range(batch.size):
        batch.rows[i], batch.targets[i] = batch.row_words[i], batch.target_words[i]
    for i in range(batch.size if progress.scattered else 0):
        batch.rows[i] = progress.input_rows[batch.rows[i]]
        if plan.own_target:
            batch.targets[i] = progress.output_rows[batch.targets[i]]
    for i in range(batch.size):
        scratch.prefetch_offsets[plan.prefetches * i] = batch.rows[i] * plan.pitch - network.output_start
        if plan.own_target:
            scratch.prefetch_offsets[2 * i + 1] = batch.targets[i] * plan.pitch
    # The negatives take the places of some inputs, since inputs are the likeliest to be in the cache already.
    for i in range(min(batch.column_count, batch.size)):
        scratch.prefetch_offsets[plan.prefetches * i] = batch.columns[i] * plan.pitch


@helper
def top_share(words: np.ndarray, gap: int, count: int, key: int) -> float:
    """Estimate the share of the commonest word among `count` words that lie `gap` apart.

    Two random words are the same with probability Σ p², whose square root is at least the largest p. One match is
    discounted, since it may be chance.
    """
    same = 0
    samples = min(count - 1, _COLLISION_SAMPLES)
    for sample in range(samples):
        one = below(random_bits(key, 2 * sample), count)
        other = below(random_bits(key, 2 * sample + 1), count - 1)
        same += words[gap * one] == words[gap * (other + (other >= one))]
    return (max(same - 1, 0) / max(samples - 1, 1)) ** 0.5


@helper
def train_in_steps(
    plan: Plan, network: Network, batch: Batch, scratch: Scratch, load: float, rate: float, measure: bool
) -> float:
    """Train a batch in sub-batches that are small enough not to overshoot, and return its loss.

    `load` is what each row adds to the load that `batches.damping` describes. The batch is divided and not damped,
    since blocks that were trained at unequal rates would move the optimum.
    """
    sides = Sides(
        rows=network.weights,
        row_rates=network.rates,
        columns=network.outputs,
        column_rates=network.rates + 1,
        column_changes=network.outputs,
    )
    loss = 0.0
    step = max(1, int(min(_SAFE_STEP / rate, SAFE_LOAD) / max(load, 1e-3) + 0.01))
    for at in range(0, batch.size, step):
        size = min(step, batch.size - at)
        sub_batch = Batch(
            rows=batch.rows + at,
            targets=batch.targets + at,
            size=size,
            columns=batch.columns,
            column_count=batch.column_count,
            padded_count=batch.padded_count,
            examples=size,
            real=batch.real,
            row_words=batch.row_words + at,
            target_words=batch.target_words + at,
            column_words=batch.column_words,
        )
        loss += update(plan, sides, network, sub_batch, scratch, np.float32(rate), measure)  # type: ignore[arg-type]
    return loss


@helper
def golden_stride(count: int) -> int:
    """Return a stride that visits each of `count` places once, modulo `count`, and each far from the last few.

    It is the first number above count / φ that is coprime with `count`.
    """
    stride = int(count * 0.618)
    divisor = 0
    while divisor != 1:
        stride += 1
        divisor = count
        rest = stride
        while rest:  # Euclid's algorithm leaves the greatest common divisor.
            divisor, rest = rest, divisor % rest
    return stride


@helper
def take_sample(batch: Batch, pairs: np.ndarray, count: int, offset: int, stride: int, first_run: int) -> None:
    """Fill a negative batch with short runs from all over an input part's `count` pairs.

    The runs are `stride` runs apart. Since `offset` is random, each pair is as likely as any other.
    """
    runs = (count + ID_RUN - 1) // ID_RUN
    for at in range(0, batch.size, ID_RUN):
        start = (offset + (first_run + at // ID_RUN) * stride % runs * ID_RUN) % count
        later = (offset + (first_run + (at + batch.size) // ID_RUN) * stride % runs * ID_RUN) % count
        prefetch(pairs, 2 * later, False)
        prefetch(pairs, 2 * (later + ID_RUN) - 1, False)
        if start + ID_RUN <= count:
            take_pairs(batch, at, pairs + 2 * start, ID_RUN)
        else:
            for i in range(ID_RUN):
                take_pairs(batch, at + i, pairs + 2 * ((start + i) % count), 1)


@helper
def pairs_in(round_: Round, first: int, end: int) -> tuple[np.ndarray, int]:
    """Return the pairs of the buckets from `first` up to `end`, and their number."""
    return round_.pairs + 2 * round_.starts[first], round_.starts[end] - round_.starts[first]


@helper
def load_of_negatives(plan: Plan, input_share: float, noise_share: float, width: int) -> float:
    """Return the load that each row adds to a negative batch of `width` noise words. See `batches.damping`."""
    load = max(input_share, noise_share / 2) * (1 + width * noise_share)
    if not plan.bias and width > 4 * SAFE_LOAD:
        # With no bias to start them low, all of a batch's noise scores move the same way at once.
        load = max(load, width / (16 * SAFE_LOAD))
    return load


@helper
def train_block(
    plan: Plan,
    network: Network,
    round_: Round,
    progress: RoundProgress,
    scratch: Scratch,
    buffers: np.ndarray,
    part: int,
    output_part: int,
) -> None:
    """Train the block of the input part `part` and `output_part`, and add its loss to the part's sums."""
    key = random_bits(round_.key, -1 - part)
    sums = progress.sums + part * PART_STRIDE

    # Find the block's pairs, its self-noise pairs, all the pairs of its input part, and its noise words.
    first_bucket = 2 * part * round_.parts
    bucket = first_bucket + output_part
    pairs, pair_count = pairs_in(round_, bucket, bucket + 1)
    self_pairs, self_count = pairs_in(round_, bucket + round_.parts, bucket + round_.parts + 1)
    all_pairs, all_count = pairs_in(round_, first_bucket, first_bucket + round_.parts)
    edges = round_.noise_starts + part * (round_.parts + 1)
    noise = round_.noise + edges[output_part]
    noise_count = edges[output_part + 1] - edges[output_part]

    # Count the batches of each kind, and estimate their loads. A batch meets `width` noise words.
    noise_share = top_share(noise, 1, noise_count, key)
    width = min(network.column_count, noise_count)
    positive_load = max(top_share(pairs, 2, pair_count, key), top_share(pairs + 1, 2, pair_count, key))
    real_batches = (pair_count + plan.batch - 1) // plan.batch
    positive_batches = real_batches + (self_count + plan.batch - 1) // plan.batch
    negative_batches = 0
    if plan.softmax:
        positive_load *= 1 + noise_share
        if width == 0:
            positive_batches = 0
    else:
        width = max(1, min(width, int(SAFE_LOAD / max(noise_share, 1e-6))))
        negative_batches = (noise_count + width - 1) // width
        negative_load = load_of_negatives(plan, top_share(all_pairs, 2, all_count, key), noise_share, width)
        stride = golden_stride(max(1, (all_count + ID_RUN - 1) // ID_RUN))
        first_negative = (edges[output_part] - edges[0]) // network.column_count + output_part

    # The two kinds of batch alternate evenly. Each pass prepares one batch and trains the previous one of that kind,
    # which prefetches the new one's rows. Each kind therefore begins and ends with an empty batch.
    positive = 0
    negative = 0 if negative_batches else 1
    phase = below(random_bits(key, ~output_part), progress.measure_every)
    positives = negatives = buffered_batch(plan, network, buffers, 0, 0, 0, True)
    while positive <= positive_batches or negative <= negative_batches:
        if negative > negative_batches or (
            positive <= positive_batches and positive * negative_batches <= negative * positive_batches
        ):
            real = positive < real_batches
            done = (positive if real else positive - real_batches) * plan.batch
            left = (pair_count if real else self_count) - done
            size = min(plan.batch, left) if positive < positive_batches else 0
            columns = width if plan.softmax and size > 0 else 0
            coming = buffered_batch(plan, network, buffers, positive & 1, size, columns, real)
            take_pairs(coming, 0, (pairs if real else self_pairs) + 2 * done, size)
            noise_start = positive % max(1, noise_count // max(1, width)) * width
            find_rows(plan.for_positives, progress, coming, noise + noise_start, scratch, network)

            measure = (positive + phase) % progress.measure_every == 0 and positives.real
            load = positive_load if positives.real else 1.0
            loss = train_in_steps(plan.for_positives, network, positives, scratch, load, progress.rate, measure)
            sums[POSITIVE_LOSS] += loss
            if measure:
                sums[POSITIVE_COUNT] += positives.size
            positives = coming
            positive += 1
        elif not plan.softmax:
            size = min(plan.batch, all_count) if negative < negative_batches else 0
            columns = max(0, min(width, noise_count - negative * width))
            coming = buffered_batch(plan, network, buffers, 2 + (negative & 1), size, columns, True)
            first_run = (first_negative + negative) * (plan.batch // ID_RUN)
            take_sample(coming, all_pairs, all_count, below(key, all_count), stride, first_run)
            find_rows(plan.for_negatives, progress, coming, noise + negative * width, scratch, network)

            measure = (negative + phase) % progress.measure_every == 0
            loss = train_in_steps(
                plan.for_negatives, network, negatives, scratch, negative_load, progress.rate, measure
            )
            sums[NEGATIVE_LOSS] += loss
            if measure:
                sums[NEGATIVE_COUNT] += negatives.size * negatives.column_count
            negatives = coming
            negative += 1


@kernel
def train_blocks(
    plan: Plan,
    network: Network,
    round_: Round,
    progress: RoundProgress,
    scratch: Scratch,
    buffers: np.ndarray,
    part: int,
    end: int,
) -> bool:
    """Claim and train blocks that lie before the diagonal `end`, looking at the input part `part` first.

    Every thread calls this at once. A thread keeps to one input part while it can, since those rows are in its cache.
    Return True once no block is left to claim, or False after a while in which none was ready.
    """
    network = with_pointers(network)
    round_ = with_pointers(round_)
    progress = with_pointers(progress)
    scratch = with_pointers(scratch)
    ids = with_pointers(Stream(buffers, 0, 0)).ids  # Only a record can be converted, so the array is put in one.
    idle = finished = 0
    while idle < _MAX_IDLE_POLLS and finished < round_.parts:
        own_state = progress.states + part * PART_STRIDE
        ahead = progress.states + (part + 1) % round_.parts * PART_STRIDE
        state = peek(own_state)
        # The next block is ready once the part ahead has finished with the output part that it needs.
        if state % 2 == 0 and state // 2 < end and peek(ahead) >= state and claim(own_state, state, state + 1):
            output_part = (part + state // 2 + progress.shift) % round_.parts
            train_block(plan, network, round_, progress, scratch, ids, part, output_part)
            publish(own_state, state + 2)
            idle = finished = 0
        else:
            finished = finished + 1 if (state + 1) // 2 >= end else 0
            part = (part - 1) % round_.parts
            idle = idle + 1
    return finished >= round_.parts
