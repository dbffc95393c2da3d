"""Writing the user's files. Outputs are checked before any work is done, and replaced atomically.

Each output is written to a hidden partial file beside it, which is renamed once it is complete.
"""

import contextlib
import errno
import filecmp
import glob
import itertools
import logging
import os
import re
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from w2v_cli.errors import W2VError, reader_left
from w2v_cli.files.compression import COMPRESSORS
from w2v_cli.files.machine import in_units

if sys.platform != "win32":
    import fcntl
    import resource

log = logging.getLogger(__name__)
LAYOUT_SUFFIX = re.compile(r"@(delimiter=(?P<delimiter>[^@]+)|columns=(?P<columns>[^@]+)|header|no-header)$")
_to_keep: set[str] = set()  # Named outputs whose last check found a file that must not be lost.


class PathName(str):
    """A string that is known to be a path, and so is never taken for a document."""

    def __fspath__(self) -> str:
        return str(self)


class KeepOld(str):
    """The path of an output that the user did not name. Writing it keeps any earlier file, under a numbered name."""


def keep_when_replaced(path: str, keep: bool) -> None:
    """Say whether writing a path that the user named keeps the earlier file, as `KeepOld` does."""
    (_to_keep.add if keep else _to_keep.discard)(path)


def holds_data(path: str) -> bool:
    """Return whether replacing an output could lose anything."""
    return not is_stream(path) and os.path.isfile(path) and os.path.getsize(path) > 0


def without_suffixes(path: str) -> str:
    """Return the file that a table's path names: `films.csv@header` gives `films.csv`."""
    while suffix := LAYOUT_SUFFIX.search(path):
        path = path[: suffix.start()]
    return path


def split_compression(path: str) -> tuple[str, str]:
    """Split off the extension of a compressed file: `a.txt.gz` gives ("a.txt", ".gz"), and `a.txt` ("a.txt", "")."""
    stem, suffix = os.path.splitext(path)
    return (stem, suffix) if suffix.lower() in COMPRESSORS else (path, "")


def extension_of(path: str) -> str:
    """Return a path's extension in lower case, looking past one for compression."""
    return os.path.splitext(split_compression(path)[0])[1].lower()


def with_extension(path: str, extension: str) -> str:
    """Return the name of a file that goes with `path`, and is compressed in the same way."""
    stem, compression = split_compression(path)
    return os.path.splitext(stem)[0] + extension + compression


def is_stream(path: str) -> bool:
    """Return whether an output is standard output, a pipe or a device, which is written to and never replaced."""
    if path == "-" or path.startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def same_file(one: str, other: str) -> bool:
    """Return whether two paths, which need not exist yet, name one file."""
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def check_targets(outputs: Iterable[str], inputs: Iterable[str] = ()) -> None:
    """Refuse outputs that cannot be written, that are also inputs, or that are named twice."""
    inputs = ["/dev/stdin" if path == "-" else path for path in map(without_suffixes, inputs)]
    seen: list[str] = []
    for path in outputs:
        file = "/dev/stdout" if path == "-" else path
        if path != os.devnull and any(same_file(file, other) for other in seen):
            raise W2VError(f"{path} is named for two outputs; give each its own file")
        seen.append(file)
        if not is_stream(path) and any(same_file(path, source) for source in inputs):
            raise W2VError(f"{path} is both an input and an output; choose another output")
        if os.path.isdir(path) or path.endswith(os.sep):
            raise W2VError(f"cannot write {path}: it is a folder; name a file in it")
        if path != "-" and os.path.exists(path) and not os.access(path, os.W_OK):
            raise W2VError(f"cannot write {path}: it is read-only; choose another output")
        try:
            if not is_stream(path):
                _PartialFile(path).close()
            if sys.platform == "win32" and holds_data(path):
                os.rename(path, path)  # This fails if a program has the file open, as replacing it would.
        except OSError as error:
            raise W2VError(
                f"cannot write {path}: {error.strerror}; name a file in a folder that exists and is writable"
            ) from None


def check_room(path: str, size: int) -> None:
    """Refuse an output of at least `size` bytes if the disk, or the limit on file sizes, has no room for it."""
    if is_stream(path) or split_compression(path)[1]:
        return
    limits = {"its disk has only {} free": shutil.disk_usage(Path(path).resolve().parent).free}
    if sys.platform != "win32":
        limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
        if limit != resource.RLIM_INFINITY:
            limits["the file-size limit (ulimit -f) is {}"] = limit
    for cause, limit in limits.items():
        if size > limit:
            raise W2VError(
                f"cannot write {path}: it needs at least {in_units(size)} and {cause.format(in_units(limit))}; "
                "make room or choose another output"
            )


@contextlib.contextmanager
def open_target(path: str) -> Iterator[BinaryIO]:
    """Open a stream to `path`, compressed if its name says so. A file is replaced whole, or stays as it was."""
    with open_targets([path]) as (stream,):
        yield stream


@contextlib.contextmanager
def open_targets(paths: Sequence[str]) -> Iterator[list[BinaryIO]]:
    """Open streams to files that belong together, as `open_target` does. All of them are replaced, or none is."""
    try:
        with contextlib.ExitStack() as cleanup:
            files = itertools.filterfalse(is_stream, paths)
            partials = {path: cleanup.enter_context(contextlib.closing(_PartialFile(path))) for path in files}
            with contextlib.ExitStack() as writing:
                yield [_open_stream(writing, path, partials.get(path)) for path in paths]
            _keep_old_files(partials)
            _rename_together(list(partials.values()))
    except OSError as error:
        if reader_left(error) and any(map(is_stream, paths)):
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
        name = " and ".join("standard output" if path == "-" else path for path in paths)
        room = "make room or " if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else ""
        raise W2VError(f"cannot write {name}: {error.strerror or error}; {room}choose another output") from None


class _PartialFile:
    """The hidden file that an output is written to. Closing it removes it, unless it has been renamed to `final`.

    Its name is random, since process ids repeat between containers. Its writer holds a lock on it, so that a later
    run can recognise and remove the partial files of a run that was killed.
    """

    def __init__(self, path: str) -> None:
        self.final = Path(os.path.realpath(path))
        # A long name is cut to leave room for the rest, and the checksum tells such names apart.
        prefix = f".{self.final.name[:40]}.{zlib.crc32(os.fsencode(self.final.name)):08x}."
        with contextlib.suppress(FileNotFoundError):
            self.final.stat()  # A name that is too long must fail now, and not when the file is renamed.
        for other in self.final.parent.glob(glob.escape(prefix) + "*.partial"):
            with contextlib.suppress(OSError), open(other, "rb") as file:
                _lock(file, wait=False)
                if sys.platform == "win32":
                    file.close()  # Windows has no such lock, but refuses to remove a file that its writer has open.
                other.unlink()
        while True:
            self.path = self.final.with_name(f"{prefix}{secrets.token_hex(8)}.partial")
            self.file = open(self.path, "xb", buffering=0)  # noqa: SIM115
            with contextlib.suppress(OSError):  # On a file system without locks, no file counts as abandoned.
                _lock(self.file, wait=True)
            if self.path.exists():
                break
            self.close()  # Another writer removed it as abandoned, in the moment before it was locked.
        with contextlib.suppress(OSError):  # There may be no old file, and some file systems have no permissions.
            shutil.copymode(self.final, self.path)

    def close(self) -> None:
        self.file.close()
        self.path.unlink(missing_ok=True)


def _lock(file: BinaryIO, wait: bool) -> None:
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_SH | fcntl.LOCK_NB)


def _open_stream(stack: contextlib.ExitStack, path: str, partial: _PartialFile | None) -> BinaryIO:
    """Open the stream for one output. Closing it leaves the partial file locked, and standard output open."""
    file = partial.file if partial else sys.stdout if path == "-" else None
    raw = stack.enter_context(open(os.dup(file.fileno()), "wb") if file else open(path, "ab"))  # noqa: SIM115
    suffix = split_compression(path)[1].lower()
    return stack.enter_context(COMPRESSORS[suffix](raw)) if suffix else raw


def _keep_old_files(partials: dict[str, _PartialFile]) -> None:
    """Give the old files that are to be kept a second name, such as model.1.npz, unless the new ones are the same.

    Files that belong together get one number, so that they still open as a pair.
    """
    kept = [path for path in partials if isinstance(path, KeepOld) or path in _to_keep]
    old = {path: partials[path] for path in kept if holds_data(path)}
    if all(filecmp.cmp(each.final, each.path, shallow=False) for each in old.values()):
        return
    for number in itertools.count(1):
        copies = {path: _numbered(path, number) for path in partials}
        if not any(map(os.path.lexists, copies.values())):
            break
    for path, partial in old.items():
        try:
            os.link(partial.final, copies[path])  # Unlike a rename, this never leaves `path` missing.
        except OSError:  # Some file systems have no hard links.
            with open(partial.final, "rb") as original, open(copies[path], "xb") as copy:
                shutil.copyfileobj(original, copy)
        log.info(f"kept the earlier {path} as {copies[path]}")


def _numbered(path: str, number: int) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, re.sub(r"^\.*[^.]*", rf"\g<0>.{number}", name, count=1))


def _rename_together(partials: Sequence[_PartialFile]) -> None:
    """Give every partial file its final name, or none of them.

    The last rename commits the change. Until then the other old files are kept as backups, and a failure restores them.
    """
    for partial in partials:
        os.fsync(partial.file.fileno())
        if sys.platform == "win32":
            partial.file.close()  # Windows cannot rename an open file.
    backups = {partial: partial.path.with_suffix(".old") for partial in partials[:-1]}
    try:
        for partial in partials:
            if partial in backups and partial.final.is_file():
                partial.final.replace(backups[partial])
            partial.path.replace(partial.final)
    finally:
        for partial, backup in backups.items():
            committed = not partials[-1].path.exists()
            if committed:
                backup.unlink(missing_ok=True)
            elif backup.exists():
                backup.replace(partial.final)
            elif not partial.path.exists():  # It has been renamed, and there was no old file.
                partial.final.unlink()
