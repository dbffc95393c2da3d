"""Opening what the user gives us: files, pipes and standard input, whether plain, compressed or zipped."""

import codecs
import contextlib
import io
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, BinaryIO, cast

from w2v_cli.errors import W2VError
from w2v_cli.files.compression import PIECE
from w2v_cli.files.unpacking import Content, PieceStream, Unpacker, peek
from w2v_cli.files.zips import ZIP_MAGIC

STDIN = "standard input"
HEAD = 1 << 16
MAX_LINE = 1 << 22  # characters, in files that are read line by line; corpora have no such limit
_BINARY_KINDS = {
    ZIP_MAGIC: "a model or another zip archive of arrays",
    rb"\xba\x16\x4f\x2f": "a fastText model",
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"\xd0\xcf\x11\xe0": "an Office document",
    rb"\x93NUMPY": "a NumPy array",
    rb"PAR1\x15": "a Parquet table",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "a 7z, RAR or LZ4 archive",
    rb"(?s).{256}\0ustar": "a tar archive",
}

# Undecodable bytes become this lone surrogate, which no valid text holds, so that we can tell their line.
UNDECODED = "\udcff"
codecs.register_error("w2v-mark", lambda error: (UNDECODED, cast(UnicodeDecodeError, error).end))


class Source:
    def __init__(self, content: Content, raw: BinaryIO, typed: bool = False) -> None:
        self.name, self.members, self.parts = content.name, content.members, content.parts
        self.raw = raw  # before any unpacking
        # The first bytes, which `stream` also still holds. Only one line is awaited from a typist.
        self.head, pieces = peek(content.pieces, HEAD, or_line=typed)
        self.stream = io.BufferedReader(PieceStream(pieces), HEAD)

    def files(self) -> Iterator["Source"]:
        """Each member of a zip archive that has several; otherwise this source itself."""
        if not self.parts:
            yield self
        for part in self.parts:
            yield from Source(part(), self.raw).files()

    def widen_head(self, size: int) -> None:
        """Make `head` this long, before anything is read."""
        stream = self.stream
        self.head, pieces = peek(iter(lambda: stream.read1(PIECE), b""), size)
        self.stream = io.BufferedReader(PieceStream(pieces), HEAD)

    def own_file(self, magic: bytes) -> IO[bytes]:
        """The content in a file that outlives this source: itself if it starts with `magic`, or an unpacked copy."""
        if self.raw.seekable():
            position = self.raw.tell()
            self.raw.seek(0)
            if self.raw.read(len(magic)) == magic:
                return open(os.dup(self.raw.fileno()), "rb")
            self.raw.seek(position)
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            shutil.copyfileobj(self.stream, copy)
            copy.flush()
        except OSError as error:
            raise W2VError(
                f"cannot unpack {self.name} in {tempfile.gettempdir()}: {error.strerror}; "
                "make room there, or set TMPDIR"
            ) from None
        return copy

    @property
    def binary_kind(self) -> str | None:
        """What it is, if it is a well-known kind of file other than text."""
        return next((kind for magic, kind in _BINARY_KINDS.items() if re.match(magic, self.head)), None)

    def text(self, encoding: str = "utf-8", errors: str = "strict") -> io.TextIOWrapper:
        """Decoded, with any line ending as LF. Strict decoding leaves UNDECODED for the caller to report."""
        return io.TextIOWrapper(self.stream, encoding, _handler(errors))

    def blocks(self, encoding: str | None, errors: str = "strict", size: int = 1 << 20) -> Iterator[str]:
        """The text, `size` characters at a time. No encoding means UTF-8, with no flag to change that."""
        if self.parts:
            return _in_blocks(self._member_blocks(encoding, errors, size), size)
        self._require_text()
        text = self.text(encoding or "utf-8", errors)
        return _checked(self.name, iter(lambda: text.read(size), ""), encoding)

    def arrivals(self, encoding: str, errors: str) -> Iterator[str]:
        """The text, in blocks of whatever has come."""
        if self.parts:
            return self.blocks(encoding, errors)
        self._require_text()
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(_handler(errors)), translate=True)
        pieces = itertools.chain(iter(lambda: self.stream.read1(PIECE), b""), [b""])
        return _checked(self.name, (decoder.decode(piece, final=not piece) for piece in pieces), encoding)

    def _require_text(self) -> None:
        if kind := self.binary_kind:
            raise W2VError(f"{self.name} is {kind}, not text; check the order of the arguments, or extract its text")

    def _member_blocks(self, encoding: str | None, errors: str, size: int) -> Iterator[str]:
        """Each member is decoded as a file of its own, and its end ends its line."""
        for member in self.files():
            block = "\n"
            for block in member.blocks(encoding, errors, size):  # noqa: UP028
                yield block
            yield "" if block.endswith("\n") else "\n"

    def lines(self, encoding: str | None = None, errors: str = "strict") -> Iterator[tuple[int, str]]:
        """Each line that is not blank, stripped, with its number."""
        lines = itertools.chain.from_iterable(line_batches(self.name, self.blocks(encoding, errors)))
        return ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())


def _in_blocks(texts: Iterable[str], size: int) -> Iterator[str]:
    block = ""
    for text in texts:
        block += text
        if len(block) >= size:
            yield block[:size]
            block = block[size:]
    if block:
        yield block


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


def line_batches(name: str, blocks: Iterable[str], keep_marks: bool = False) -> Iterator[list[str]]:
    """The lines that each block completes, without their endings or, as a rule, any byte order mark."""
    number, rest = 1, ""
    for block in blocks:
        *whole, rest = (rest + (block if keep_marks else block.replace("\ufeff", ""))).split("\n")
        number += len(whole)
        if whole:
            yield whole
        if len(rest) > MAX_LINE:
            raise W2VError(f"{name}, line {number}: over {MAX_LINE:,} characters; is this the right file?")
    if rest:
        yield [rest]


def typed_lines(encoding: str, errors: str, path: str = "-") -> Iterator[list[str]]:
    """Batches of whatever has arrived: many lines from a file, each line from a typist."""
    with open_source(path, typed=True) as source:
        yield from line_batches(source.name, source.arrivals(encoding, errors))


def _handler(errors: str) -> str:
    return "w2v-mark" if errors == "strict" else errors


def one_stdin(*paths: str | None) -> None:
    if paths.count("-") > 1:
        raise W2VError("standard input can supply only one of the inputs; give the others as files or arguments")


@contextlib.contextmanager
def open_source(path: str, typed: bool = False, span: range | None = None) -> Iterator[Source]:
    """Open `path`, or standard input for `-`. Compression and zip archives are recognised by content.

    With `span`, it is a plain file, of which only those bytes are read.
    """
    name = STDIN if path == "-" else path
    with contextlib.ExitStack() as stack:
        try:
            raw = stack.enter_context(open(os.dup(0) if path == "-" else path, "rb", buffering=0))
        except OSError as error:
            raise W2VError(f"cannot read {name}: {error.strerror}; check the path") from None
        if span is None:
            yield Source(Unpacker(stack).open(name, raw), raw, typed)
        else:
            raw.seek(span.start)
            pieces = iter(lambda: raw.read(min(PIECE, span.stop - raw.tell())), b"")
            yield Source(Content(name + f" from byte {span.start:,} on" * bool(span.start), pieces), raw)
