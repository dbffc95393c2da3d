"""The preparation of a round of the repeatable scheduler: its pairs and noise words, sorted into blocks.

`partition_words` divides the vocabulary into parts, once. In each round, `list_pairs` forms the pairs of some jobs,
`count_pairs` and `sort_pairs` do a counting sort of them by their words' parts, and `draw_noise` draws and sorts the
noise. `blocks` then trains them. These four kernels take every `step`-th job or part from `first` on, so that threads
can share the work.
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

_ALIAS_LEAD = 32  # An entry of the alias table is prefetched this many draws before it is used.


@dataclass(frozen=True)
class SkipGram(Constants):
    """The only choice that forming pairs needs from a plan. It stands in for one, so `list_pairs` is compiled once."""

    cbow: bool = False


class Round(NamedTuple):
    """The pairs and noise words of one round.

    A pair is two adjacent ids: an input and a target. A self-noise pair, in which a word is its own negative, has the
    target -1. Pairs are sorted into buckets, and a pair's bucket is (2 * its input's part + s) * parts + its target's
    part, where s is 1 for self-noise and otherwise 0.
    """

    parts: int  # The vocabulary is divided into this many parts.
    input_parts: np.ndarray  # Each word's part as an input.
    reshuffled: bool  # If set, a word's part as a target changes in every round. Otherwise it is its input part.
    key: int  # This seeds the round's random numbers.
    room: int  # Each job has room for this many pairs in `lists` and `buckets`.
    lists: np.ndarray  # Each job's pairs, in the order of the corpus.
    sizes: np.ndarray  # Each job's number of pairs.
    buckets: np.ndarray  # The bucket of each pair in `lists`.
    places: np.ndarray  # For each job and bucket, this is first the number of pairs, and then their place in `pairs`.
    pairs: np.ndarray  # All the pairs, in a stable sort by bucket.
    starts: np.ndarray  # Where each bucket starts in `pairs`.
    noise: np.ndarray  # Each input part's noise words, sorted by output part.
    # Each input part has parts + 1 boundaries in `noise`, of which the caller sets the first and the last.
    noise_starts: np.ndarray


@helper
def target_part(round_: Round, word: int) -> int:
    """Return the part that a word is in as a target or a noise word.

    Reshuffling spreads each run of `parts` consecutive words over all the parts, with a random rotation of its own.
    Words are in order of frequency, so the parts stay even both in size and in use.
    """
    if not round_.reshuffled:
        return int(round_.input_parts[word])
    place = uint32(word + (round_.key & 0xFF))
    rotation = below(random_bits(round_.key, place // uint32(round_.parts)), round_.parts)
    return int(uint32(place + rotation) % uint32(round_.parts))


@kernel
def list_pairs(
    plan: Any,
    round_: Round,
    windows: Windows,
    stream: Stream,
    spans: np.ndarray,
    key: int,
    self_noise: float,
    trained: np.ndarray,
    examples: Examples,
    first: int,
    step: int,
) -> None:
    """Write each job's pairs to `round_.lists`. They are the pairs that `train_job` would form.

    Job j has the centres in ids[spans[j, 0] : spans[j, 1]], and `plan` is a SkipGram.
    """
    round_ = with_pointers(round_)
    windows = with_pointers(windows)
    examples = with_pointers(examples)
    held = with_pointers(stream)
    # Moving the pointer back lets positions in the whole corpus index the share that this process holds.
    corpus = Stream(held.ids + (-held.first), held.length, held.first)
    for job in range(first, len(spans), step):
        size = 0
        for start in range(spans[job, 0], spans[job, 1], windows.chunk):
            chunk_key = random_bits(~key, start)
            out = round_.lists + 2 * (job * round_.room + size)
            stop = min(start + windows.chunk, spans[job, 1])
            low, high, kept = subsample(corpus, windows, key, start, stop, examples)
            mark_inputs(windows, examples, low, high, kept, trained)
            count, _ = form_examples(plan, windows, random_bits(chunk_key, 1), low, high, kept, examples)
            for i in range(count):
                out[2 * i], out[2 * i + 1] = examples.contexts[i], examples.predicted[i]
            # Self-noise pairs follow. Their number is rounded up or down at random, which keeps its mean exact.
            end = count + int(count * self_noise + below(random_bits(chunk_key, 2), 2**20) / 2**20)
            for i in range(count, end):
                out[2 * i], out[2 * i + 1] = examples.contexts[below(random_bits(~chunk_key, i), count)], -1
            size += end
        round_.sizes[job] = size


@kernel
def count_pairs(round_: Round, first: int, step: int) -> None:
    """Find the bucket of each listed pair, and count each job's pairs in each bucket."""
    jobs = len(round_.sizes)
    width = 2 * round_.parts * round_.parts
    round_ = with_pointers(round_)
    for job in range(first, jobs, step):
        pairs = round_.lists + 2 * job * round_.room
        buckets = round_.buckets + job * round_.room
        counts = round_.places + job * width
        for bucket in range(width):
            counts[bucket] = 0
        for i in range(round_.sizes[job]):
            word, target = pairs[2 * i], pairs[2 * i + 1]
            is_self_noise = target < 0
            output_part = target_part(round_, word if is_self_noise else target)
            bucket = (2 * round_.input_parts[word] + is_self_noise) * round_.parts + output_part
            buckets[i] = bucket
            counts[bucket] += 1


@kernel
def sort_pairs(round_: Round, lists: np.ndarray, pairs: np.ndarray, first: int, step: int) -> None:
    """Copy each listed pair to its place in its bucket.

    `lists` and `pairs` are the round's arrays of those names, viewed so that a pair is one 64-bit number.
    """
    for job in range(first, len(round_.sizes), step):
        places = with_pointers(round_).places + job * 2 * round_.parts * round_.parts
        for i in range(np.uint64(job * round_.room), np.uint64(job * round_.room + round_.sizes[job])):
            bucket = round_.buckets[i]
            at = places[bucket]
            pairs[np.uint64(at)] = lists[i]
            places[bucket] = at + 1


@kernel
def draw_noise(round_: Round, alias: np.ndarray, drawn: np.ndarray, first: int, step: int) -> None:
    """Draw each input part's noise words, and sort them by output part. `drawn` is working space.

    They are drawn from the whole noise distribution, so the sort leaves each block with just its share.
    """
    round_ = with_pointers(round_)
    for part in range(first, round_.parts, step):
        edges = round_.noise_starts + part * (round_.parts + 1)
        key = random_bits(~round_.key, part)
        start, stop = edges[0], edges[round_.parts]
        for output_part in range(round_.parts):
            edges[output_part + 1] = 0
        for at in range(start, stop):
            prefetch_alias(alias, len(alias), key, at - start + _ALIAS_LEAD)
            drawn[at] = draw_alias(alias, len(alias), key, at - start)
            edges[target_part(round_, drawn[at]) + 1] += 1
        # A counting sort. Each count becomes the start of its part, and advances to the end as that fills.
        position = start
        for output_part in range(round_.parts):
            count = edges[output_part + 1]
            edges[output_part + 1] = position
            position += count
        for at in range(start, stop):
            edge = edges + (target_part(round_, drawn[at]) + 1)
            round_.noise[edge[0]] = drawn[at]
            edge[0] += 1


@kernel
def partition_words(uses: np.ndarray, loads: np.ndarray, room: np.ndarray, input_parts: np.ndarray) -> None:
    """Assign each word in turn to the least loaded part that still has room, and add its uses to that part's load."""
    for word in range(len(uses)):
        best = -1
        for part in range(len(loads)):
            if room[part] and (best < 0 or loads[part] < loads[best]):
                best = part
        input_parts[word] = best
        loads[best] += uses[word]
        room[best] -= 1
