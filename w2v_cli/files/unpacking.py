"""From an open file to the bytes inside it, through any compression and zip archives, as iterators of pieces."""

import contextlib
import functools
import io
import itertools
import select
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

from w2v_cli.errors import W2VError
from w2v_cli.files import zips
from w2v_cli.files.compression import MAGIC_SIZE, PIECE, decompressed, decompressor_for

Pieces = Iterator[bytes]  # none of them empty
_MOST_LAYERS = 6
_MOST_EXPANSION, _FREE_BYTES = 100, 1 << 25  # of a zip that is itself packed, and so must be copied to disk


@dataclass
class Content:
    name: str  # for messages
    pieces: Pieces
    members: Sequence[str] = ()  # the files of the zip archive that it came from
    parts: Sequence[Callable[[], "Content"]] = ()  # opens each of them, if there are several


def peek(pieces: Pieces, size: int, or_line: bool = False) -> tuple[bytes, Pieces]:
    """The first `size` bytes, and all the pieces again. With `or_line`, nothing is awaited once a line has come."""
    head = bytearray()
    while len(head) < size and not (or_line and b"\n" in head) and (piece := next(pieces, b"")):
        head += piece
    return bytes(head[:size]), itertools.chain([bytes(head)] * bool(head), pieces)


class PieceStream(io.RawIOBase):
    def __init__(self, pieces: Pieces) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


@contextlib.contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except (W2VError, MemoryError):
        raise
    except Exception as error:  # each decompressor has exceptions of its own
        if isinstance(error, OSError) and error.errno not in (None, 22):  # a damaged offset gives EINVAL
            raise W2VError(f"cannot read {name}: {error.strerror}") from None
        raise W2VError(f"{name} is a cut-off or damaged archive ({error}); fetch or compress it again") from None


def _reported(name: str, pieces: Pieces) -> Pieces:
    with _reporting(name):
        yield from pieces


@dataclass
class Unpacker:
    """Takes one file apart. A model's own archive is left whole."""

    stack: contextlib.ExitStack
    taken: int = field(default=0, init=False)  # bytes of the file

    def open(self, name: str, file: IO[bytes]) -> Content:
        in_place = file.seekable() and file.tell() == 0
        return self._unpack(Content(name, _reported(name, self._read(file))), 0, file if in_place else None)

    def _read(self, file: IO[bytes]) -> Pieces:
        while (piece := file.read(PIECE)) != b"":
            if piece is None:  # whoever started us left the pipe non-blocking
                select.select([file], [], [])
                continue
            self.taken += len(piece)
            yield piece

    def _unpack(self, content: Content, depth: int, file: IO[bytes] | None = None) -> Content:
        name = content.name
        if depth > _MOST_LAYERS:
            raise W2VError(f"{name} is packed over {_MOST_LAYERS} times; unpack it first")
        head, content.pieces = peek(content.pieces, MAGIC_SIZE, or_line=True)
        if new := decompressor_for(head):
            content.pieces = _reported(name, decompressed(new, content.pieces))
            return self._unpack(content, depth + 1)
        if not head.startswith((zips.ZIP_MAGIC, zips.EMPTY_ZIP)):
            return content
        head, content.pieces = peek(self._bounded(name, content.pieces), PIECE)
        if not zips.holds_files(head):
            return content
        if file is None:
            file = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            zips.spool(name, content.pieces, file)
        else:
            self.taken = file.seek(0, io.SEEK_END)
        return self._unzip(name, file, depth)

    def _bounded(self, name: str, pieces: Pieces) -> Pieces:
        size = 0
        for piece in pieces:
            if (size := size + len(piece)) > _MOST_EXPANSION * self.taken + _FREE_BYTES:
                raise W2VError(
                    f"{name} unpacks to a zip archive or model over {_MOST_EXPANSION} times its size, so it is "
                    "damaged; fetch it again, or unpack it first if it is sound"
                )
            yield piece

    def _unzip(self, name: str, file: IO[bytes], depth: int) -> Content:
        with _reporting(name):
            archive = self.stack.enter_context(zipfile.ZipFile(file))
            if "format_version.npy" in archive.namelist():  # a model that another tool has zipped anew
                file.seek(0)
                return Content(name, _reported(name, self._read(file)))
            entries = zips.files_in(name, archive)

        def member(entry: zipfile.ZipInfo) -> Content:
            inner = f"{name} ({entry.filename if entry.filename.isprintable() else ascii(entry.filename)})"
            pieces = _reported(inner, zips.content(inner, archive, entry))
            return self._unpack(Content(inner, pieces, [entry.filename]), depth + 1)

        if len(entries) == 1:
            return member(entries[0])
        parts = [functools.partial(member, entry) for entry in entries]
        return Content(name, _joined(parts), [entry.filename for entry in entries], parts)


def _joined(parts: Sequence[Callable[[], Content]]) -> Pieces:
    for part in parts:
        piece = b"\n"
        for piece in part().pieces:  # noqa: UP028
            yield piece
        if not piece.endswith(b"\n"):
            yield b"\n"
