"""Writing the user's files: checked before any work, and replaced atomically."""

import contextlib
import glob
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

import psutil
from xopen import xopen

from w2v_cli.errors import W2VError
from w2v_cli.files.machine import in_units

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


def split_compression(path: str) -> tuple[str, str]:
    """`a.txt.gz` gives `a.txt` and `.gz`; `a.txt` gives itself and nothing."""
    stem, suffix = os.path.splitext(path)
    return (stem, suffix) if suffix.lower() in COMPRESSIONS else (path, "")


def is_stream(path: str) -> bool:
    """Standard output, a pipe or a device: written to, never replaced."""
    if path == "-" or path.startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def same_file(one: str, other: str) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def _named(output: str) -> str:
    return "/dev/stdout" if output == "-" else output


def check_targets(outputs: Iterable[str], inputs: Iterable[str] = ()) -> None:
    """Refuse outputs that cannot be written, that are also inputs, or that are named twice."""
    inputs, seen = ["/dev/stdin" if path == "-" else path for path in inputs], list[str]()
    for path in outputs:
        if path != os.devnull and any(same_file(_named(path), _named(other)) for other in seen):
            raise W2VError(f"{path} is named for two outputs; give each its own file")
        seen.append(path)
        if is_stream(path):
            if path != "-" and not os.access(path, os.W_OK):
                raise W2VError(f"cannot write {path}: permission denied; choose another output")
            continue
        if any(same_file(path, source) for source in inputs):
            raise W2VError(f"{path} is both an input and an output; choose another output")
        if os.path.isdir(path) or path.endswith(os.sep):
            raise W2VError(f"cannot write {path}: it is a folder; name a file in it")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise W2VError(f"cannot write {path}: it is read-only; choose another output")
        try:
            partial = _partial(path)
            partial.touch()
            partial.unlink()
        except OSError as error:
            raise W2VError(
                f"cannot write {path}: {error.strerror}; name a file in a folder that exists and is writable"
            ) from None


def check_room(path: str, size: int) -> None:
    """Refuse now an output of at least `size` bytes that would fail after the work is done."""
    if is_stream(path) or split_compression(path)[1]:
        return
    limits = {"its disk has only {} free": shutil.disk_usage(Path(path).resolve().parent).free}
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
            limits["the file-size limit (ulimit -f) is {}"] = limit
    for cause, limit in limits.items():
        if size > limit:
            raise W2VError(
                f"cannot write {path}: it needs at least {in_units(size)} and {cause.format(in_units(limit))}; "
                "make room or choose another output"
            )


def _partial(path: str) -> Path:
    """This process's temporary name for `path`. Those that killed processes left behind are removed."""
    final = Path(os.path.realpath(path))
    prefix = f".{final.name[:50]}."
    for stale in final.parent.glob(glob.escape(prefix) + "*.partial"):
        owner = stale.name[len(prefix) : -len(".partial")]
        if owner.isdecimal() and (int(owner) == os.getpid() or not psutil.pid_exists(int(owner))):
            with contextlib.suppress(OSError):
                stale.unlink()
    return final.with_name(f"{prefix}{os.getpid()}.partial")


@contextlib.contextmanager
def open_target(path: str) -> Iterator[BinaryIO]:
    """A stream to `path`, compressed if its name says so. A file appears whole, or stays as it was."""
    try:
        with _destination(path) as raw:
            if compression := split_compression(path)[1]:
                with xopen(raw, "wb", threads=0, format=cast(Any, compression[1:].lower())) as compressed:
                    yield compressed
            else:
                yield raw
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == "-" else path
        raise W2VError(f"cannot write {name}: {error.strerror or error}; make room or choose another output") from None


@contextlib.contextmanager
def _destination(path: str) -> Iterator[BinaryIO]:
    if is_stream(path):
        with open(os.dup(sys.stdout.fileno()), "wb") if path == "-" else open(path, "ab") as stream:
            yield stream
        return
    partial = _partial(path)
    try:
        with open(partial, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                partial.chmod(stat.S_IMODE(os.stat(path).st_mode))
            with open(file.fileno(), "wb", closefd=False) as stream:
                yield stream
            os.fsync(file.fileno())
        partial.replace(os.path.realpath(path))
    finally:
        partial.unlink(missing_ok=True)
