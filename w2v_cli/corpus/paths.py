"""Finding the files to read, given the files and folders that a user names."""

import os
from collections.abc import Iterable, Sequence

from w2v_cli.errors import W2VError
from w2v_cli.files.sources import STDIN
from w2v_cli.files.zips import is_hidden


def expand(paths: Iterable[str], tables: bool = False) -> list[str]:
    """Return the paths with each folder replaced by the files under it, sorted by name.

    Hidden files in folders are passed over. If the files are `tables`, so are markers such as _SUCCESS.
    """
    files = []
    for path in paths:
        found = _files_under(path, tables, parents=())
        if not found:
            raise W2VError(f"the folder {path} holds no files; name a folder with text in it")
        files += found
    return files


def _files_under(path: str, tables: bool, parents: tuple[str, ...]) -> list[str]:
    """Return a file itself, or the files under a folder. `parents` has the real paths of the folders around it."""
    if path != "-" and not os.access(path, os.R_OK):
        cause = "Permission denied" if os.path.exists(path) else "No such file or directory"
        is_sentence = len(path.split()) > 2  # Sentences that are passed in Python are taken for paths.
        hint = "; in Python, pass text as a list of strings, or as lists of tokens" if is_sentence else ""
        raise W2VError(f"cannot read {path}: {cause}; check the path{hint}")
    if path == "-" or not os.path.isdir(path):
        return [path]
    real_path = os.path.realpath(path)
    if real_path in parents:  # A link back up the tree.
        return []
    files = []
    for name in sorted(os.listdir(path)):
        if not is_hidden(name) and not (tables and is_marker(name)):
            files += _files_under(os.path.join(path, name), tables, (*parents, real_path))
    return files


def name_of(paths: Sequence[str]) -> str:
    """Return what messages call the corpus that these paths make up."""
    listed = ", ".join(STDIN if path == "-" else path for path in paths[:3])
    return f"{listed}, …" if len(paths) > 3 else listed


def is_marker(name: str) -> bool:
    """Return whether a file or folder among a table's parts is the bookkeeping of the job that wrote them."""
    return name.startswith("_") and "=" not in name


def is_parquet(head: bytes) -> bool:
    """Return whether a file starts as Parquet does. The fifth byte rules out text that starts with `PAR1`."""
    return head.startswith(b"PAR1\x15")
