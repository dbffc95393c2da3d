"""Opening what the user gives us: files, pipes and standard input, compressed or not."""

import codecs
import contextlib
import io
import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from xopen import xopen

from w2v_cli.errors import W2VError

STDIN = "standard input"
HEAD = 1 << 16
MAX_LINE = 1 << 22  # characters, in files that are read line by line; corpora have no such limit
ZIP_MAGIC = b"PK\x03\x04"
_BINARY_KINDS = {
    ZIP_MAGIC: "a zip archive (or a model)",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}

# Undecodable bytes become this lone surrogate, which no valid text holds, so that we can tell their line.
UNDECODED = "\udcff"
codecs.register_error("w2v-mark", lambda error: (UNDECODED, cast(UnicodeDecodeError, error).end))


class _Reader(io.RawIOBase):
    """Reads `stream` after replaying `head`, and gives every failure the file's name."""

    def __init__(self, name: str, stream: BinaryIO) -> None:
        self.name, self.stream, self.head = name, stream, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self.head.readinto(buffer) or cast(io.BufferedIOBase, self.stream).readinto(buffer)
        except Exception as error:  # each decompressor has exceptions of its own
            if isinstance(error, OSError) and error.errno:
                raise W2VError(f"cannot read {self.name}: {error.strerror}") from None
            raise W2VError(
                f"{self.name} is a cut-off or damaged archive ({error}); fetch or compress it again"
            ) from None


@dataclass
class Source:
    name: str  # for messages
    head: bytes  # the first bytes, which `stream` also still holds
    stream: BinaryIO
    raw: BinaryIO  # before decompression

    def text(self, encoding: str = "utf-8", errors: str = "strict") -> io.TextIOWrapper:
        """Decoded, with any line ending as LF. Strict decoding leaves UNDECODED for the caller to report."""
        return io.TextIOWrapper(self.stream, encoding, _handler(errors))

    def blocks(self, encoding: str | None, errors: str = "strict", size: int = 1 << 20) -> Iterator[str]:
        """The text, `size` characters at a time. No encoding means UTF-8, with no flag to change that."""
        for magic, kind in _BINARY_KINDS.items():
            if self.head.startswith(magic):
                raise W2VError(
                    f"{self.name} is {kind}, not text; check the order of the arguments, or extract its text"
                )
        text = self.text(encoding or "utf-8", errors)
        return _checked(self.name, iter(lambda: text.read(size), ""), encoding)

    def lines(self, encoding: str | None = None, errors: str = "strict") -> Iterator[tuple[int, str]]:
        """Each line that is not blank, stripped, with its number."""
        lines = itertools.chain.from_iterable(line_batches(self.name, self.blocks(encoding, errors)))
        return ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())


def _checked(name: str, blocks: Iterable[str], encoding: str | None) -> Iterator[str]:
    line = 1
    try:
        for block in blocks:
            if "\0" in block or UNDECODED in block:
                raise _not_text(name, block, line, encoding)
            line += block.count("\n")
            yield block
    except UnicodeError as error:  # UTF-16 and UTF-32 insist on a byte order mark
        raise W2VError(f"{name} is not {encoding} ({error}); try another --encoding, such as utf-16-le") from None


def _not_text(name: str, block: str, line: int, encoding: str | None) -> W2VError:
    nul = "\0" in block
    line += block.count("\n", 0, block.index("\0" if nul else UNDECODED))
    cause = (
        "a NUL byte, so this is a binary file, an archive or UTF-16 text"
        if nul
        else f"bytes that are not valid {encoding or 'UTF-8'}"
    )
    if encoding is None:
        fix = "save it as UTF-8 text"
    elif nul and not block.startswith(UNDECODED):
        fix = "unpack it or extract its text, or name its encoding with --encoding"
    else:
        fix = (
            "name the real encoding with --encoding (such as gb18030, big5, utf-16 or cp1252), "
            "or pass --encoding-errors replace"
        )
    return W2VError(f"{name}, line {line}: {cause}; {fix}")


def line_batches(name: str, blocks: Iterable[str]) -> Iterator[list[str]]:
    """The lines that each block completes, without their endings or any byte order mark."""
    number, rest = 1, ""
    for block in blocks:
        *whole, rest = (rest + block.replace("\ufeff", "")).split("\n")
        number += len(whole)
        if whole:
            yield whole
        if len(rest) > MAX_LINE:
            raise W2VError(f"{name}, line {number}: over {MAX_LINE:,} characters; is this the right file?")
    if rest:
        yield [rest]


def typed_lines(encoding: str, errors: str) -> Iterator[list[str]]:
    """Standard input in batches of whatever has arrived: many lines from a file, each line from a typist."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(_handler(errors)), translate=True)

    def blocks() -> Iterator[str]:
        while data := os.read(0, HEAD):
            yield decoder.decode(data)
        yield decoder.decode(b"", final=True)

    return line_batches(STDIN, _checked(STDIN, blocks(), encoding))


def _handler(errors: str) -> str:
    return "w2v-mark" if errors == "strict" else errors


def one_stdin(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise W2VError("standard input can supply only one of the inputs; give the others as files or arguments")


@contextlib.contextmanager
def open_source(path: str) -> Iterator[Source]:
    """Open `path`, or standard input for `-`. Compression is recognised by content."""
    name = STDIN if path == "-" else path
    with contextlib.ExitStack() as stack:
        try:
            # By descriptor, so that the extension has no say.
            descriptor = os.dup(0) if path == "-" else os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            raw = stack.enter_context(open(descriptor, "rb"))
            reader = _Reader(name, stack.enter_context(xopen(raw, "rb", threads=0)))
        except OSError as error:
            raise W2VError(f"cannot read {name}: {error.strerror}; check the path") from None
        head = reader.read(HEAD)
        reader.head = io.BytesIO(head)
        yield Source(name, head, io.BufferedReader(reader, HEAD), raw)
