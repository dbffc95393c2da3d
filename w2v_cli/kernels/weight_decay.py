"""Weight decay: each time a word is a token, both of its rows shrink by its learning rate times --weight-decay."""

import numpy as np

from w2v_cli.kernels.compiler.jit import helper
from w2v_cli.kernels.compiler.simd import load, opaque, store
from w2v_cli.kernels.plan import Real, RowLayout
from w2v_cli.kernels.random import below
from w2v_cli.kernels.state import Network

# One token in this many takes the decay of all of them, which costs almost nothing. That only adds a little noise to
# the length of a row, and none to its direction.
DECAY_EVERY = 8


@helper
def decay_rows(plan: RowLayout, network: Network, words: np.ndarray, count: int, rate: Real, bits: int) -> None:
    """Shrink the rows of the tokens words[:count]. The random `bits` choose which of them stand for the rest."""
    strength = np.float32(rate * network.weight_decay * DECAY_EVERY)
    for t in range(below(bits, DECAY_EVERY), count if strength else 0, DECAY_EVERY):
        for row in range(2 * words[t], 2 * words[t] + 2):
            factor = np.float32(1) / (np.float32(1) + strength * network.rates[row])  # It never changes a sign.
            values = network.weights + row * plan.stride
            d = 0
            while d < plan.stride:
                store(values + d, load(plan, values + d, 1) * factor)
                d = opaque(d + plan.lanes)
