"""The spool: a corpus as 32-bit ids in a nameless temporary file, which vanishes however the process ends."""

import contextlib
import errno
import functools
import mmap
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.kernels.hash_table import translate
from w2v_cli.model.vocabulary import RaggedLists
from w2v_cli.parallel import bounded_map

LINE_END, DROPPED = -1, -2
_BLOCK = 1 << 18  # This many ids are read at a time.
_SLACK = 1 << 22  # The system may map in up to this many bytes beyond those that were read.


class Spool:
    """Ids are appended as the tally hands them out, then renumbered once, then mapped for training."""

    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        with self._reporting():
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._start = self._end = 0
        self.lines = 0  # This is known after renumbering.
        # Each time the tally forgot tokens, this has the position, the tally's size, and bits for the ids that stayed.
        self._evictions: list[tuple[int, int, np.ndarray]] = []

    def __len__(self) -> int:
        return self._end - self._start

    def close(self) -> None:
        with contextlib.suppress(OSError):  # A failed write is still in the buffer, and has been reported.
            self._file.close()

    def require_room(self, ids: int) -> None:
        with self._reporting():
            if 4 * ids > shutil.disk_usage(self.folder or tempfile.gettempdir()).free:
                raise OSError(errno.ENOSPC, f"{ids:,} tokens will not fit")

    def append(self, ids: np.ndarray) -> None:
        self._write(self._end, ids)
        self._end += len(ids)

    def note_eviction(self, survives: np.ndarray) -> None:
        """Record that the tally has forgotten some tokens, so that later ids number only those that survive."""
        self._evictions.append((self._end, len(survives), np.packbits(survives)))

    def blocks(self, overlap: int = 0) -> Iterator[np.ndarray]:
        """Yield all the ids in order. Each block also holds the first `overlap` ids of the next."""
        for start in range(self._start, self._end, _BLOCK):
            yield self._read(start, min(start + _BLOCK + overlap, self._end))

    def renumber(self, new_ids: RaggedLists, growth: int, threads: int) -> None:
        """Replace each id by its list of new ids, which may be empty. The spool gets at most `growth` ids longer.

        It works backwards, since each earlier numbering follows from the one after it.
        """
        sizes = new_ids.sizes
        # Nearly every list has one id, which is looked up directly. A longer list gets a code below DROPPED.
        mapping = np.where(sizes > 1, DROPPED - 1 - np.arange(len(sizes), dtype=np.int32), DROPPED)
        mapping[sizes == 1] = new_ids.members[new_ids.starts[:-1][sizes == 1]]
        end = self._end
        self._end = written = end + growth
        for start, size, packed in reversed([(self._start, 0, np.zeros(0, np.uint8)), *self._evictions]):
            blocks = (self._read(max(start, stop - _BLOCK), stop) for stop in range(end, start, -_BLOCK))
            renumbered = functools.partial(_renumbered, mapping, new_ids)
            with ThreadPoolExecutor(threads) as pool:
                for ids, lines in bounded_map(pool, renumbered, blocks, 2 * threads):
                    written -= len(ids)
                    self.lines += lines
                    self._write(written, ids)
            survivors = np.flatnonzero(np.unpackbits(packed))
            earlier = np.full(size, DROPPED, np.int32)
            earlier[survivors] = mapping[: len(survivors)]
            end, mapping = start, earlier
        self._start, self._evictions = written, []

    def has_pair(self) -> bool:
        """Whether any line holds two words."""
        return any(((ids[1:] >= 0) & (ids[:-1] >= 0)).any() for ids in self.blocks(overlap=1))

    def head(self, size: int) -> np.ndarray:
        """Return the first `size` ids, or all if there are fewer, and the rest of the last one's line."""
        end = size - 1
        while end < len(self):
            ids = self._read(self._start + end, min(self._start + end + _BLOCK, self._end))
            end += int((ids == LINE_END).argmax()) if LINE_END in ids else len(ids)
            if LINE_END in ids:
                break
        return self._read(self._start, min(self._start + end + 1, self._end))

    def mapped(self) -> np.ndarray:
        """Return all the ids as an array that is mapped from the file."""
        if not len(self):
            return np.frombuffer(b"", np.int32)
        self._map = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(self._map, np.int32)[self._start : self._end]

    def release(self, start: int, stop: int) -> None:
        """Let go of the mapped pages around ids[start:stop], so that memory does not follow the corpus."""
        if hasattr(mmap, "MADV_DONTNEED"):
            first = max(0, (self._start + start) * 4 // _SLACK - 1) * _SLACK
            self._map.madvise(mmap.MADV_DONTNEED, first, (self._start + stop) * 4 + _SLACK - first)

    def _read(self, start: int, stop: int) -> np.ndarray:
        ids = np.empty(stop - start, np.int32)
        with self._reporting():
            self._file.seek(4 * start)
            self._file.readinto(ids.data)
        return ids

    def _write(self, start: int, ids: np.ndarray) -> None:
        with self._reporting():
            self._file.seek(4 * start)
            self._file.write(ids.data)
            self._file.flush()

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise W2VError(
                f"cannot write the encoded corpus to {self.folder or tempfile.tempdir or 'a temporary folder'}: "
                f"{error.strerror}; it takes 4 bytes a token, so make room or name another folder with --temp-dir"
            ) from None


def _renumbered(mapping: np.ndarray, lists: RaggedLists, ids: np.ndarray) -> tuple[np.ndarray, int]:
    """Return a block with its new ids, and its number of lines. A code below DROPPED stands for one of the `lists`."""
    ids = ids[: translate(ids, mapping, DROPPED)]
    places = np.flatnonzero(ids < DROPPED)
    if len(places):
        chosen = lists.take(DROPPED - 1 - ids[places])
        ids = np.insert(np.delete(ids, places), (places - np.arange(len(places)))[chosen.owners], chosen.members)
    return ids, int(np.count_nonzero(ids == LINE_END))
