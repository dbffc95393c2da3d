"""From the paths that a user names to the files to read."""

import os
from collections.abc import Iterable, Sequence

from w2v_cli.errors import W2VError
from w2v_cli.files.sources import STDIN


def expand(paths: Iterable[str], tables: bool = False, _parents: tuple[str, ...] = ()) -> list[str]:
    """Replace each folder by the files under it, sorted by name.

    Hidden files in folders are passed over, and among tables so are markers such as _SUCCESS.
    """
    files = []
    for path in paths:
        if path != "-" and os.path.isdir(path):
            if (real := os.path.realpath(path)) in _parents:
                continue  # a link back up the tree
            try:
                names = sorted(name for name in os.listdir(path) if not name.startswith("."))
            except OSError as error:
                raise W2VError(f"cannot read {path}: {error.strerror}; check its permissions") from None
            names = [name for name in names if not (tables and is_marker(name))]
            inside = expand((os.path.join(path, name) for name in names), tables, (*_parents, real))
            if not inside and not _parents:
                raise W2VError(f"the folder {path} holds no files; name a folder with text in it")
            files += inside
        elif path == "-" or os.access(path, os.R_OK):
            files.append(path)
        else:
            cause = "Permission denied" if os.path.exists(path) else "No such file or directory"
            hint = "; in Python, text must be split into lists of tokens" * (len(path.split()) > 2)
            raise W2VError(f"cannot read {path}: {cause}; check the path{hint}")
    return files


def name_of(paths: Sequence[str]) -> str:
    return ", ".join(STDIN if path == "-" else path for path in paths[:3]) + ", …" * (len(paths) > 3)


def is_marker(name: str) -> bool:
    """Whether a file or folder among a table's parts is the bookkeeping of the job that wrote them."""
    return name.startswith("_") and "=" not in name


def is_parquet(head: bytes) -> bool:
    return head.startswith(b"PAR1\x15")  # text may start with the first four bytes
