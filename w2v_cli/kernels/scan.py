"""The tokeniser's inner loop: a state machine that finds the tokens in UTF-8 text."""

import numpy as np
from numba import int64, uint64

from w2v_cli.kernels.compiler.jit import kernel

BEGINS, ENDS = 8, 16  # These flags lie above the three bits of a transition that hold the next state.


@kernel
def find_tokens(text: np.ndarray, classes: np.ndarray, moves: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> int:
    """Write the byte offsets of each token to `starts` and `ends`, and return the number of tokens.

    The text must be valid UTF-8, and must not stop within a token. `classes` gives each code point's class, and
    `moves[class]` packs a one-byte transition for each state. Offsets are written at every character and kept only when
    a flag says so, since a branch at every boundary would be mispredicted.
    """
    at = uint64(0)
    begun = uint64(0)
    ended = uint64(0)
    state = uint64(0)
    while at < uint64(len(text)):
        starts[begun] = ends[ended] = at
        code = int64(text[at])
        at += uint64(1)
        if code >= 0x80:  # Decode the continuation bytes of a longer character.
            more = 1 + (code >= 0xE0) + (code >= 0xF0)
            code &= 0x3F >> more
            for _ in range(more):
                code = code << 6 | (text[at] & 0x3F)
                at += uint64(1)
        move = moves[classes[uint64(code)]] >> (state << uint64(3))
        state = move & uint64(7)
        begun += uint64((move & uint64(BEGINS)) != 0)
        ended += uint64((move & uint64(ENDS)) != 0)
    ends[ended] = at
    return int64(begun)
