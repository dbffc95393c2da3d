"""word2vec's binary rows: a word, a space, little-endian float32 values, and sometimes a newline."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.files.sources import Source

_MAX_WORD_BYTES = 1 << 16
_ROWS_AT_ONCE = 4096


def write_rows(stream: BinaryIO, words: Sequence[str], matrix: np.ndarray) -> None:
    for start in range(0, len(words), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows = zip(words[part], np.ascontiguousarray(matrix[part], "<f4"), strict=True)
        stream.write(b"".join(b"%s %s\n" % (word.encode(), row.data) for word, row in rows))


def read_rows(source: Source, encoding: str, dim: int, limit: int | None) -> tuple[list[str], bytearray]:
    """The words, and their values as float32 bytes. Memory grows with what is read, whatever the header claims."""
    source.stream.readline()
    words, values, buffer, at, width = list[str](), bytearray(), b"", 0, 4 * dim
    while len(words) != limit:
        space = buffer.find(b" ", at)
        if 0 <= space < len(buffer) - width:
            words.append(buffer[at:space].strip(b"\n").decode(encoding, "replace"))
            at = space + 1 + width
            values += buffer[space + 1 : at]
            if not words[-1] or "\n" in words[-1] or "\0" in words[-1]:
                raise _out_of_step(source, len(words), dim)
        elif space < 0 and len(buffer) - at > _MAX_WORD_BYTES:
            raise _out_of_step(source, len(words) + 1, dim)
        elif more := source.stream.read(1 << 22):
            buffer, at = buffer[at:] + more, 0
        elif buffer[at:].strip():
            raise W2VError(f"{source.name} is truncated in row {len(words) + 1:,}; fetch or write it again")
        else:
            break
    if not np.little_endian:
        np.frombuffer(values, "<f4").byteswap(inplace=True)
    return words, values


def _out_of_step(source: Source, row: int, dim: int) -> W2VError:
    return W2VError(
        f"{source.name}, row {row:,}: no word where one should start, so the file is damaged or its rows do not "
        f"hold the {dim} values that its header says; fetch or write it again"
    )
