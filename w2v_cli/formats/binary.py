"""Reading word2vec's binary rows: a word, a space, little-endian float32 values, and in some files a newline."""

import re
from collections.abc import Iterator

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.files.sources import Source
from w2v_cli.formats.text import SIZE_LINE
from w2v_cli.tabular.numerals import is_number

MAX_WORD_BYTES = 1 << 16
_LARGEST_VALUE = 1e12  # Bytes that are read out of step soon give a larger one.


def binary_shape(head: bytes, encoding: str) -> tuple[int, int] | None:
    """Return the `rows dim` of a file's first line if binary rows follow, rather than text, however faulty."""
    first, _, rest = head.decode(encoding, "replace").partition("\n")
    if not (size := SIZE_LINE.fullmatch(first)):
        return None
    dim = int(size[2])
    values = re.split("[ \t]+", rest.lstrip("\r\n").partition("\n")[0].rstrip(" \t\r"))[1:][-dim:]
    is_row = len(values) == dim and all(map(is_number, values))  # Its word may hold any byte.
    is_printable = not re.search("[\0-\x08\x0e-\x1a\ufffd]", rest)
    return None if is_row or (is_printable and re.search(r"[\s,;]-?\d[\d.,]*\s", rest + "\n")) else (int(size[1]), dim)


def read_rows(source: Source, encoding: str, dim: int, limit: int | None) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield the words and the vectors of the first `limit` rows, a batch at a time."""
    source.stream.readline()
    data = source.stream.read(MAX_WORD_BYTES + 4 * dim + 2)
    # word2vec.c and w2v end each row in a newline, which shows that it was read in step. gensim does not.
    has_newlines = data[data.find(b" ") + 1 + 4 * dim :].startswith(b"\n")
    count = 0
    while True:
        words, values = [], []
        at = 0
        while count != limit and 0 <= (space := data.find(b" ", at)) < len(data) - 4 * dim:
            word = data[at:space].decode(encoding, "replace")
            count += 1
            in_step = (count == 1 or word.startswith("\n")) if has_newlines else "\ufffd" not in word
            words.append(word.removeprefix("\n") if has_newlines else word)
            if not in_step or "\n" in words[-1] or "\0" in word:
                raise _out_of_step(source, count, dim)
            at = space + 1 + 4 * dim
            values.append(data[space + 1 : at])
        matrix = np.frombuffer(b"".join(values), "<f4").astype(np.float32, copy=False).reshape(-1, dim)
        if not has_newlines and len(huge := np.flatnonzero(np.abs(matrix) > _LARGEST_VALUE)):
            raise _out_of_step(source, count - len(words) + huge[0] // dim + 1, dim)
        yield words, matrix
        more = source.stream.read(max(1 << 18, 4 * dim))
        if count == limit or not (more or data[at:].strip()):
            return
        if not more or len(data) - at > MAX_WORD_BYTES + 4 * dim + 2:
            raise _out_of_step(source, count + 1, dim)
        data = data[at:] + more


def _out_of_step(source: Source, row: int, dim: int) -> W2VError:
    return W2VError(
        f"{source.name}, row {row:,}: this is not a word and {dim:,} values; if the file is truncated or damaged, "
        "fetch it again, if its words hold spaces, export it as text, and if they are not UTF-8, pass --model-encoding"
    )
