"""Training a round's blocks. A block pairs one part of the input rows with one part of the output rows.

On diagonal d, input part i meets output part (i + d + shift) % parts. So a block waits only for two of the diagonal
before, and every row sees the same steps in the same order, whichever thread takes them.

Noise must come from the block's output part. A softmax does not mind, as long as parts are redealt. A logistic loss
would, since inputs would meet a part's noise as often as they meet its targets. So there a batch either pulls pairs
together or pushes noise away, and the noise meets pairs from all the blocks of its input part.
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

PART_STRIDE = 16  # between the numbers of two parts, so that they share no cache line
PULL_LOSS, PULLED, PUSH_LOSS, PUSHED = range(4)  # what is summed for each input part
_PATIENCE = 20_000  # looks for a block that is ready, before a thread lets others run
_PROBES = 64
_SAFE_STEP = 0.1  # the rate, times the steps that one pair of words takes before any is seen


class RoundProgress(NamedTuple):
    """How a round is trained, and how far it has come."""

    states: np.ndarray  # for each input part: twice the diagonals that it has finished, plus 1 while it is in hand
    sums: np.ndarray
    shift: int
    rate: float
    measure_every: int
    scattered: bool  # otherwise a word's rows have its number
    input_rows: np.ndarray
    output_rows: np.ndarray


def new_batch_buffers(plan: Plan, noise_words: int) -> np.ndarray:
    """A thread's room for four batches: of each kind, the one in hand and the next."""
    return np.zeros(4 * (4 * slot_room(plan) + 2 * (noise_words + plan.column_tile)), np.int32)


@helper
def slot_room(plan: Plan) -> int:
    return 2 * plan.batch_capacity + ID_RUN  # loops read past the end of a batch


@helper
def slot(plan: Plan, network: Network, slots: np.ndarray, number: int, size: int, columns: int, real: bool) -> Batch:
    room, wide = slot_room(plan), network.column_count + plan.column_tile
    ids = slots + number * (4 * room + 2 * wide)
    return Batch(
        ids, ids + room, size, ids + 4 * room, columns, padded(plan, columns), size, real,
        ids + 2 * room, ids + 3 * room, ids + (4 * room + wide),
    )  # fmt: skip


@helper
def take_pairs(batch: Batch, at: int, pairs: np.ndarray, size: int) -> None:
    for i in range(size):
        word, target = pairs[2 * i], pairs[2 * i + 1]
        batch.row_words[at + i], batch.target_words[at + i] = word, word if target < 0 else target


@helper
def find_rows(
    plan: Plan, course: RoundProgress, batch: Batch, noise: np.ndarray, scratch: Scratch, network: Network
) -> None:
    """Complete a batch from its words, and list its rows for the batch before it to prefetch."""
    for i in range(batch.padded_count):
        word = batch.column_words[i] = noise[min(i, batch.column_count - 1)]
        batch.columns[i] = course.output_rows[word] if course.scattered else word
    for i in range(batch.size):
        batch.rows[i], batch.targets[i] = batch.row_words[i], batch.target_words[i]
    for i in range(batch.size * course.scattered):
        batch.rows[i] = course.input_rows[batch.rows[i]]
        if plan.own_target:
            batch.targets[i] = course.output_rows[batch.targets[i]]
    for i in range(batch.size):
        scratch.fetched[plan.prefetches * i] = batch.rows[i] * plan.pitch - network.output_start
        if plan.own_target:
            scratch.fetched[2 * i + 1] = batch.targets[i] * plan.pitch
    for i in range(min(batch.column_count, batch.size)):  # the inputs are the likeliest to be in the cache
        scratch.fetched[plan.prefetches * i] = batch.columns[i] * plan.pitch


@helper
def crowding(words: np.ndarray, gap: int, count: int, key: int) -> float:
    """About the share of the commonest among `count` words that lie `gap` apart."""
    same, probes = 0, min(count - 1, _PROBES)
    for probe in range(probes):
        one = below(random_bits(key, 2 * probe), count)
        other = below(random_bits(key, 2 * probe + 1), count - 1)
        same += words[gap * one] == words[gap * (other + (other >= one))]
    return (max(same - 1, 0) / max(probes - 1, 1)) ** 0.5


@helper
def train_in_steps(
    plan: Plan, network: Network, batch: Batch, scratch: Scratch, load: float, rate: float, measure: bool
) -> float:
    """A crowded batch is cut up, and not damped, since blocks at unequal rates would move the optimum."""
    sides = Sides(network.weights, network.rates, network.outputs, network.rates + 1, network.outputs)
    loss, step = 0.0, max(1, int(min(_SAFE_STEP / rate, SAFE_LOAD) / max(load, 1e-3) + 0.01))
    for at in range(0, batch.size, step):
        size = min(step, batch.size - at)
        some = Batch(
            batch.rows + at, batch.targets + at, size, batch.columns, batch.column_count, batch.padded_count, size,
            batch.real, batch.row_words + at, batch.target_words + at, batch.column_words,
        )  # fmt: skip
        loss += update(plan, sides, network, some, scratch, np.float32(rate), measure)  # type: ignore[arg-type]
    return loss


@helper
def golden_stride(count: int) -> int:
    """A step that visits all of `count` places, each far from the last few."""
    stride, divisor = int(count * 0.618), 0
    while divisor != 1:
        stride += 1
        divisor, rest = count, stride
        while rest:
            divisor, rest = rest, divisor % rest
    return stride


@helper
def take_sample(batch: Batch, pairs: np.ndarray, count: int, offset: int, stride: int, first_run: int) -> None:
    """Short runs from all over an input part's pairs. Thanks to `offset`, each pair is as likely as any other."""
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
def train_block(
    plan: Plan,
    network: Network,
    turn: Round,
    course: RoundProgress,
    scratch: Scratch,
    slots: np.ndarray,
    part: int,
    other: int,
) -> None:
    key, sums, every = random_bits(turn.key, -1 - part), course.sums + part * PART_STRIDE, course.measure_every
    starts, edges = turn.starts + 2 * part * turn.parts, turn.noise_starts + part * (turn.parts + 1)
    own, own_count = turn.pairs + 2 * starts[other], starts[other + 1] - starts[other]
    mirrors, mirror_count = (
        turn.pairs + 2 * starts[turn.parts + other],
        starts[turn.parts + other + 1] - starts[turn.parts + other],
    )
    all_pairs, all_count = turn.pairs + 2 * starts[0], starts[turn.parts] - starts[0]
    noise, noise_count = turn.noise + edges[other], edges[other + 1] - edges[other]

    noise_share, width = crowding(noise, 1, noise_count, key), min(network.column_count, noise_count)
    pull_load = max(crowding(own, 2, own_count, key), crowding(own + 1, 2, own_count, key))
    real_pulls = (own_count + plan.batch - 1) // plan.batch
    pulls, pushes = real_pulls + (mirror_count + plan.batch - 1) // plan.batch, 0
    if plan.softmax:
        pull_load, pulls = pull_load * (1 + noise_share), pulls * (width > 0)
    else:
        width = max(1, min(width, int(SAFE_LOAD / max(noise_share, 1e-6))))
        pushes, stride = (
            (noise_count + width - 1) // width,
            golden_stride((all_count + ID_RUN - 1) // ID_RUN + (all_count == 0)),
        )
        push_load = max(crowding(all_pairs, 2, all_count, key), noise_share / 2) * (1 + width * noise_share)
        if not plan.bias and width > 4 * SAFE_LOAD:  # as in `damping`
            push_load = max(push_load, width / (16 * SAFE_LOAD))
        first_push = (edges[other] - edges[0]) // network.column_count + other

    # The two kinds take turns evenly. Each is made ready a turn early, to be prefetched.
    pull, push, phase = 0, 0 if pushes else 1, below(random_bits(key, ~other), every)
    pulled = pushed = slot(plan, network, slots, 0, 0, 0, True)
    while pull <= pulls or push <= pushes:
        if push > pushes or (pull <= pulls and pull * pushes <= push * pulls):
            real = pull < real_pulls
            done = (pull if real else pull - real_pulls) * plan.batch
            size = min(plan.batch, (own_count if real else mirror_count) - done) * (pull < pulls)
            coming = slot(plan, network, slots, pull & 1, size, width * (plan.softmax and size > 0), real)
            take_pairs(coming, 0, (own if real else mirrors) + 2 * done, size)
            find_rows(
                plan.pulling,
                course,
                coming,
                noise + pull % max(1, noise_count // max(1, width)) * width,
                scratch,
                network,
            )
            measure = (pull + phase) % every == 0 and pulled.real
            load = pull_load if pulled.real else 1.0
            sums[PULL_LOSS] += train_in_steps(plan.pulling, network, pulled, scratch, load, course.rate, measure)
            sums[PULLED] += pulled.size * measure
            pulled, pull = coming, pull + 1
        elif not plan.softmax:
            size = min(plan.batch, all_count) * (push < pushes)
            coming = slot(
                plan, network, slots, 2 + (push & 1), size, max(0, min(width, noise_count - push * width)), True
            )
            take_sample(
                coming,
                all_pairs,
                all_count,
                below(key, all_count),
                stride,
                (first_push + push) * (plan.batch // ID_RUN),
            )
            find_rows(plan.pushing, course, coming, noise + push * width, scratch, network)
            measure = (push + phase) % every == 0
            sums[PUSH_LOSS] += train_in_steps(plan.pushing, network, pushed, scratch, push_load, course.rate, measure)
            sums[PUSHED] += pushed.size * pushed.column_count * measure
            pushed, push = coming, push + 1


@kernel
def train_blocks(
    plan: Plan,
    network: Network,
    turn: Round,
    course: RoundProgress,
    scratch: Scratch,
    slots: np.ndarray,
    part: int,
    end: int,
) -> bool:
    """Take blocks before the diagonal `end`, keeping to one input part while it can, since that is in the cache.

    Returns True once none is left to take, or False after a while in which none was ready.
    """
    network, turn, course, scratch = (
        with_pointers(network),
        with_pointers(turn),
        with_pointers(course),
        with_pointers(scratch),
    )
    ids, idle, finished = with_pointers(Stream(slots, 0, 0)).ids, 0, 0
    while idle < _PATIENCE and finished < turn.parts:
        own, ahead = course.states + part * PART_STRIDE, course.states + (part + 1) % turn.parts * PART_STRIDE
        state = peek(own)
        if state % 2 == 0 and state // 2 < end and peek(ahead) >= state and claim(own, state, state + 1):
            train_block(
                plan, network, turn, course, scratch, ids, part, (part + state // 2 + course.shift) % turn.parts
            )
            publish(own, state + 2)
            idle = finished = 0
        else:
            finished = finished + 1 if (state + 1) // 2 >= end else 0
            part, idle = (part - 1) % turn.parts, idle + 1
    return finished >= turn.parts
