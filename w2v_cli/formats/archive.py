"""NumPy archives whose arrays are checked, and then mapped or read one at a time."""

import contextlib
import math
import mmap
import os
import struct
import threading
import weakref
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, BinaryIO, cast

import numpy as np
from numpy.lib import format as npy
from zlib_ng.zlib_ng import crc32  # zlib's own is several times slower, and would take most of a query's time.

from w2v_cli.errors import W2VError
from w2v_cli.files.machine import require_memory
from w2v_cli.model.matrix import ArrayMatrix, LazyMatrix, Matrix, Tiles, all_finite, tile_slices, tiles_of

ALIGNMENT = 64  # Each array starts at a multiple of this in the file, so that it can be mapped.
# A member's header has its magic bytes, and the lengths of the name and of the extra fields that follow.
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_ZIP64_FIELD = 20  # zipfile adds this many bytes to the extra fields.
_PADDING_FIELD = 0xD935  # Android's zipalign gives this id to an extra field that is only padding.
# Trained values barely compress, so an archive that unpacks to more than this is not a model.
_MOST_EXPANSION = 20
_EXPANSION_ALLOWANCE = 1 << 26
Shape = tuple[int | None, ...]  # None stands for any length.


class Damage(Exception):
    """An archive is damaged. The message says how."""


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Damage(otherwise)


class Writer:
    """Writes an archive without ever seeking, as pipes and compressors need. Matrices get the type `dtype`."""

    def __init__(self, stream: BinaryIO, dtype: str = "float32") -> None:
        self._stream = stream
        self._position = 0
        self._matrix_dtype = dtype
        self.zip = zipfile.ZipFile(cast(BinaryIO, self), "w")

    def write(self, data: Any) -> int:
        self._stream.write(data)
        size = memoryview(data).nbytes
        self._position += size
        return size

    def flush(self) -> None:
        self._stream.flush()

    def add(self, name: str, array: Any) -> None:
        array = np.asarray(array)
        self.add_in_parts(name, array.dtype, array.shape, [array])

    def add_matrix(self, name: str, matrix: Matrix) -> None:
        self.add_in_parts(name, self._matrix_dtype, matrix.shape, (tile for _, tile in matrix.tiles()))

    def add_in_parts(self, name: str, dtype: Any, shape: tuple[int, ...], parts: Iterable[np.ndarray]) -> None:
        entry = zipfile.ZipInfo(name + ".npy")
        padding = -(self._position + _LOCAL_HEADER.size + len(entry.filename) + _ZIP64_FIELD + 6) % ALIGNMENT
        entry.extra = struct.pack("<HHH", _PADDING_FIELD, 2 + padding, ALIGNMENT) + bytes(padding)
        with self.zip.open(entry, "w", force_zip64=True) as member:
            npy.write_array_header_1_0(member, {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape})
            for part in parts:
                member.write(np.ascontiguousarray(part, dtype).reshape(-1).view(np.uint8).data)


@dataclass(frozen=True)
class Member:
    """An array in an archive, as its header describes it."""

    entry: zipfile.ZipInfo
    shape: tuple[int, ...]
    dtype: np.dtype
    header: bytes
    start: int | None  # The position of its values in the file, if they are stored as they would be in memory.

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Archive:
    """An open archive, which owns `file`. Every array that it returns has passed its checksum, and is finite."""

    def __init__(self, name: str, file: IO[bytes], mapped: bool) -> None:
        self.name = name
        self._file = file
        self._mapped = mapped
        self._lock = threading.Lock()
        weakref.finalize(self, file.close)
        self._zip = zipfile.ZipFile(file)
        self._size = os.fstat(file.fileno()).st_size
        entries = self._zip.infolist()
        self._entries = {entry.filename.removesuffix(".npy"): entry for entry in entries}
        unpacked = sum(entry.file_size for entry in entries)
        require(
            unpacked <= _MOST_EXPANSION * self._size + _EXPANSION_ALLOWANCE,
            f"it claims {unpacked:,} bytes of arrays in a file of {self._size:,}",
        )
        self._members: dict[str, Member] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def array(self, name: str, dtype: Any, shape: Shape) -> np.ndarray:
        """Read an array that must have this type and shape."""
        self._expect(name, dtype, shape)
        return self.read(name)

    def matrix(self, name: str, shape: Shape) -> Matrix:
        """Return a float32 matrix of this shape. If the archive is mapped, no value is read yet."""
        is_half = name in self and self._member(name).dtype == np.float16
        rows, dim = self._expect(name, np.float16 if is_half else np.float32, shape).shape
        matrix = StoredMatrix(self, name, (rows, dim))
        return matrix if self._mapped else ArrayMatrix(matrix.array())

    def _expect(self, name: str, dtype: Any, shape: Shape) -> Member:
        """Check an array's type and shape from its header alone. Only then can it be read."""
        require(name in self, f"{name} is missing")
        member = self._members[name] = self._member(name)
        found = member.shape
        fits = len(found) == len(shape) and all(want in (None, got) for want, got in zip(shape, found, strict=True))
        require(
            fits and 0 not in found[1:], f"{name} has shape {found}, which disagrees with the other arrays' {shape}"
        )
        typed = member.dtype.kind == "U" if dtype is str else np.can_cast(member.dtype, dtype, "equiv")
        require(typed, f"it is corrupt: {name} holds {member.dtype}, not {np.dtype(dtype)}")
        require(len(member.header) + member.size == member.entry.file_size, f"{name} is not as long as its header says")
        return member

    def _member(self, name: str) -> Member:
        entry = self._entries[name]
        stored = entry.compress_type == zipfile.ZIP_STORED
        with self._lock, self._zip.open(entry) as unpacked:  # Opening checks the entry's own header.
            # zipfile would read ahead, into values that may not be wanted.
            stream = self._file if stored else unpacked
            if stored:
                self._file.seek(entry.header_offset)
                _, *lengths = _LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))
                self._file.seek(sum(lengths), os.SEEK_CUR)
            first = stream.tell()
            require(npy.read_magic(stream) == (1, 0), f"{name} has an unknown header")
            shape, by_column, dtype = npy.read_array_header_1_0(stream)
            start = stream.tell()
            stream.seek(first)
            header = stream.read(start - first)
        require(not stored or first + entry.file_size <= self._size, f"{name} is cut off")
        return Member(entry, shape, dtype, header, start if stored and dtype.isnative and not by_column else None)

    def read(self, name: str) -> np.ndarray:
        """Return a whole array. Changing it leaves the file as it is."""
        member = self._members[name]
        if self._mapped and len(member.shape) == 2 and member.size and member.start and member.start % ALIGNMENT == 0:
            skipped = member.start % mmap.ALLOCATIONGRANULARITY
            with contextlib.suppress(OSError):  # Some file systems cannot map.
                pages = mmap.mmap(
                    self._file.fileno(), skipped + member.size, access=mmap.ACCESS_COPY, offset=member.start - skipped
                )
                matrix = np.frombuffer(pages, member.dtype, offset=skipped).reshape(member.shape)
                self._check(name, (tile for _, tile in tiles_of(matrix)))
                return matrix
        require_memory(member.size, f"{name} of {self.name}", "use a machine with more")
        if member.start is None or not member.shape:
            with self._lock, self._zip.open(member.entry) as stream:
                array = np.require(npy.read_array(stream), member.dtype.newbyteorder("="), ["C", "W"])
            _require_finite(name, array)
            return array
        array = np.empty(member.shape, member.dtype)
        self._check(name, (self._fill(member, part.start, array[part]) for part in _parts(member)))
        return array

    def tiles(self, name: str) -> Tiles:
        """Yield a matrix in runs of rows. The checksum is tested after the last, so act on none before then."""
        member = self._members[name]
        if member.start is None:
            yield from tiles_of(self.read(name))
            return
        checksum = crc32(member.header)
        for part in _parts(member):
            tile = self._fill(member, part.start, np.empty((part.stop - part.start, *member.shape[1:]), member.dtype))
            _require_finite(name, tile)
            checksum = crc32(tile.data, checksum)
            yield part, tile
        _require_checksum(name, member, checksum)

    def _check(self, name: str, tiles: Iterable[np.ndarray]) -> None:
        member = self._members[name]
        checksum = crc32(member.header)
        for tile in tiles:
            checksum = crc32(tile.data, checksum)
            _require_finite(name, tile)
        _require_checksum(name, member, checksum)

    def _fill(self, member: Member, first_row: int, rows: np.ndarray) -> np.ndarray:
        assert member.start
        with self._lock:
            self._file.seek(member.start + first_row * rows[0].nbytes)
            require(cast(Any, self._file).readinto(rows.data) == rows.nbytes, "it is cut off")
        return rows


class StoredMatrix(LazyMatrix):
    """A matrix in an archive. It is mapped and checked when it is first needed whole; tiles are read in turn."""

    def __init__(self, archive: Archive, name: str, shape: tuple[int, int]) -> None:
        super().__init__(shape)
        self._archive = archive
        self._name = name

    def _produce_array(self) -> np.ndarray:
        with reporting_damage(self._archive.name):
            return self._archive.read(self._name).astype(np.float32, copy=False)

    def _produce_rows(self, ids: np.ndarray) -> np.ndarray:
        return self.array()[ids]

    def _produce_tiles(self) -> Tiles:
        with reporting_damage(self._archive.name):
            for part, tile in self._archive.tiles(self._name):
                yield part, tile.astype(np.float32, copy=False)

    def first(self, count: int) -> Matrix:
        return ArrayMatrix(self.array()[:count])


def _parts(member: Member) -> Iterator[slice]:
    return tile_slices(member.shape[0], math.prod(member.shape[1:]))


def _require_finite(name: str, values: np.ndarray) -> None:
    require(values.dtype not in (np.float16, np.float32) or all_finite(values), f"{name} holds NaN or infinity")


def _require_checksum(name: str, member: Member, checksum: int) -> None:
    require(checksum == member.entry.CRC, f"{name} is corrupt, or the file was overwritten while in use")


@contextlib.contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    """Report any error as damage to the model, except lack of memory and a failing disk."""
    try:
        yield
    except (W2VError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, NumPy and json each have their own.
        if isinstance(error, OSError) and error.errno not in (None, 22):  # A damaged offset gives EINVAL.
            raise W2VError(f"cannot read {name}: {error.strerror}") from None
        cause = error if isinstance(error, Damage) else f"it is cut off or corrupt ({error})"
        raise W2VError(f"{name} is a damaged model: {cause}; restore it from a copy or train it again") from None
