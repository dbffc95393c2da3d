"""Counter-based random numbers: a draw depends on a key and an index, and on no earlier draw."""

import numpy as np
from numba import int64, uint64

from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.memory import prefetch


@helper
def random_bits(key: int, index: int) -> int:
    """The index-th output of SplitMix64 started at `key`."""
    state = uint64(key) + uint64(index) * uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


@helper
def below(bits: int, limit: int) -> int:
    """A uniform integer in [0, limit), from the high half of `bits`."""
    return int64(((bits >> uint64(32)) * uint64(limit)) >> uint64(32))


@helper
def draw_alias(alias: np.ndarray, size: int, key: int, index: int) -> int:
    # The high half of the bits picks a slot, and the low half decides between it and its alias.
    bits = random_bits(key, index)
    slot = below(bits, size)
    entry = alias[uint64(slot)]
    stays = (bits & uint64(0xFFFFFFFF)) < (entry >> uint64(32))
    other = int64(entry & uint64(0xFFFFFFFF))
    return other ^ ((other ^ slot) & -int64(stays))  # a branch here would be mispredicted half the time


@helper
def prefetch_alias(alias: np.ndarray, size: int, key: int, index: int) -> None:
    prefetch(alias, below(random_bits(key, index), size), False)


def alias_table(probabilities: np.ndarray, starts: np.ndarray | None = None) -> np.ndarray:
    """Walker's table: for each slot, the chance to stay in the high 32 bits and its alias in the low ones.

    With `starts`, there is a distribution from each to the next, and each gets a table of its own.
    """
    starts = np.array([0, len(probabilities)]) if starts is None else starts
    sizes = np.diff(starts)
    share, alias = probabilities * np.repeat(sizes, sizes), np.arange(starts[-1]) - np.repeat(starts[:-1], sizes)
    _pair_slots(share, alias, starts)
    return np.clip(np.rint(share * 2**32), 0, 2**32 - 1).astype(np.uint64) << np.uint64(32) | alias.view(np.uint64)


@kernel
def _pair_slots(share: np.ndarray, alias: np.ndarray, starts: np.ndarray) -> None:
    """Top up each slot with a share under 1 from a slot with more, in one sweep."""
    for table in range(len(starts) - 1):
        rich, end = starts[table], starts[table + 1]
        for scanned in range(starts[table], end):
            poor = scanned
            while poor <= scanned and share[poor] < 1:
                while rich < end and share[rich] < 1:
                    rich += 1
                if rich == end:
                    break  # what is left is short by rounding alone, and is its own alias
                alias[poor] = rich - starts[table]
                share[rich] -= 1 - share[poor]
                poor = rich  # a donor that the sweep has passed must be topped up now, if it became poor
