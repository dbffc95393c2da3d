"""Choosing the kind of corpus, from what is given and the options."""

import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.graphs.lists import EdgeList
from w2v_cli.corpus.source import TABLE_FLAGS, Source, TextSource
from w2v_cli.corpus.text import FileCorpus, ListCorpus
from w2v_cli.errors import W2VError

Corpus = TextSource  # Forwards `TextSource`, whose home is `source.py`.


def open_input(source: Iterable[Any], run: RunSettings) -> Source:
    """What to train on."""
    if not run.graph:
        if run.source is not None or run.target is not None or run.weight is not None:
            raise W2VError("--source, --target and --weight name the columns of an edge list; add --graph")
        return open_corpus(source, run)
    return open_graph(source, run)


def open_graph(source: Iterable[Any], run: RunSettings) -> EdgeList:
    if any(name is not None for name in (run.column, run.item, run.group, run.order, run.gap)):
        raise W2VError(
            "--graph reads edges, not text or events; name their columns with --source, --target and --weight"
        )
    if (run.source is None) != (run.target is None) or (run.source is not None and run.source == run.target):
        raise W2VError("--source and --target go together, and name the two columns of nodes")
    if _is_frame(source):
        if run.source is None:
            raise W2VError("the graph is a table; name its columns with source= and target=")
        return EdgeList([], source, run)
    if isinstance(source, Mapping):  # from edges to their weights, or to NetworkX's attributes
        source = ((*edge[:2], value) if isinstance(edge, tuple) else None for edge, value in source.items())
    paths, rows = _paths_or_rows(source)
    if not paths and run.source is not None:
        raise W2VError("source= and target= need files, or a pandas, Polars or Arrow table; drop them for tuples")
    return EdgeList(paths, rows, run)


def _paths_or_rows(source: Iterable[Any]) -> tuple[list[str], Iterable[Any]]:
    """As the first item shows."""
    items = iter(source)
    first = list(itertools.islice(items, 1))
    if first and isinstance(first[0], str | os.PathLike):
        return [os.fspath(path) for path in (*first, *items)], ()
    return [], itertools.chain(first, items)


def open_corpus(source: Iterable[Any], run: RunSettings) -> TextSource:
    """A table in memory, paths or token lists."""
    _check_layout(run)
    tabular = run.column is not None or run.item is not None
    if _is_frame(source):
        if not tabular:
            raise W2VError(
                "the corpus is a table; pass column= for its text or lists, or item= and group= for its events"
            )
        return _table_corpus([], source, run)
    paths, lists = _paths_or_rows(source)
    if not paths:
        if tabular:
            raise W2VError(
                "column= and item= need files, or a pandas, Polars or Arrow table; drop them for token lists"
            )
        return ListCorpus(lists, bool(run.separator))
    return (
        _table_corpus(paths, None, run)
        if tabular
        else FileCorpus(paths, run.encoding, run.encoding_errors, run.separator)
    )


def _is_frame(source: object) -> bool:
    """A single column is not: it holds token lists or paths."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    return bool(libraries & {"pandas", "polars", "pyarrow"}) and bool({"columns", "schema"} & set(dir(type(source))))


def _check_layout(run: RunSettings) -> None:
    column, item, group, order = (name is not None for name in (run.column, run.item, run.group, run.order))
    faults = {
        f"--column does not go with --item, --group, --order or --gap; {TABLE_FLAGS}": column
        and (item or group or order or run.gap),
        "--item needs --group, the column whose events make a line, such as a basket or a user": item and not group,
        "--group needs --item, the column of the items": group and not item,
        "--gap needs --order, the column of times": run.gap and not order,
        "--order needs --item and --group": order and not item,
        "--separator does not go with --item, since a table's delimiter is found from its header; drop it": item
        and run.separator,
        "--item and --group name the same column; group by another, such as a basket or a user": item
        and run.item == run.group,
    }
    for message, present in faults.items():
        if present:
            raise W2VError(message)


def _table_corpus(paths: Sequence[str], frame: Any, run: RunSettings) -> TextSource:
    require_extra("tables", "reading a table")
    from w2v_cli.corpus.tables.column import ColumnCorpus
    from w2v_cli.corpus.tables.events import EventCorpus

    return (EventCorpus if run.column is None else ColumnCorpus)(paths, frame, run)
