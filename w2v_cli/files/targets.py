"""Writing the user's files: checked before any work, and replaced atomically."""

import contextlib
import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from w2v_cli.errors import W2VError
from w2v_cli.files.compression import compressing
from w2v_cli.files.machine import in_units
from w2v_cli.files.partials import Partial, put_in_place
from w2v_cli.files.pipes import reader_left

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
            Partial(path).close()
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


@contextlib.contextmanager
def open_target(path: str) -> Iterator[BinaryIO]:
    """A stream to `path`, compressed if its name says so. A file appears whole, or stays as it was."""
    with open_targets([path]) as (stream,):
        yield stream


@contextlib.contextmanager
def open_targets(paths: Sequence[str]) -> Iterator[list[BinaryIO]]:
    """The same for files that belong together: all are replaced, or none."""
    try:
        with contextlib.ExitStack() as held:
            partials = {
                path: held.enter_context(contextlib.closing(Partial(path))) for path in paths if not is_stream(path)
            }
            with contextlib.ExitStack() as writing:
                yield [_stream(writing, path, partials.get(path)) for path in paths]
            put_in_place(list(partials.values()))
    except OSError as error:
        if reader_left(error) and any(map(is_stream, paths)):
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
        name = " and ".join("standard output" if path == "-" else path for path in paths)
        raise W2VError(f"cannot write {name}: {error.strerror or error}; make room or choose another output") from None


def _stream(stack: contextlib.ExitStack, path: str, partial: Partial | None) -> BinaryIO:
    if partial or path == "-":
        raw = stack.enter_context(open(os.dup((partial.file if partial else sys.stdout).fileno()), "wb"))  # noqa: SIM115
    else:
        raw = stack.enter_context(open(path, "ab"))  # noqa: SIM115
    suffix = split_compression(path)[1].lower()
    return stack.enter_context(compressing(raw, suffix)) if suffix else raw
