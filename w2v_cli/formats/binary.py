"""word2vec's binary rows: a word, a space, little-endian float32 values, and sometimes a newline."""

import re
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.files.sources import HEAD, Source

MAX_WORD_BYTES = 1 << 16
_ROWS_AT_ONCE = 4096
_LOOK_AHEAD = 1024  # This many bytes after a row show whether its word really ended at its first space.
_MORE_WORD = re.compile(rb"[^\0-\x1f]{0,255} ")
_NEXT_WORD = re.compile(rb"(\n?)([^\0-\x08\n-\x1f ]*)( |\Z)")


def write_rows(stream: BinaryIO, words: Sequence[str], matrix: np.ndarray) -> None:
    for start in range(0, len(words), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        values = np.ascontiguousarray(matrix[part], "<f4")
        bytes_of_rows = values.view(f"V{values.shape[1] * values.itemsize}").ravel().tolist()
        rows = zip(map(str.encode, words[part]), bytes_of_rows, strict=True)
        stream.write(b"\n".join(map(b" ".join, rows)) + b"\n")


def fills(head: bytes, rows: int, dim: int) -> bool:
    """Whether the first bytes of a file divide into binary rows, with nothing left over if they are the whole file."""
    at = head.find(b"\n") + 1
    for _ in range(rows):
        space = head.find(b" ", at)
        if space < 0 or b"\n" in head[at + 1 : space] or space + 4 * dim >= len(head):
            return len(head) >= HEAD and (space < 0 or b"\n" not in head[at + 1 : space])
        at = space + 1 + 4 * dim
    return not head[at:].strip()


def read_rows(source: Source, encoding: str, dim: int, limit: int | None) -> tuple[list[str], bytearray]:
    """Return the words, and their values as bytes. Memory grows with what is read, whatever the header claims."""
    source.stream.readline(HEAD)
    words: list[str] = []
    values = bytearray()
    width = 4 * dim
    longest_row = MAX_WORD_BYTES + width + _LOOK_AHEAD
    read_size = max(longest_row, 1 << 22) if len(source.head) >= HEAD else HEAD
    buffer = b""
    at = 0
    ended = False
    while len(words) != limit:
        if len(buffer) - at < longest_row and not ended:
            more = source.stream.read(read_size)
            buffer = buffer[at:] + more
            at = 0
            ended = len(more) < read_size
        space = buffer.find(b" ", at, at + MAX_WORD_BYTES + 2)
        if space < 0 and len(buffer) - at > MAX_WORD_BYTES:
            raise _out_of_step(source, len(words) + 1, dim)
        if not 0 <= space < len(buffer) - width:
            if buffer[at:].strip():
                raise W2VError(
                    f"{source.name} is truncated in row {len(words) + 1:,}, or its rows do not hold the {dim:,} "
                    "values that its header says; fetch or write it again"
                )
            break
        if more_word := _MORE_WORD.match(buffer, space + 1):
            space = _end_of_word(buffer, at, space, more_word[0], width, encoding)
        word = buffer[at:space].strip(b"\n").decode(encoding, "replace")
        at = space + 1 + width
        if "\n" in word or "\0" in word or not (word or _fit(buffer, space + 1, width, encoding).word_follows):
            raise _out_of_step(source, len(words) + 1, dim)
        words.append(word)
        values += buffer[space + 1 : at]
    if not np.little_endian:
        np.frombuffer(values, "<f4").byteswap(inplace=True)
    return words, values


def _end_of_word(buffer: bytes, start: int, first: int, more: bytes, width: int, encoding: str) -> int:
    """Return the space that ends a word. It is the `first`, unless the row only makes sense from a later one."""
    text = more.decode(encoding, "replace").partition("\ufffd")[0]
    if " " not in text:
        return first
    spaces = [first, *(first + found.end() for found in re.finditer(b" ", more))][: text.count(" ") + 1]
    fits = [_fit(buffer, space + 1, width, encoding) for space in spaces]
    if buffer[start] == ord("\n"):  # This file's rows end in a newline, which is the surer sign.
        plausible = [fit.newline_follows for fit in fits]
    elif first + width + 1 < len(buffer) and fits[0].newline_follows:
        return first
    else:
        plausible = [fit.word_follows and (fit.newline_follows or fit.is_moderate) for fit in fits]
    return spaces[plausible.index(True)] if any(plausible) else first


class _Fit(NamedTuple):
    """The evidence that a row's values start at some position."""

    word_follows: bool  # After them comes another word, or the end of the file.
    newline_follows: bool  # There is a newline before that.
    is_moderate: bool  # Each value is 0, or has a size from 2**-40 to 2**20.


def _fit(buffer: bytes, start: int, width: int, encoding: str) -> _Fit:
    end = start + width
    if end > len(buffer):
        return _Fit(False, False, False)
    after = _NEXT_WORD.match(buffer, end, end + _LOOK_AHEAD // 2)
    word_follows = False
    if after and "\ufffd" not in after[2].decode(encoding, "replace"):
        word_follows = bool(after[3] or not after[2] or after.end() < len(buffer))
    sizes = np.frombuffer(buffer, "<u4", width // 4, start) & 0x7FFFFFFF
    moderate = (sizes == 0) | ((sizes >= (127 - 40) << 23) & (sizes < (127 + 20) << 23))
    return _Fit(word_follows, word_follows and buffer[end : end + 1] == b"\n", bool(moderate.all()))


def _out_of_step(source: Source, row: int, dim: int) -> W2VError:
    return W2VError(
        f"{source.name}, row {row:,}: no word where one should start, so the file is damaged or its rows do not "
        f"hold the {dim} values that its header says; fetch or write it again"
    )
