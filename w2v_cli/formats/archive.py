"""NumPy archives whose arrays are checked, and then mapped or read one at a time."""

import collections
import contextlib
import math
import os
import struct
import threading
import weakref
import zipfile
from collections.abc import Iterable
from types import SimpleNamespace
from typing import IO, Any, BinaryIO, cast

import numpy as np
from numpy.lib import format as npy
from zlib_ng.zlib_ng import crc32  # zlib's own is several times slower, and would take most of a query's time.

from w2v_cli.files.machine import require_memory
from w2v_cli.files.sources import reporting_errors
from w2v_cli.model.matrix import ArrayMatrix, Matrix, Tiles, all_finite, tile_slices, tiles_of

ALIGNMENT = 64  # Each array starts at a multiple of this in the file, so that it can be mapped.
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends in the lengths of the member's name and extra fields.
_ZIP64_FIELD = 20  # zipfile adds this many bytes to the extra fields.
_PADDING_FIELD = 0xD935  # Android's zipalign gives this id to an extra field that is only padding.
_MOST_EXPANSION = 20  # Trained values barely compress, so a large archive that unpacks to more is not a model.
Shape = tuple[int | None, ...]  # None stands for any length.


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


class Writer:
    """Writes an archive without ever seeking, as pipes and compressors need. Matrices get the type `dtype`."""

    def __init__(self, stream: BinaryIO, dtype: str = "float32") -> None:
        self._matrix_dtype = dtype
        unseekable: Any = SimpleNamespace(write=stream.write, flush=stream.flush)
        self.zip: Any = zipfile.ZipFile(unseekable, "w")

    def add(self, name: str, value: Any) -> None:
        """Add a `Matrix`, or anything that NumPy can make an array of."""
        if isinstance(value, Matrix):
            self.add_in_parts(name, self._matrix_dtype, value.shape, (tile for _, tile in value.tiles()))
        else:
            array = np.asarray(value)
            self.add_in_parts(name, array.dtype, array.shape, [array])

    def add_in_parts(self, name: str, dtype: Any, shape: tuple[int, ...], parts: Iterable[np.ndarray]) -> None:
        entry = zipfile.ZipInfo(name + ".npy")
        padding = -(self.zip.fp.tell() + _LOCAL_HEADER.size + len(entry.filename) + _ZIP64_FIELD + 6) % ALIGNMENT
        entry.extra = struct.pack("<HHH", _PADDING_FIELD, 2 + padding, ALIGNMENT) + bytes(padding)
        with self.zip.open(entry, "w", force_zip64=True) as member:
            npy.write_array_header_1_0(member, {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape})
            for part in parts:
                member.write(np.ascontiguousarray(part, dtype).reshape(-1).view(np.uint8).data)


class Archive:
    """An open archive, which owns `file`. Every array that it returns has passed its checksum, and is finite."""

    def __init__(self, name: str, file: IO[bytes], mapped: bool) -> None:
        self.name = name
        self.file = file
        self.mapped = mapped
        self.lock = threading.Lock()  # It guards the position in the file.
        weakref.finalize(self, file.close)
        self.zip = zipfile.ZipFile(file)
        self.entries = {entry.filename.removesuffix(".npy"): entry for entry in self.zip.infolist()}
        self.size = os.fstat(file.fileno()).st_size
        unpacked = sum(entry.file_size for entry in self.entries.values())
        require(unpacked <= _MOST_EXPANSION * self.size + (1 << 26), f"it claims {unpacked:,} bytes of arrays")

    def array(self, name: str, dtype: Any, shape: Shape) -> np.ndarray:
        """Read an array that must have this type and shape."""
        return _Member(self, name, [dtype], shape).read()

    def matrix(self, name: str, shape: Shape) -> Matrix:
        """Return a float32 matrix of this shape. If the archive is mapped, no value is read yet."""
        matrix = _StoredMatrix(_Member(self, name, [np.float32, np.float16], shape))
        return matrix if self.mapped else ArrayMatrix(matrix.array())


class _Member:
    """An array in an archive. Its type and shape are checked at once, from its header alone."""

    def __init__(self, archive: Archive, name: str, dtypes: list[Any], wanted: Shape) -> None:
        require(name in archive.entries, f"{name} is missing")
        self.archive = archive
        self._name = name
        self._entry = entry = archive.entries[name]
        is_stored = entry.compress_type == zipfile.ZIP_STORED
        with archive.lock, archive.zip.open(entry) as unpacked:  # Opening checks the entry's own header.
            stream = archive.file if is_stored else unpacked  # zipfile would read ahead, into unwanted values.
            if is_stored:
                stream.seek(entry.header_offset)
                stream.seek(sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))), os.SEEK_CUR)
            first = stream.tell()
            require(npy.read_magic(stream) == (1, 0), f"{name} has an unknown header")
            shape, by_column, dtype = npy.read_array_header_1_0(stream)
            self._start = stream.tell()
            stream.seek(first)
            self._header = stream.read(self._start - first)
        self.shape, self._dtype = shape, dtype
        self._size = math.prod(shape) * dtype.itemsize
        self._is_as_in_memory = is_stored and dtype.isnative and not by_column and bool(shape)
        fits = len(shape) == len(wanted) and all(want in (None, got) for want, got in zip(wanted, shape, strict=True))
        require(fits and 0 not in shape[1:], f"{name} has shape {shape}, which disagrees with the others' {wanted}")
        typed = dtype.kind == "U" if str in dtypes else dtype.newbyteorder("=") in dtypes
        require(typed, f"it is corrupt: {name} holds {dtype}, not {np.dtype(dtypes[0])}")
        is_whole = not is_stored or self._start + self._size <= archive.size
        require(is_whole and len(self._header) + self._size == entry.file_size, f"{name} is cut off, or too long")

    def read(self) -> np.ndarray:
        """Return the whole array. Changing it leaves the file as it is."""
        archive = self.archive
        is_aligned_matrix = len(self.shape) == 2 and self._size and self._start % ALIGNMENT == 0
        if archive.mapped and self._is_as_in_memory and is_aligned_matrix:
            with contextlib.suppress(OSError), archive.lock:  # Some file systems cannot map.
                matrix = np.asarray(np.memmap(archive.file, self._dtype, "c", self._start, self.shape))
                collections.deque(self._checked(tiles_of(matrix)), maxlen=0)
                return matrix
        require_memory(self._size, f"{self._name} of {archive.name}", "use a machine with more")
        if self._is_as_in_memory:
            array = np.empty(self.shape, self._dtype)
            for part, tile in self.tiles():
                array[part] = tile
            return array
        with archive.lock, archive.zip.open(self._entry) as stream:  # zipfile tests the checksum.
            return self._finite(np.require(npy.read_array(stream), self._dtype.newbyteorder("="), ["C", "W"]))

    def tiles(self) -> Tiles:
        """Yield runs of rows. The checksum is tested after the last, so act on none before then."""
        if not self._is_as_in_memory:
            return tiles_of(self.read())
        return self._checked(map(self._tile, tile_slices(self.shape[0], math.prod(self.shape[1:]))))

    def _tile(self, part: slice) -> tuple[slice, np.ndarray]:
        rows = np.empty((part.stop - part.start, *self.shape[1:]), self._dtype)
        with self.archive.lock:
            self.archive.file.seek(self._start + part.start * rows[0].nbytes)
            require(cast(Any, self.archive.file).readinto(rows.data) == rows.nbytes, "it is cut off")
        return part, rows

    def _checked(self, tiles: Tiles) -> Tiles:
        checksum = crc32(self._header)
        for part, tile in tiles:
            checksum = crc32(tile.data, checksum)
            yield part, self._finite(tile)
        require(checksum == self._entry.CRC, f"{self._name} is corrupt, or the file was overwritten while in use")

    def _finite(self, array: np.ndarray) -> np.ndarray:
        require(array.dtype not in (np.float16, np.float32) or all_finite(array), f"{self._name} holds NaN or infinity")
        return array


class _StoredMatrix(Matrix):
    """A matrix in an archive. It is mapped and checked when it is first needed whole; tiles are read in turn."""

    def __init__(self, member: _Member) -> None:
        super().__init__((member.shape[0], member.shape[1]))
        self._member = member

    def _produce_array(self) -> np.ndarray:
        with reporting_damage(self._member.archive.name):
            return self._member.read().astype(np.float32, copy=False)

    def _produce_tiles(self) -> Tiles:
        with reporting_damage(self._member.archive.name):
            for part, tile in self._member.tiles():
                yield part, tile.astype(np.float32, copy=False)

    def first(self, count: int) -> Matrix:
        return ArrayMatrix(self.array()[:count])


def reporting_damage(name: str) -> contextlib.AbstractContextManager[None]:
    return reporting_errors(name, "is a damaged model: {}; it may be cut off, so restore a copy or train it again")
