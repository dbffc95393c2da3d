"""word2vec's binary rows: a word, a space, little-endian float32 values, and sometimes a newline."""

import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.files.sources import HEAD, Source

MAX_WORD_BYTES = 1 << 16
_ROWS_AT_ONCE = 4096
_LOOK_AHEAD = 1024  # bytes past a row's values that show whether its word went on
_MORE_WORD = re.compile(rb"[^\0-\x1f]{0,255} ")
_NEXT_WORD = re.compile(rb"(\n?)([^\0-\x08\n-\x1f ]*)( |\Z)")


def write_rows(stream: BinaryIO, words: Sequence[str], matrix: np.ndarray) -> None:
    for start in range(0, len(words), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows = zip(words[part], np.ascontiguousarray(matrix[part], "<f4"), strict=True)
        stream.write(b"".join(b"%s %s\n" % (word.encode(), row.data) for word, row in rows))


def fills(head: bytes, rows: int, dim: int) -> bool:
    """Whether the first bytes of a file part into binary rows, with nothing left over if they are all of it."""
    at = head.find(b"\n") + 1
    for _ in range(rows):
        space = head.find(b" ", at)
        if space < 0 or b"\n" in head[at + 1 : space] or space + 4 * dim >= len(head):
            return len(head) >= HEAD and (space < 0 or b"\n" not in head[at + 1 : space])
        at = space + 1 + 4 * dim
    return not head[at:].strip()


def read_rows(source: Source, encoding: str, dim: int, limit: int | None) -> tuple[list[str], bytearray]:
    """The words, and their values as float32 bytes. Memory grows with what is read, whatever the header claims."""
    source.stream.readline(HEAD)
    words, values, buffer, at, width = list[str](), bytearray(), b"", 0, 4 * dim
    reach, ended = MAX_WORD_BYTES + width + _LOOK_AHEAD, False
    while len(words) != limit:
        if len(buffer) - at < reach and not ended:
            more = source.stream.read(size := max(reach, 1 << 22) if len(source.head) >= HEAD else HEAD)
            buffer, at, ended = buffer[at:] + more, 0, len(more) < size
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
        if "\n" in word or "\0" in word or not (word or _fit(buffer, space + 1, width, encoding)[0]):
            raise _out_of_step(source, len(words) + 1, dim)
        words.append(word)
        values += buffer[space + 1 : at]
    if not np.little_endian:
        np.frombuffer(values, "<f4").byteswap(inplace=True)
    return words, values


def _end_of_word(buffer: bytes, start: int, first: int, more: bytes, width: int, encoding: str) -> int:
    """A word ends at its first space, unless the row is nonsense so and makes sense from a later one."""
    text = more.decode(encoding, "replace").partition("\ufffd")[0]
    if " " not in text:
        return first
    spaces = [first, *(first + found.end() for found in re.finditer(b" ", more))][: text.count(" ") + 1]
    fits = [_fit(buffer, space + 1, width, encoding) for space in spaces]
    if buffer[start] == ord("\n"):  # rows end in a newline, which is the surer sign
        ends = [newline for _, newline, _ in fits]
    elif first + width + 1 < len(buffer) and fits[0][1]:
        ends = [True]
    else:
        ends = [word and (newline or moderate) for word, newline, moderate in fits]
    return spaces[ends.index(True)] if any(ends) else first


def _fit(buffer: bytes, start: int, width: int, encoding: str) -> tuple[bool, bool, bool]:
    """For values from `start`: whether a word or the end follows; after a newline; and whether they are moderate."""
    if start + width > len(buffer):
        return False, False, False
    after = _NEXT_WORD.match(buffer, start + width, start + width + _LOOK_AHEAD // 2)
    word = after is not None and "\ufffd" not in after[2].decode(encoding, "replace")
    word = word and after is not None and bool(after[3] or not after[2] or after.end() < len(buffer))
    bits = np.frombuffer(buffer, "<u4", width // 4, start) & 0x7FFFFFFF
    moderate = (bits == 0) | ((bits >= (127 - 40) << 23) & (bits < (127 + 20) << 23))  # from 2**-40 to 2**20
    return word, word and buffer[start + width : start + width + 1] == b"\n", bool(moderate.all())


def _out_of_step(source: Source, row: int, dim: int) -> W2VError:
    return W2VError(
        f"{source.name}, row {row:,}: no word where one should start, so the file is damaged or its rows do not "
        f"hold the {dim} values that its header says; fetch or write it again"
    )
