"""Counter-based random numbers, and sampling by Walker's alias method.

A draw depends on a key and an index, and on no earlier draw. Threads therefore share no state, and a loop can look
ahead to a later draw to prefetch what it will need.
"""

import numpy as np
from numba import int64, uint64

from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.memory import prefetch


@helper
def random_bits(key: int, index: int) -> int:
    """Return 64 random bits: output number `index` of SplitMix64 started at `key`."""
    state = uint64(key) + uint64(index) * uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


@helper
def below(bits: int, limit: int) -> int:
    """Return a uniform integer in [0, limit), made from the high half of `bits`."""
    return int64(((bits >> uint64(32)) * uint64(limit)) >> uint64(32))


@helper
def draw_alias(alias: np.ndarray, size: int, key: int, index: int) -> int:
    """Return draw number `index` from an alias table of `size` slots.

    The high half of the random bits picks a slot, and the low half decides between that slot and its alias.
    """
    bits = random_bits(key, index)
    slot = below(bits, size)
    entry = alias[uint64(slot)]
    stays = (bits & uint64(0xFFFFFFFF)) < (entry >> uint64(32))
    other = int64(entry & uint64(0xFFFFFFFF))
    # This is `slot if stays else other`, without a branch that would be mispredicted half the time.
    return other ^ ((other ^ slot) & -int64(stays))


@helper
def prefetch_alias(alias: np.ndarray, size: int, key: int, index: int) -> None:
    """Prefetch the slot that `draw_alias` will read for the same arguments."""
    prefetch(alias, below(random_bits(key, index), size), False)


def alias_table(probabilities: np.ndarray, starts: np.ndarray | None = None) -> np.ndarray:
    """Build the alias table of a distribution.

    Each slot holds the chance of keeping that slot in its high 32 bits, and its alias in the low ones. With `starts`,
    each probabilities[starts[i] : starts[i + 1]] is a distribution, and gets a table of its own.
    """
    starts = np.array([0, len(probabilities)]) if starts is None else starts
    sizes = np.diff(starts)
    share = probabilities * np.repeat(sizes, sizes)
    alias = np.arange(starts[-1]) - np.repeat(starts[:-1], sizes)
    if (share < 1).any():  # Otherwise every slot is full, and the kernel need not be compiled.
        _pair_slots(share, alias, starts)
    thresholds = np.clip(np.rint(share * 2**32), 0, 2**32 - 1).astype(np.uint64)
    return thresholds << np.uint64(32) | alias.view(np.uint64)


@kernel
def _pair_slots(share: np.ndarray, alias: np.ndarray, starts: np.ndarray) -> None:
    """Give each slot whose share is under 1 an alias with a larger share, which tops it up to 1, in one sweep."""
    for table in range(len(starts) - 1):
        large = starts[table]
        end = starts[table + 1]
        for scanned in range(starts[table], end):
            small = scanned
            while small <= scanned and share[small] < 1:
                while large < end and share[large] < 1:
                    large += 1
                if large == end:
                    break  # What is left is short by rounding alone, and is its own alias.
                alias[small] = large - starts[table]
                share[large] -= 1 - share[small]
                # A donor that the sweep has passed must be topped up at once, if its share has fallen under 1.
                small = large
