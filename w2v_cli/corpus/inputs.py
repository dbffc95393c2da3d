"""Choosing the kind of corpus, from what is given and the options."""

import itertools
import os
from collections.abc import Iterable, Sequence
from typing import Any

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.base import TABLE_FLAGS, Corpus
from w2v_cli.corpus.lists import ListCorpus
from w2v_cli.corpus.text import FileCorpus
from w2v_cli.errors import W2VError


def open_corpus(source: Iterable[Any], run: RunSettings) -> Corpus:
    """A table in memory; or paths or token lists, as the first item shows."""
    _check_layout(run)
    tabular = run.column is not None or run.item is not None
    if _is_frame(source):
        if not tabular:
            raise W2VError(
                "the corpus is a table; pass column= for its text or lists, or item= and group= for its events"
            )
        return _table_corpus([], source, run)
    items = iter(source)
    first = list(itertools.islice(items, 1))
    if not first or not isinstance(first[0], str | os.PathLike):
        if tabular:
            raise W2VError(
                "column= and item= need files, or a pandas, Polars or Arrow table; drop them for token lists"
            )
        return ListCorpus(itertools.chain(first, items), bool(run.separator))
    paths = [os.fspath(path) for path in (*first, *items)]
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


def _table_corpus(paths: Sequence[str], frame: Any, run: RunSettings) -> Corpus:
    require_extra("tables", "reading a table")
    from w2v_cli.corpus.tables.column import ColumnCorpus
    from w2v_cli.corpus.tables.events import EventCorpus

    return (EventCorpus if run.column is None else ColumnCorpus)(paths, frame, run)
