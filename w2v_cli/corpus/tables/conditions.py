"""The SQL that --where stands for. The user's value is only ever a quoted literal in it."""

import re
from collections.abc import Iterable

from w2v_cli.config.options import Condition
from w2v_cli.corpus.tables import times
from w2v_cli.corpus.tables.database import literal
from w2v_cli.corpus.tables.loading import LoadedTable
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import MISSING

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", re.A)
_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+|(\d\d? [A-Za-z]+|[A-Za-z]+ \d\d?,?) \d{4}")
_TIME = re.compile(rf"({_DATE.pattern})(\b|T).*|.*\b\d\d?:\d\d\b.*")


def matching(table: LoadedTable, conditions: Iterable[Condition]) -> str:
    """Return SQL that is true for the rows that meet every condition. A missing cell meets only `!=`."""
    tests = []
    for condition in conditions:
        cell, value = _operands(table, condition)
        tests.append(f"coalesce(({cell}) {condition.comparison} ({value}), {condition.comparison == '!='})")
    return " AND ".join(tests) or "true"


def _operands(table: LoadedTable, condition: Condition) -> tuple[str, str]:
    """Return SQL for the two sides. The value decides whether they are numbers, times or text."""
    choice, comparison, value = condition
    cell, written = table.sql(choice), table.value(choice)
    is_equality = comparison in ("=", "!=")
    has_own_spelling = table.columns[choice].type.startswith(("BOOLEAN", "DATE", "TIME"))
    if is_equality and value in ("", *MISSING):
        return f"coalesce({cell}, '')", "''"
    if is_equality and cell in map(table.sql, table.ids) and not has_own_spelling:
        return cell, literal(value.removesuffix(".0") if cell in table.were_floats else value)
    if value.lower() in ("true", "false"):
        return f"lower({cell})", literal(value.lower())
    if _TIME.fullmatch(value):
        return _as_times(table, condition)
    kind = times.EXACT if 15 < len(value) < 26 and value.isdecimal() else "DOUBLE"  # A double holds 15 digits.
    number = f"CASE lower({cell}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {times.as_number(written, kind)} END"
    is_number = bool(_NUMBER.fullmatch(value))
    if not is_equality:
        text = table.database.row(f"SELECT {cell} FROM cells WHERE {written} IS NOT NULL AND {number} IS NULL")
        if text and is_number:
            raise _refusal(condition, f"{excerpt(text[0])}, which is not a number; write a time as 2024-01-31")
        if text and _TIME.fullmatch(text[0]) and not _sorts_as_text(value, text[0]):
            raise _refusal(condition, f"times, and {excerpt(value)} is not one; write a time as 2024-01-31")
        if not text and not is_number:
            raise _refusal(condition, f"numbers, and {excerpt(value)} is neither a number nor a time")
    return (number, f"{literal(value)}::{kind}") if is_number else (cell, literal(value))


def _sorts_as_text(value: str, cell: str) -> bool:
    """Whether the value is a month such as 2024-03, and the cell an ISO time. Those compare correctly as text."""
    return bool(re.fullmatch(r"\d{4}-\d\d", value) and re.match(r"\d{4}-", cell))


def _as_times(table: LoadedTable, condition: Condition) -> tuple[str, str]:
    database, rows, value = table.database, "cells", literal(condition.value)
    if not database.row(f"FROM cells WHERE {table.value(condition.column)} IS NOT NULL"):
        return "NULL", "NULL"
    cell, kind = times.read_times(database, table.value(condition.column), rows, table.time_format, table.place)
    start, value_kind = times.read_times(
        database, value, "(SELECT 0 AS rowid)", table.time_format, lambda _: "--where or --from"
    )
    scale = 1
    if kind == times.NUMBERS and value_kind == times.TIMES:
        scale = times.units_in_a_second(database, cell, rows, condition.column, "a condition")
    elif kind != value_kind:
        raise _refusal(condition, f"{kind}, which cannot be compared with {value_kind}")
    start = f"({start})::DECIMAL(21, 9) * {scale}"
    if _DATE.fullmatch(condition.value):  # Every time of that day counts as equal to the date.
        cell = f"if(({cell}) >= {start} AND ({cell}) < {start} + {86_400 * scale}, {start}, {cell})"
    return cell, start


def _refusal(condition: Condition, holds: str) -> W2VError:
    return W2VError(f"cannot test {excerpt(str(condition))}, since {excerpt(condition.column)} holds {holds}")
