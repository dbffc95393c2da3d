"""Choosing the kind of source, from what the user gave and from the options."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.graphs.source import GraphCorpus
from w2v_cli.corpus.source import TABLE_FLAGS, Corpus, TextCorpus
from w2v_cli.corpus.text import TOKEN_LISTS, FileCorpus, ListCorpus, StreamCorpus
from w2v_cli.errors import W2VError

_SAMPLED_STRINGS = 100
_WORD = re.compile(r"[\u3041-\u9fff]{2}|\S+")  # Chinese has no spaces between its words.
# A path ends in an extension, or has a slash and few words.
_LIKE_A_PATH = re.compile(r"\.\w+$|^(?=.*[/\\])\S+( \S+){0,5}$")


def open_input(given: Iterable[Any], run: RunSettings) -> Corpus:
    """Return the source to train on: a graph with --graph, and otherwise a corpus."""
    if run.graph:
        return open_graph(given, run)
    if run.source is not None or run.target is not None or run.weight is not None:
        raise W2VError("--source, --target and --weight name the columns of an edge list; add --graph")
    return open_corpus(given, run)


def open_graph(given: Iterable[Any], run: RunSettings) -> GraphCorpus:
    """Return the graph in some paths, a data frame, tuples, or a mapping from edges to their weights."""
    if run.reads_table or run.group or run.order is not None or run.gap:
        raise W2VError(
            "--graph reads edges, not text or events; name their columns with --source, --target and --weight"
        )
    if (run.source is None) != (run.target is None) or (run.source is not None and run.source == run.target):
        raise W2VError("--source and --target go together, and name the two columns of nodes")
    if run.adjacency and (run.source is not None or run.weight is not None or run.where):
        raise W2VError("an adjacency list has no columns; drop --adjacency, or --source, --weight and --where")
    if is_frame(given):
        if run.source is None:
            raise W2VError("the graph is a table; name its columns with source= and target=")
        return GraphCorpus([], given, run)
    if isinstance(given, Mapping):  # Its values are weights, or NetworkX's attributes.
        given = ((*edge[:2], value) if isinstance(edge, tuple) else None for edge, value in given.items())
    paths, rows = _paths_or_rows(given)
    if not paths and (run.source is not None or run.where or run.adjacency):
        raise W2VError(
            "source=, target=, where= and adjacency= need files, or a pandas, Polars or Arrow table; "
            "drop them for tuples"
        )
    return GraphCorpus(paths, rows, run)


def open_corpus(given: Iterable[Any], run: RunSettings) -> TextCorpus:
    """Return the corpus in some paths, a data frame, an open file, strings or lists of tokens."""
    _check_table_options(run)
    if is_frame(given):
        if not run.reads_table:
            raise W2VError(
                "the corpus is a table; pass column= for its text or lists, or item= and group= for its events"
            )
        return _table_corpus([], given, run)
    if hasattr(given, "read"):
        if run.reads_table:
            raise W2VError("column= and item= cannot read an open file; pass its path")
        return StreamCorpus(given, run)
    items = iter(given)
    first = list(itertools.islice(items, 1))
    if first and (isinstance(first[0], str) or not isinstance(first[0], Iterable)):  # A generator may reuse one list.
        first += itertools.islice(items, _SAMPLED_STRINGS)
    if not run.reads_table and _are_documents(first, run.separator):
        return StreamCorpus(itertools.chain(first, items), run)
    paths, lists = _paths_or_rows(itertools.chain(first, items))
    if paths and run.reads_table:
        return _table_corpus(paths, None, run)
    if paths:
        return FileCorpus(paths, run.encoding, run.encoding_errors, run.separator)
    if run.reads_table:
        raise W2VError("column= and item= need files, or a pandas, Polars or Arrow table; drop them for token lists")
    return ListCorpus(lists, bool(run.separator))


def _are_documents(first: list[Any], separator: str | None) -> bool:
    """Whether the first items of a corpus are texts. Strings that might be mistyped paths are refused."""
    texts = [item for item in first if isinstance(item, str) and item.strip()]
    if not texts or any(isinstance(item, os.PathLike) for item in first):
        return False
    missing = [text for text in texts if text != "-" and not os.path.lexists(text)]
    lengths = [len(text.split(separator) if separator else _WORD.findall(text)) for text in missing]
    sentences = sum(length > 1 and not _LIKE_A_PATH.search(text) for text, length in zip(missing, lengths, strict=True))
    if sentences > len(texts) / 2 and (len(texts) > 10 or (max(lengths) > 2 and sum(lengths) > 5)):
        return True
    if missing:
        raise W2VError(
            f"cannot read {missing[0]:.200}: No such file or directory; check the path, or pass {TOKEN_LISTS}"
        )
    return False


def is_frame(given: object) -> bool:
    """Whether an object is a pandas, Polars or Arrow table. A single column is not, since it holds lists or paths."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(given).__mro__}
    return bool(libraries & {"pandas", "polars", "pyarrow"}) and bool({"columns", "schema"} & set(dir(type(given))))


def _paths_or_rows(given: Iterable[Any]) -> tuple[list[str], Iterable[Any]]:
    """Return the paths if the first item is one, and otherwise no paths and all the items."""
    items = iter(given)
    first = list(itertools.islice(items, 1))
    if first and isinstance(first[0], str | os.PathLike):
        return [os.fspath(path) for path in (*first, *items)], ()
    return [], itertools.chain(first, items)


def _check_table_options(run: RunSettings) -> None:
    has_item = run.item is not None
    has_order = run.order is not None
    if run.column and (has_item or run.group or has_order or run.gap):
        raise W2VError(f"--column does not go with --item, --group, --order or --gap; {TABLE_FLAGS}")
    if has_item and not run.group:
        raise W2VError("--item needs --group, the column whose events make a line, such as a basket or a user")
    if run.group and not has_item:
        raise W2VError("--group needs --item, the column of the items")
    if run.gap and not has_order:
        raise W2VError("--gap needs --order, the column of times")
    if has_order and not has_item:
        raise W2VError("--order needs --item and --group")
    if has_item and run.item in run.group:
        raise W2VError("--item and --group name the same column; group by another, such as a basket or a user")
    if has_item and run.separator:
        raise W2VError("--separator does not go with --item; say what separates the cells with --delimiter")
    if run.where and not run.reads_table:
        raise W2VError(f"--where filters the rows of a table; {TABLE_FLAGS}")


def _table_corpus(paths: Sequence[str], frame: Any, run: RunSettings) -> TextCorpus:
    require_extra("tables", "reading a table")
    from w2v_cli.corpus.tables.column import ColumnCorpus
    from w2v_cli.corpus.tables.events import EventCorpus

    return ColumnCorpus(paths, frame, run) if run.column else EventCorpus(paths, frame, run)
