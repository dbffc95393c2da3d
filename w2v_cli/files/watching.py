"""Noticing that a file which is mapped into memory has been written over."""

import os
import weakref
from typing import IO, Any

from w2v_cli.errors import W2VError


class WatchedFile:
    """An open file, with the size and the time of change that it had at first.

    Writing over a mapped file changes the values under a running query, and cutting it short kills the process.
    Replacing it by renaming is harmless, since the open file stays as it was.
    """

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self._name = name
        self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)
        self._original = self._state()

    def _state(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def require_unchanged(self) -> None:
        if self._state() != self._original:
            raise W2VError(
                f"{self._name} was overwritten while in use; start again, and replace a model by renaming a new file "
                "over it, as `mv` and w2v do, and not with `cp`"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """Become None in a pickle, which holds the values themselves."""
        return type(None), ()
