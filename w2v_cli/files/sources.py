"""Reading the user's files, pipes and standard input, whether they are plain, compressed or zipped."""

import codecs
import contextlib
import errno
import io
import itertools
import os
import re
import select
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, cast

from w2v_cli.errors import W2VError
from w2v_cli.files.compression import CHUNK, MAGIC_SIZE, decompressed, decompressor_for
from w2v_cli.files.zips import ZIP_MAGIC, files_in, is_zip_of_files

STDIN = "standard input"
HEAD = 1 << 16  # The number of first bytes that readers may inspect.
MAX_LINE = 1 << 22  # The most characters in a line, for files that are read line by line. Corpora have no limit.
_BAD_ARCHIVE = "is a cut-off or damaged archive ({}); fetch or compress it again"
_BINARY_KINDS = {
    ZIP_MAGIC: "a model or another zip archive of arrays",
    rb"\xba\x16\x4f\x2f": "a fastText model",
    rb"%PDF-": "a PDF",
    rb"\x93NUMPY": "a NumPy array",
    rb"PAR1\x15": "a Parquet table",
    rb"(?s).{256}\0ustar": "a tar archive",
}
# Undecodable bytes become this lone surrogate, which no valid text holds, so that a message can name their line.
_UNDECODED = "\udcff"
codecs.register_error("w2v-mark", lambda error: (_UNDECODED, cast(UnicodeDecodeError, error).end))


class Source:
    """An open input, which can be read once: as unpacked bytes from `stream`, or as text from `blocks`.

    `head` holds the first bytes, and `stream` still starts with them. `raw` is the file before any unpacking. If the
    input is `interactive`, the head and each block are whatever has arrived, so that each line gets an answer.
    """

    def __init__(self, name: str, chunks: Iterator[bytes], raw: IO[bytes], interactive: bool = False) -> None:
        self.name = name
        self.raw = raw
        self.is_plain = False  # Whether `raw` is a regular file that needed no unpacking.
        self.members: Sequence[str] = ()  # The files of a zip archive that this stands for.
        self.parts: Iterator[Source] | None = None  # If those are several, each in turn. `stream` has only the first.
        self.head, chunks = _peek(chunks, HEAD, stop_at_line=interactive)
        self.stream = io.BufferedReader(_ChunkStream(chunks), HEAD)
        self._interactive = interactive

    @property
    def binary_kind(self) -> str | None:
        """A description such as "a PDF", if the content is in a well-known format other than text."""
        return next((kind for magic, kind in _BINARY_KINDS.items() if re.match(magic, self.head)), None)

    def require_text(self) -> None:
        if kind := self.binary_kind:
            raise W2VError(f"{self.name} is {kind}, not text; check the order of the arguments, or convert it")

    def files(self) -> Iterator["Source"]:
        """Yield each member of a zip archive that has several, and otherwise this source itself."""
        return self.parts or iter([self])

    def own_file(self) -> IO[bytes]:
        """Return the content as a seekable file that outlives this source: the original, or else a temporary copy.

        It has no buffer, because mapping a file on Windows moves its position without the buffer's knowledge.
        """
        if self.is_plain:
            return open(os.dup(self.raw.fileno()), "rb", buffering=0)
        return _temporary_copy(self.name, iter(self.stream.read1, b""))

    def blocks(self, encoding: str | None, errors: str = "strict", size: int = 1 << 20) -> Iterator[str]:
        """Yield the text, at most `size` characters at a time, with LF for every line ending.

        An encoding of None means UTF-8, for a kind of file whose encoding no flag can change.
        """
        for file in self.files():
            file.require_text()
            line, block = 1, "\n"
            try:
                for block in file._decoded(encoding or "utf-8", "w2v-mark" if errors == "strict" else errors, size):
                    if "\0" in block or _UNDECODED in block:
                        line += block.count("\n", 0, block.index("\0" if "\0" in block else _UNDECODED))
                        raise not_text(file.name, line, "\0" in block, encoding)
                    line += block.count("\n")
                    yield block
            except UnicodeError as error:  # The UTF-16 and UTF-32 codecs insist on a byte order mark.
                raise W2VError(f"{file.name} is not {encoding} ({error}); try --encoding utf-16-le") from None
            if self.parts and not block.endswith("\n"):
                yield "\n"

    def _decoded(self, encoding: str, errors: str, size: int) -> Iterator[str]:
        if self._interactive:  # A TextIOWrapper would wait for a whole block.
            decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)
            chunks = itertools.chain(iter(lambda: self.stream.read1(CHUNK), b""), [b""])
            return (decoder.decode(chunk, final=not chunk) for chunk in chunks)
        text = io.TextIOWrapper(self.stream, encoding, errors)
        return iter(lambda: text.read(size), "")


@contextlib.contextmanager
def open_source(path: str, interactive: bool = False, span: range | None = None) -> Iterator[Source]:
    """Open `path`, or standard input for `-`. With `span`, the file must be plain, and only those bytes are read."""
    name = STDIN if path == "-" else path
    with contextlib.ExitStack() as stack:
        try:
            raw = stack.enter_context(open(os.dup(0) if path == "-" else path, "rb", buffering=0))
        except OSError as error:
            raise W2VError(f"cannot read {name}: {error.strerror}; check the path") from None
        if span is not None:
            raw.seek(span.start)
            chunks = iter(lambda: raw.read(min(CHUNK, span.stop - raw.tell())), b"")
            yield Source(f"{name} from byte {span.start:,} on" if span.start else name, chunks, raw)
            return
        is_file = os.path.isfile(raw.fileno()) and raw.tell() == 0  # On Windows, even a pipe claims to be seekable.
        head, chunks = _peek(_reported(name, _chunks_of(raw)), MAGIC_SIZE, stop_at_line=True)
        if new_decompressor := decompressor_for(head):
            chunks = _reported(name, decompressed(new_decompressor, chunks))
            yield _unpacked(Source(name, chunks, raw, interactive))
            return
        source = Source(name, chunks, raw, interactive and not head.startswith(ZIP_MAGIC))
        source.is_plain = is_file
        yield _unzipped(source, stack.enter_context(source.own_file())) if is_zip_of_files(source.head) else source


def _unzipped(whole: Source, file: IO[bytes]) -> Source:
    with reporting_errors(whole.name):
        archive = zipfile.ZipFile(file)
        entries = files_in(whole.name, archive)

    def chunks(entry: zipfile.ZipInfo) -> Iterator[bytes]:
        with archive.open(entry) as member:
            yield from _chunks_of(member)

    def part(entry: zipfile.ZipInfo) -> Source:
        name = f"{whole.name} ({entry.filename if entry.filename.isprintable() else ascii(entry.filename)})"
        source = _unpacked(Source(name, _reported(name, chunks(entry)), whole.raw))
        source.members = [entry.filename]
        return source

    source = part(entries[0])
    if len(entries) > 1:
        source.name, source.members = whole.name, [entry.filename for entry in entries]
        source.parts = map(part, entries)
    return source


def _unpacked(source: Source) -> Source:
    """Return a source that came out of an archive, unless it is another."""
    if decompressor_for(source.head) or is_zip_of_files(source.head):
        raise W2VError(f"{source.name} is an archive inside an archive; unpack the outer one first")
    return source


def one_stdin(*paths: str | None) -> None:
    """Refuse a command that names standard input for more than one of its inputs."""
    if paths.count("-") > 1:
        raise W2VError("standard input can supply only one of the inputs; give the others as files or arguments")


def line_batches(name: str, blocks: Iterable[str], keep_marks: bool = False) -> Iterator[list[str]]:
    """Yield the lines that each block completes, without their endings. Byte order marks go unless `keep_marks`."""
    number = 1
    unfinished = ""
    for block in blocks:
        *lines, unfinished = (unfinished + (block if keep_marks else block.replace("\ufeff", ""))).split("\n")
        number += len(lines)
        if lines:
            yield lines
        if len(unfinished) > MAX_LINE:
            raise W2VError(f"{name}, line {number}: over {MAX_LINE:,} characters; is this the right file?")
    if unfinished:
        yield [unfinished]


def lines_as_they_arrive(encoding: str, errors: str, path: str = "-") -> Iterator[list[str]]:
    """Yield lines in batches of whatever has arrived: many from a file, and one at a time from a terminal."""
    with open_source(path, interactive=True) as source:
        yield from line_batches(source.name, source.blocks(encoding, errors))


def not_text(name: str, line: int, is_nul: bool, encoding: str | None) -> W2VError:
    cause = f"bytes that are not valid {encoding or 'UTF-8'}"
    fix = "name the real encoding with --encoding (such as gb18030, cp1252 or utf-16), or --encoding-errors replace"
    if is_nul:
        cause = "a NUL byte, so this is a binary file, an archive or UTF-16 text"
        fix = "unpack it or extract its text, or name its encoding with --encoding, such as utf-16"
    return W2VError(f"{name}, line {line}: {cause}; {fix if encoding else 'save it as UTF-8 text'}")


class _ChunkStream(io.RawIOBase):
    """A readable stream over an iterator of chunks, none of which is empty."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        unread = self._unread or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(unread))
        buffer[:size] = unread[:size]
        self._unread = unread[size:]
        return size


def _chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    while (chunk := file.read(CHUNK)) != b"":
        if chunk is None:  # The parent process left the pipe non-blocking, and it is empty.
            select.select([file], [], [])
        else:
            yield chunk


def _peek(chunks: Iterator[bytes], size: int, stop_at_line: bool) -> tuple[bytes, Iterator[bytes]]:
    """Return the first `size` bytes, or fewer if they hold a line and that is enough, and then all the chunks."""
    start = b""
    while len(start) < size and not (stop_at_line and b"\n" in start) and (chunk := next(chunks, b"")):
        start += chunk
    return start[:size], itertools.chain([start] if start else [], chunks)


def _temporary_copy(name: str, chunks: Iterable[bytes]) -> IO[bytes]:
    try:
        with tempfile.TemporaryFile() as copy:
            copy.writelines(chunks)
            return open(os.dup(copy.fileno()), "rb", buffering=0)
    except OSError as error:
        raise W2VError(
            f"cannot unpack {name} in {tempfile.gettempdir()}: {error.strerror}; make room there, or set TMPDIR"
        ) from None


@contextlib.contextmanager
def reporting_errors(name: str, message: str = _BAD_ARCHIVE) -> Iterator[None]:
    """Report any error as damage to a file, except lack of memory and a failing disk. `message` takes the cause."""
    try:
        yield
    except (W2VError, MemoryError):
        raise
    except Exception as error:  # Each decompressor and parser has exceptions of its own.
        # A damaged offset in a zip archive gives EINVAL, and damaged bzip2 data an OSError without a number.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise W2VError(f"cannot read {name}: {error.strerror}") from None
        raise W2VError(f"{name} {message.format(error)}") from None


def _reported(name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    with reporting_errors(name):
        yield from chunks
