"""Making a round of the repeatable schedule ready: its pairs and its noise words, sorted by the parts of their words.

Each kernel takes every `step`-th piece of the work from `first` on, so that threads can share it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import uint32

from w2v_cli.kernels.compiler.constants import Constants
from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.pointers import with_pointers
from w2v_cli.kernels.random import below, draw_alias, prefetch_alias, random_bits
from w2v_cli.kernels.state import Examples, Stream, Windows
from w2v_cli.kernels.windows import form_examples, mark_inputs, subsample

_ALIAS_LEAD = 32


@dataclass(frozen=True)
class SkipGram(Constants):
    """All that forming pairs needs of a plan, so that it is compiled once."""

    cbow: bool = False


class Round(NamedTuple):
    """A pair is an input and a target, side by side. A word set against itself as noise has the target -1.

    Such mirrors have buckets of their own: a pair's bucket is (2 * its input's part + mirror) * parts + its target's.
    """

    parts: int
    input_parts: np.ndarray  # each word's part as an input
    reshuffled: bool  # otherwise that is its part as a target too
    key: int
    room: int  # for the pairs of one job
    lists: np.ndarray  # each job's pairs, in the corpus's order
    sizes: np.ndarray  # of those
    buckets: np.ndarray  # of each pair in `lists`
    places: np.ndarray  # for each job and bucket: how many pairs, and then where they go
    pairs: np.ndarray  # sorted by bucket, and within that as they were
    starts: np.ndarray  # of each bucket
    noise: np.ndarray  # each input part's noise words, sorted by their parts
    noise_starts: np.ndarray  # for each input part, parts + 1 edges. The first and last are set beforehand


@helper
def target_part(turn: Round, word: int) -> int:
    """Redealing turns each run of `parts` words by its own amount, which keeps the parts even in rows and in use."""
    if not turn.reshuffled:
        return int(turn.input_parts[word])
    place = uint32(word + (turn.key & 0xFF))
    turned = below(random_bits(turn.key, place // uint32(turn.parts)), turn.parts)
    return int(uint32(place + turned) % uint32(turn.parts))


@kernel
def list_pairs(
    plan: Any, turn: Round, windows: Windows, stream: Stream, spans: np.ndarray, key: int, self_noise: float,
    trained: np.ndarray, examples: Examples, first: int, step: int,
) -> None:  # fmt: skip
    """Job j is the centres in ids[spans[j, 0] : spans[j, 1]]. Its pairs are those that `train_job` would form.

    `plan` is a SkipGram.
    """
    turn, windows, examples, held = (
        with_pointers(turn),
        with_pointers(windows),
        with_pointers(examples),
        with_pointers(stream),
    )
    whole = Stream(held.ids + (-held.first), held.length, held.first)
    for job in range(first, len(spans), step):
        size = 0
        for start in range(spans[job, 0], spans[job, 1], windows.chunk):
            own_key, out = random_bits(~key, start), turn.lists + 2 * (job * turn.room + size)
            low, high, kept = subsample(whole, windows, key, start, min(start + windows.chunk, spans[job, 1]), examples)
            mark_inputs(windows, examples, low, high, kept, trained)
            count, _ = form_examples(plan, windows, random_bits(own_key, 1), low, high, kept, examples)
            for i in range(count):
                out[2 * i], out[2 * i + 1] = examples.contexts[i], examples.predicted[i]
            end = count + int(count * self_noise + below(random_bits(own_key, 2), 2**20) / 2**20)
            for i in range(count, end):
                out[2 * i], out[2 * i + 1] = examples.contexts[below(random_bits(~own_key, i), count)], -1
            size += end
        turn.sizes[job] = size


@kernel
def count_pairs(turn: Round, first: int, step: int) -> None:
    jobs, width = len(turn.sizes), 2 * turn.parts * turn.parts
    turn = with_pointers(turn)
    for job in range(first, jobs, step):
        pairs, buckets, counts = (
            turn.lists + 2 * job * turn.room,
            turn.buckets + job * turn.room,
            turn.places + job * width,
        )
        for bucket in range(width):
            counts[bucket] = 0
        for i in range(turn.sizes[job]):
            word, target = pairs[2 * i], pairs[2 * i + 1]
            bucket = (2 * turn.input_parts[word] + (target < 0)) * turn.parts + target_part(
                turn, word if target < 0 else target
            )
            buckets[i] = bucket
            counts[bucket] += 1


@kernel
def sort_pairs(turn: Round, lists: np.ndarray, pairs: np.ndarray, first: int, step: int) -> None:
    """`lists` and `pairs` are the round's, with a pair as one number."""
    for job in range(first, len(turn.sizes), step):
        places = with_pointers(turn).places + job * 2 * turn.parts * turn.parts
        for i in range(np.uint64(job * turn.room), np.uint64(job * turn.room + turn.sizes[job])):
            at = places[turn.buckets[i]]
            pairs[np.uint64(at)], places[turn.buckets[i]] = lists[i], at + 1


@kernel
def draw_noise(turn: Round, alias: np.ndarray, drawn: np.ndarray, first: int, step: int) -> None:
    """From the whole distribution, so that sorting them leaves each block just its share. `drawn` is spare room."""
    turn = with_pointers(turn)
    for part in range(first, turn.parts, step):
        edges, key = turn.noise_starts + part * (turn.parts + 1), random_bits(~turn.key, part)
        start, stop = edges[0], edges[turn.parts]
        for other in range(turn.parts):
            edges[other + 1] = 0
        for at in range(start, stop):
            prefetch_alias(alias, len(alias), key, at - start + _ALIAS_LEAD)
            drawn[at] = draw_alias(alias, len(alias), key, at - start)
            edges[target_part(turn, drawn[at]) + 1] += 1
        whole = start
        for other in range(turn.parts):
            edges[other + 1], whole = whole, whole + edges[other + 1]
        for at in range(start, stop):
            edge = edges + (target_part(turn, drawn[at]) + 1)
            turn.noise[edge[0]] = drawn[at]
            edge[0] += 1


@kernel
def partition_words(uses: np.ndarray, loads: np.ndarray, room: np.ndarray, input_parts: np.ndarray) -> None:
    """Each word in turn goes to the least used part that has room."""
    for word in range(len(uses)):
        best = -1
        for part in range(len(loads)):
            if room[part] and (best < 0 or loads[part] < loads[best]):
                best = part
        input_parts[word], loads[best], room[best] = best, loads[best] + uses[word], room[best] - 1
