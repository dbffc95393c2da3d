"""Opening what the user gives us: files, pipes and standard input, compressed or not."""

import codecs
import contextlib
import io
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from xopen import xopen

from w2v_cli.errors import W2VError

HEAD = 1 << 16
MAX_LINE = 1 << 22  # characters, in files that are read line by line; corpora have no such limit
ZIP_MAGIC = b"PK\x03\x04"
_BINARY_KINDS = {ZIP_MAGIC: "a zip archive (or a model)", b"%PDF-": "a PDF", b"\x89PNG": "an image", b"\xff\xd8\xff": "an image"}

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
            raise W2VError(f"{self.name} is a cut-off or damaged archive ({error}); fetch or compress it again") from None


@dataclass
class Source:
    name: str  # for messages
    head: bytes  # the first bytes, which `stream` also still holds
    stream: BinaryIO
    raw: BinaryIO  # before decompression

    def text(self, encoding: str = "utf-8", errors: str = "strict") -> io.TextIOWrapper:
        """Decoded, with any line ending as LF. Strict decoding leaves UNDECODED for the caller to report."""
        return io.TextIOWrapper(self.stream, encoding, "w2v-mark" if errors == "strict" else errors)

    def blocks(self, encoding: str, errors: str, size: int = 1 << 20) -> Iterator[str]:
        """The text, `size` characters at a time."""
        for magic, kind in _BINARY_KINDS.items():
            if self.head.startswith(magic):
                raise W2VError(f"{self.name} is {kind}, not text; extract the text from it first")
        text, line = self.text(encoding, errors), 1
        try:
            while block := text.read(size):
                if "\0" in block or UNDECODED in block:
                    raise self._not_text(block, line, encoding)
                line += block.count("\n")
                yield block
        except UnicodeError as error:  # UTF-16 and UTF-32 insist on a byte order mark
            raise W2VError(f"{self.name} is not {encoding} ({error}); try another --encoding, such as utf-16-le") from None

    def _not_text(self, block: str, line: int, encoding: str) -> W2VError:
        at = block.index("\0" if "\0" in block else UNDECODED)
        place = f"{self.name}, line {line + block.count(chr(10), 0, at)}"
        if "\0" in block and not self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return W2VError(
                f"{place}: a NUL byte, so this is a binary file or UTF-16 text; "
                "extract the text from it, or name its encoding with --encoding"
            )
        return W2VError(
            f"{place}: bytes that are not valid {encoding}; name the real encoding with --encoding "
            "(such as gb18030, big5, utf-16 or cp1252), or pass --encoding-errors replace"
        )

    def lines(self, encoding: str = "utf-8", errors: str = "strict") -> Iterator[tuple[int, str]]:
        """Each line that is not blank, stripped, with its number."""
        number, rest = 0, ""
        for block in self.blocks(encoding, errors):
            *whole, rest = (rest + block.replace("\ufeff", "")).split("\n")
            yield from ((number + i, line.strip()) for i, line in enumerate(whole, 1) if line.strip())
            number += len(whole)
            if len(rest) > MAX_LINE:
                raise W2VError(f"{self.name}, line {number + 1}: over {MAX_LINE:,} characters; is this the right file?")
        if rest.strip():
            yield number + 1, rest.strip()


@contextlib.contextmanager
def open_source(path: str) -> Iterator[Source]:
    """Open `path`, or standard input for `-`. Compression is recognised by content."""
    name = "standard input" if path == "-" else path
    with contextlib.ExitStack() as stack:
        try:
            # By descriptor, so that the extension has no say.
            descriptor = os.dup(sys.stdin.fileno()) if path == "-" else os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            raw = stack.enter_context(open(descriptor, "rb"))
        except OSError as error:
            raise W2VError(f"cannot read {name}: {error.strerror}; check the path") from None
        reader = _Reader(name, stack.enter_context(xopen(raw, "rb", threads=0)))
        head = reader.read(HEAD)
        reader.head = io.BytesIO(head)
        yield Source(name, head, io.BufferedReader(reader, HEAD), raw)
