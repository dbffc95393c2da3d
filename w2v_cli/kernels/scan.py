"""The inner loops of reading: checking UTF-8 text, and a state machine that finds its tokens."""

import numpy as np
from numba import int64, uint64

from w2v_cli.kernels.compiler.jit import helper, kernel
from w2v_cli.kernels.compiler.memory import eight_bytes

BEGINS, ENDS = 8, 16  # These flags lie above the three bits of a transition that hold the next state.
_ONES = 0x0101010101010101
_CR, _LF = 13, 10


@helper
def _is_plain_ascii(eight: int) -> bool:
    """Return whether eight bytes are all ASCII, and none is NUL or CR. Subtracting 1 sets the top bit of a zero."""
    ones = uint64(_ONES)
    return not (eight | (eight - ones) | ((eight ^ (ones * uint64(_CR))) - ones)) & (ones << uint64(7))


@helper
def _character_size(text: np.ndarray, at: int) -> int:
    """Return the bytes in the character at text[at], or 0 if it is NUL or is not valid UTF-8."""
    code = int64(text[at])
    if code < 0x80:
        return int64(code > 0)
    size = 2 + (code >= 0xE0) + (code >= 0xF0)
    if code < 0xC2 or code > 0xF4 or at + size > len(text):
        return 0
    code &= 0x7F >> size
    for i in range(1, size):
        if text[at + i] & 0xC0 != 0x80:
            return 0
        code = code << 6 | (text[at + i] & 0x3F)
    is_overlong = (size == 3 and code < 0x800) or (size == 4 and code < 0x10000)
    return 0 if is_overlong or 0xD800 <= code < 0xE000 or code > 0x10FFFF else size


@kernel
def check_text(text: np.ndarray) -> tuple[int, int]:
    """Check that the bytes are UTF-8 with no NUL, and turn CRLF and CR into LF in place.

    Return the new length of the good text, and the offset of the first bad character, or -1 if there is none.
    """
    at = to = 0
    while at < len(text):
        if at == to and at + 8 <= len(text) and _is_plain_ascii(eight_bytes(text, at)):
            at = to = at + 8
        elif text[at] == _CR:
            at += 1 + (at + 1 < len(text) and text[at + 1] == _LF)
            text[to] = _LF
            to += 1
        else:
            size = _character_size(text, at)
            if not size:
                return to, at
            for _ in range(size):
                text[uint64(to)] = text[uint64(at)]
                at += 1
                to += 1
    return to, -1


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
