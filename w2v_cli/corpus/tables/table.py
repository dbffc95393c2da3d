"""The names that formats/parquet.py imports."""

from typing import Any, NamedTuple

from w2v_cli.corpus.tables.cells import Column
from w2v_cli.corpus.tables.database import naming_errors

__all__ = ["Column", "Table", "naming_errors"]


class Table(NamedTuple):
    name: str
    source: str
    columns: Any
