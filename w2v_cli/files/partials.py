"""The hidden files that outputs are written to, and their renaming once they are whole."""

import contextlib
import glob
import os
import secrets
import stat
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

if sys.platform != "win32":
    import fcntl


class Partial:
    """Its name is random, since process ids repeat between containers. A lock shows that its writer lives."""

    def __init__(self, path: str) -> None:
        self.final = Path(os.path.realpath(path))
        prefix = f".{self.final.name[:40]}.{zlib.crc32(os.fsencode(self.final.name)):08x}."
        for other in self.final.parent.glob(glob.escape(prefix) + "*.partial"):
            _remove_if_abandoned(other)
        while not self._create(self.final.with_name(f"{prefix}{secrets.token_hex(8)}.partial")):
            self.close()

    def _create(self, path: Path) -> bool:
        """False if another writer removed it in the moment before it was locked."""
        try:
            mode = stat.S_IMODE(self.final.stat().st_mode)
        except FileNotFoundError:
            mode = None
        self.path, self.file = path, open(path, "xb", buffering=0)  # noqa: SIM115
        with contextlib.suppress(OSError):  # some file systems have no locks, and there nothing counts as abandoned
            if sys.platform != "win32":
                fcntl.flock(self.file, fcntl.LOCK_EX)
        with contextlib.suppress(OSError):  # or no modes
            if mode is not None:
                path.chmod(mode)
        return path.exists()

    def close(self) -> None:
        self.file.close()
        self.path.unlink(missing_ok=True)


def _remove_if_abandoned(path: Path) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            path.unlink()  # which fails while it is open
        else:
            with open(path, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                path.unlink()


def put_in_place(partials: Sequence[Partial]) -> None:
    """The last rename settles it. Until then the other old files wait aside, and any failure brings them back."""
    for partial in partials:
        os.fsync(partial.file.fileno())
        if sys.platform == "win32":
            partial.file.close()  # an open file cannot be renamed
    aside = {partial: partial.path.with_suffix(".old") for partial in partials[:-1]}
    try:
        for partial in partials:
            if partial in aside and partial.final.is_file():
                partial.final.replace(aside[partial])
            partial.path.replace(partial.final)
    finally:
        for partial, old in aside.items():
            if not partials[-1].path.exists():
                old.unlink(missing_ok=True)
            elif old.exists():
                old.replace(partial.final)
            elif not partial.path.exists():
                partial.final.unlink()
