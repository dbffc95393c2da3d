"""Reading the user's files, pipes and standard input, whether they are plain, compressed or zipped.

`open_source` recognises compression and zip archives by their first bytes and removes them. It gives a `Source`, which
offers the bytes or the text inside. On the way there, bytes travel as an iterator of chunks, none of which is empty.
"""

import codecs
import contextlib
import errno
import functools
import io
import itertools
import os
import re
import select
import stat
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, BinaryIO, cast

from w2v_cli.errors import W2VError
from w2v_cli.files import zips
from w2v_cli.files.compression import CHUNK, MAGIC_SIZE, decompressed, decompressor_for
from w2v_cli.files.zips import ZIP_MAGIC

STDIN = "standard input"
HEAD = 1 << 16  # The number of first bytes that readers may inspect.
MAX_LINE = 1 << 22  # The most characters in a line, for files that are read line by line. Corpora have no limit.
_MAX_NESTING = 6  # The most layers of compression and zip archives around one file.
# A zip archive that is itself compressed must be copied to disk. These limit the copy, so that it cannot fill the disk.
_MAX_EXPANSION = 100
_EXPANSION_ALLOWANCE = 1 << 25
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

# Undecodable bytes become this lone surrogate, which no valid text holds, so that a message can name their line.
UNDECODED = "\udcff"
codecs.register_error("w2v-mark", lambda error: (UNDECODED, cast(UnicodeDecodeError, error).end))


@dataclass
class Content:
    """The bytes of a file, with the name that messages give it."""

    name: str
    chunks: Iterator[bytes]
    members: Sequence[str] = ()  # The names of the files in the zip archive that the bytes come from.
    parts: Sequence[Callable[[], "Content"]] = ()  # If there are several members, a function that opens each.


class Source:
    """An open input, which can be read once, as bytes from `stream` or as text.

    `head` holds the first bytes, and `stream` still starts with them. `raw` is the file as it was opened, before any
    unpacking. If the input is `interactive`, the head may be a single line, so that each line gets an answer.
    """

    def __init__(self, content: Content, raw: BinaryIO, interactive: bool = False) -> None:
        self.name = content.name
        self.members = content.members
        self.parts = content.parts
        self.raw = raw
        self.head, chunks = _peek(content.chunks, HEAD, stop_at_line=interactive)
        self.stream = io.BufferedReader(_ChunkStream(chunks), HEAD)

    @property
    def binary_kind(self) -> str | None:
        """A description such as "a PDF", if the content is in a well-known format other than text."""
        return next((kind for magic, kind in _BINARY_KINDS.items() if re.match(magic, self.head)), None)

    def files(self) -> Iterator["Source"]:
        """Yield each member of a zip archive that has several, and otherwise this source itself."""
        if not self.parts:
            yield self
        for open_part in self.parts:
            yield from Source(open_part(), self.raw).files()

    def widen_head(self, size: int) -> None:
        """Make `head` hold the first `size` bytes. Nothing may have been read yet."""
        self.head, chunks = _peek(_available_chunks(self.stream), size)
        self.stream = io.BufferedReader(_ChunkStream(chunks), HEAD)

    def own_file(self, magic: bytes) -> IO[bytes]:
        """Return the content as a seekable file that stays open after this source is closed.

        That is the original file if it starts with `magic`, and so needed no unpacking, or else a temporary copy. It
        has no buffer, because mapping a file on Windows moves its position without the buffer's knowledge.
        """
        if self.raw.seekable():
            position = self.raw.tell()
            self.raw.seek(0)
            if self.raw.read(len(magic)) == magic:
                return open(os.dup(self.raw.fileno()), "rb", buffering=0)
            self.raw.seek(position)
        with _temporary_copy(self.name, _available_chunks(self.stream)) as copy:
            return open(os.dup(copy.fileno()), "rb", buffering=0)

    def text(self, encoding: str = "utf-8", errors: str = "strict") -> io.TextIOWrapper:
        """Return a text stream whose lines end in LF. Strict decoding leaves UNDECODED for the caller to report."""
        return io.TextIOWrapper(self.stream, encoding, _error_handler(errors))

    def blocks(self, encoding: str | None, errors: str = "strict", size: int = 1 << 20) -> Iterator[str]:
        """Yield the text, `size` characters at a time, and refuse anything that is not text.

        An encoding of None means UTF-8, for a kind of file whose encoding no flag can change.
        """
        if self.parts:
            return _in_blocks(self._member_blocks(encoding, errors, size), size)
        self._require_text()
        text = self.text(encoding or "utf-8", errors)
        return _checked_text(self.name, iter(lambda: text.read(size), ""), encoding)

    def arrivals(self, encoding: str, errors: str) -> Iterator[str]:
        """Yield the text as `blocks` does, but as soon as any of it has arrived."""
        if self.parts:
            return self.blocks(encoding, errors)
        self._require_text()
        characters = codecs.getincrementaldecoder(encoding)(_error_handler(errors))
        decoder = io.IncrementalNewlineDecoder(characters, translate=True)
        chunks = itertools.chain(_available_chunks(self.stream), [b""])
        return _checked_text(self.name, (decoder.decode(chunk, final=not chunk) for chunk in chunks), encoding)

    def lines(self, encoding: str | None = None, errors: str = "strict") -> Iterator[tuple[int, str]]:
        """Yield the number and the stripped text of each line that is not blank."""
        lines = itertools.chain.from_iterable(line_batches(self.name, self.blocks(encoding, errors)))
        return ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())

    def _require_text(self) -> None:
        if kind := self.binary_kind:
            raise W2VError(f"{self.name} is {kind}, not text; check the order of the arguments, or extract its text")

    def _member_blocks(self, encoding: str | None, errors: str, size: int) -> Iterator[str]:
        """Yield the text of each member, decoded as a file of its own and ending in a newline."""
        for member in self.files():
            ends_line = True
            for block in member.blocks(encoding, errors, size):
                yield block
                ends_line = block.endswith("\n")
            if not ends_line:
                yield "\n"


@contextlib.contextmanager
def open_source(path: str, interactive: bool = False, span: range | None = None) -> Iterator[Source]:
    """Open `path`, or standard input for `-`. With `span`, the file must be plain, and only those bytes are read."""
    name = STDIN if path == "-" else path
    with contextlib.ExitStack() as stack:
        try:
            raw = stack.enter_context(_InputFile(os.dup(0) if path == "-" else path))
        except OSError as error:
            raise W2VError(f"cannot read {name}: {error.strerror}; check the path") from None
        if span is None:
            yield Source(_Unpacker(stack).open(name, raw), raw, interactive)
        else:
            if span.start:
                name += f" from byte {span.start:,} on"
            raw.seek(span.start)
            chunks = iter(lambda: raw.read(min(CHUNK, span.stop - raw.tell())), b"")
            yield Source(Content(name, chunks), raw)


def one_stdin(*paths: str | None) -> None:
    """Refuse a command that names standard input for more than one of its inputs."""
    if paths.count("-") > 1:
        raise W2VError("standard input can supply only one of the inputs; give the others as files or arguments")


# From bytes to text.


def line_batches(name: str, blocks: Iterable[str], keep_marks: bool = False) -> Iterator[list[str]]:
    """Yield the lines that each block completes, without their endings. Byte order marks go unless `keep_marks`."""
    number = 1
    unfinished = ""
    for block in blocks:
        if not keep_marks:
            block = block.replace("\ufeff", "")
        *lines, unfinished = (unfinished + block).split("\n")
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
        yield from line_batches(source.name, source.arrivals(encoding, errors))


def _error_handler(errors: str) -> str:
    return "w2v-mark" if errors == "strict" else errors


def _in_blocks(texts: Iterable[str], size: int) -> Iterator[str]:
    """Join texts of at most `size` characters into blocks of exactly that many, and a shorter last one."""
    block = ""
    for text in texts:
        block += text
        if len(block) >= size:
            yield block[:size]
            block = block[size:]
    if block:
        yield block


def _checked_text(name: str, blocks: Iterable[str], encoding: str | None) -> Iterator[str]:
    """Yield the blocks, and refuse the first that holds a NUL or bytes that could not be decoded."""
    line = 1
    try:
        for block in blocks:
            if "\0" in block or UNDECODED in block:
                raise _not_text(name, block, line, encoding)
            line += block.count("\n")
            yield block
    except UnicodeError as error:  # The UTF-16 and UTF-32 codecs insist on a byte order mark.
        raise W2VError(f"{name} is not {encoding} ({error}); try another --encoding, such as utf-16-le") from None


def _not_text(name: str, block: str, first_line: int, encoding: str | None) -> W2VError:
    """Return the error for a block that `_checked_text` refuses."""
    has_nul = "\0" in block
    line = first_line + block.count("\n", 0, block.index("\0" if has_nul else UNDECODED))
    if has_nul:
        cause = "a NUL byte, so this is a binary file, an archive or UTF-16 text"
    else:
        cause = f"bytes that are not valid {encoding or 'UTF-8'}"
    if encoding is None:
        fix = "save it as UTF-8 text"
    elif has_nul and not block.startswith(UNDECODED):
        fix = "unpack it or extract its text, or name its encoding with --encoding"
    else:
        fix = (
            "name the real encoding with --encoding (such as gb18030, big5, utf-16 or cp1252), "
            "or pass --encoding-errors replace"
        )
    return W2VError(f"{name}, line {line}: {cause}; {fix}")


# From a file to the bytes inside it.


class _InputFile(io.FileIO):
    """An unbuffered input that counts as seekable only if it is a regular file.

    On Windows, Python calls a pipe seekable, although seeking in it does nothing.
    """

    def seekable(self) -> bool:
        return stat.S_ISREG(os.fstat(self.fileno()).st_mode)


class _Unpacker:
    """Removes the compression and the zip archives from around the content of one file.

    Whatever it opens is closed with `stack`.
    """

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._bytes_read = 0

    def open(self, name: str, file: IO[bytes]) -> Content:
        """Return the content of a file, from its current position on."""
        in_place = file.seekable() and file.tell() == 0
        return self._unpack(Content(name, self._read(name, file)), 0, file if in_place else None)

    def _read(self, name: str, file: IO[bytes]) -> Iterator[bytes]:
        with _reporting_errors(name):
            while True:
                chunk = file.read(CHUNK)
                if chunk is None:  # The parent process left the pipe non-blocking, and it is empty.
                    select.select([file], [], [])
                elif chunk:
                    self._bytes_read += len(chunk)
                    yield chunk
                else:
                    return

    def _unpack(self, content: Content, depth: int, file: IO[bytes] | None = None) -> Content:
        """Unpack content that lies inside `depth` layers. `file` holds the same bytes, if a seekable file does."""
        name = content.name
        if depth > _MAX_NESTING:
            raise W2VError(f"{name} is packed over {_MAX_NESTING} times; unpack it first")
        head, content.chunks = _peek(content.chunks, MAGIC_SIZE, stop_at_line=True)
        if new_decompressor := decompressor_for(head):
            content.chunks = _with_errors_reported(name, decompressed(new_decompressor, content.chunks))
            return self._unpack(content, depth + 1)
        if head.startswith((ZIP_MAGIC, zips.EMPTY_ZIP_MAGIC)):
            return self._unzip(content, depth, file)
        return content

    def _unzip(self, content: Content, depth: int, file: IO[bytes] | None) -> Content:
        """Return the files of a zip archive, each unpacked in turn, or the archive itself if it is a model."""
        name = content.name
        head, content.chunks = _peek(self._limit_expansion(name, content.chunks), CHUNK)
        if zips.starts_like_model(head):
            return content
        if file is None:  # An archive's directory is at its end, so it cannot be read as a stream.
            file = self._stack.enter_context(_temporary_copy(name, content.chunks))
        else:
            self._bytes_read = file.seek(0, io.SEEK_END)
        with _reporting_errors(name):
            archive = self._stack.enter_context(zipfile.ZipFile(file))
            if zips.is_model(archive):
                file.seek(0)
                return Content(name, self._read(name, file))
            entries = zips.files_in(name, archive)

        def open_member(entry: zipfile.ZipInfo) -> Content:
            member = zips.member_name(name, entry)
            chunks = _with_errors_reported(member, zips.member_chunks(member, archive, entry))
            return self._unpack(Content(member, chunks, [entry.filename]), depth + 1)

        if len(entries) == 1:
            return open_member(entries[0])
        parts = [functools.partial(open_member, entry) for entry in entries]
        return Content(name, _concatenated(parts), [entry.filename for entry in entries], parts)

    def _limit_expansion(self, name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            size += len(chunk)
            if size > _MAX_EXPANSION * self._bytes_read + _EXPANSION_ALLOWANCE:
                raise W2VError(
                    f"{name} unpacks to a zip archive or model over {_MAX_EXPANSION} times its size, so it is "
                    "damaged; fetch it again, or unpack it first if it is sound"
                )
            yield chunk


class _ChunkStream(io.RawIOBase):
    """A readable stream over an iterator of chunks."""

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


def _available_chunks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Yield the rest of a stream, without waiting for a chunk to fill."""
    return iter(lambda: stream.read1(CHUNK), b"")


def _peek(chunks: Iterator[bytes], size: int, stop_at_line: bool = False) -> tuple[bytes, Iterator[bytes]]:
    """Return the first `size` bytes, and an iterator over all the bytes, including those.

    With `stop_at_line`, nothing more is awaited once a whole line has come.
    """
    start = bytearray()
    for chunk in chunks:
        start += chunk
        if len(start) >= size or (stop_at_line and b"\n" in chunk):
            break
    if start:
        chunks = itertools.chain([bytes(start)], chunks)
    return bytes(start[:size]), chunks


def _concatenated(parts: Sequence[Callable[[], Content]]) -> Iterator[bytes]:
    """Yield the bytes of each member of a zip archive, ending in a newline."""
    for open_part in parts:
        ends_line = True
        for chunk in open_part().chunks:
            yield chunk
            ends_line = chunk.endswith(b"\n")
        if not ends_line:
            yield b"\n"


def _temporary_copy(name: str, chunks: Iterable[bytes]) -> IO[bytes]:
    """Write chunks to a file that is removed when it is closed, and return that file."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        copy.writelines(chunks)
        copy.flush()
    except BaseException as error:
        with contextlib.suppress(OSError):  # Closing tries again to write what is buffered.
            copy.close()
        if isinstance(error, OSError):
            raise W2VError(
                f"cannot unpack {name} in {tempfile.gettempdir()}: {error.strerror}; make room there, or set TMPDIR"
            ) from None
        raise
    return copy


@contextlib.contextmanager
def _reporting_errors(name: str) -> Iterator[None]:
    """Turn any failure to read or unpack a file into a message that names it."""
    try:
        yield
    except (W2VError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has exceptions of its own.
        # A damaged offset in a zip archive gives EINVAL, and damaged bzip2 data an OSError without a number.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise W2VError(f"cannot read {name}: {error.strerror}") from None
        raise W2VError(f"{name} is a cut-off or damaged archive ({error}); fetch or compress it again") from None


def _with_errors_reported(name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    with _reporting_errors(name):
        yield from chunks
