"""The SQL that --where stands for. The user's value is only ever a quoted literal in it."""

import re
from collections.abc import Sequence

from w2v_cli.config.options import Condition
from w2v_cli.corpus.tables import times
from w2v_cli.corpus.tables.cells import WHOLE_FLOAT, as_id, as_number_or_time_text
from w2v_cli.corpus.tables.database import Database, literal
from w2v_cli.corpus.tables.table import Column, Table
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import MISSING
from w2v_cli.tabular.numerals import is_number, looks_numeric

_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+|(\d\d? [A-Za-z]+|[A-Za-z]+ \d\d?,?) \d{4}")
_LOOKS_LIKE_TIME = re.compile(rf"({_DATE.pattern})\b.*|\d{{4}}-\d\d-\d\dT.*|.*\b\d\d?:\d\d\b.*")
_DAY = 86_400
_EXACT_DIGITS = 15  # A double holds a number of this many digits exactly.


def matching(
    database: Database, table: Table, conditions: Sequence[Condition], time_format: str | None, ids: Sequence[str]
) -> str:
    """Return SQL that is true for the rows that meet every condition. A missing cell meets only `!=`.

    `ids` are the columns of items, groups or nodes, as the user gave them.
    """
    id_cells = {table.columns[choice].sql for choice in ids}
    tests = [
        _Test(database, table, condition, time_format).sql(table.columns[condition.column].sql in id_cells)
        for condition in conditions
    ]
    return " AND ".join(tests) or "true"


class _Test:
    """One condition on one table. Its value decides whether cells are compared as numbers, as times or as text."""

    def __init__(self, database: Database, table: Table, condition: Condition, time_format: str | None) -> None:
        self._database = database
        self._table = table
        self._condition = condition
        self._column = table.columns[condition.column]
        self._time_format = time_format

    def sql(self, holds_ids: bool) -> str:
        _, comparison, value = self._condition
        has_own_spelling = self._column.type.startswith(("BOOLEAN", "DATE", "TIME"))
        if comparison in ("=", "!=") and value in ("", *MISSING):
            cell, operand = f"coalesce({self._text(self._column)}, '')", "''"
        elif comparison in ("=", "!=") and holds_ids and not has_own_spelling:
            cell, operand = self._as_ids()
        elif is_number(value) and looks_numeric(value):
            cell, operand = self._as_numbers()
        elif _LOOKS_LIKE_TIME.fullmatch(value):
            cell, operand = self._as_times()
        else:
            cell, operand = self._as_texts()
        if comparison == "!=":
            return f"({cell}) IS DISTINCT FROM ({operand})"
        return f"coalesce(({cell}) {comparison} ({operand}), false)"

    def _written(self) -> str:
        return as_number_or_time_text(self._database, self._table, self._column)

    def _as_ids(self) -> tuple[str, str]:
        cell = as_id(self._database, self._table, self._column)
        value = literal(self._condition.value)
        if self._database.row(f"SELECT 1 FROM {self._table.source} WHERE NOT regexp_full_match({cell}, {WHOLE_FLOAT})"):
            return cell, value
        return f"({cell})[:-3]", rf"regexp_replace({value}, '\.0$', '')"  # Every id is like 7.0, which stands for 7.

    def _as_numbers(self) -> tuple[str, str]:
        value = self._condition.value
        kind = times.EXACT if _EXACT_DIGITS < len(value) < 26 and value.isdecimal() else "DOUBLE"
        text = f"{self._column.sql}::INTEGER::VARCHAR" if self._column.type == "BOOLEAN" else self._written()
        number = times.as_number(text, kind)
        if self._condition.comparison not in ("=", "!="):
            misfit = self._database.row(
                f"SELECT {text} FROM {self._table.source} WHERE {number} IS NULL AND {text} > ''"
            )
            if misfit:
                raise self._refusal(
                    f"holds {excerpt(misfit[0])}, which is not a number; if it holds times, write the value as one, "
                    "such as 2024-01-31"
                )
        return number, f"{literal(value)}::{kind}"

    def _as_texts(self) -> tuple[str, str]:
        value = self._condition.value
        cell = self._text(self._column)
        if value.lower() in ("true", "false"):
            return f"lower({cell})", literal(value.lower())
        if self._condition.comparison not in ("=", "!="):
            written = self._written()
            number = times.as_number(written, "DOUBLE")
            has_text = self._database.row(
                f"SELECT 1 FROM {self._table.source} WHERE {written} > '' AND {number} IS NULL"
            )
            if not has_text:
                raise self._refusal(f"holds numbers, and {excerpt(value)} is neither a number nor a time")
        return cell, literal(value)

    def _text(self, column: Column) -> str:
        if column.type in ("FLOAT", "DOUBLE"):  # These need not be exact ids.
            return as_number_or_time_text(self._database, self._table, column)
        return as_id(self._database, self._table, column)

    def _as_times(self) -> tuple[str, str]:
        table = self._table
        name = self._column.name
        operand = self._value_as_time()
        reading = times.typed_reading(self._column, self._time_format)
        if reading is None:
            rows = f"SELECT row_number() OVER () - 1 AS row, {self._written()} AS written FROM {table.source}"
            written = times.WrittenColumn(self._database, rows, name, lambda row: f"{table.name}, row {row + 1}")
            reading = written.reading(self._written(), self._time_format)
        if reading is None:
            return "NULL", operand.value
        start, day = operand.value, _DAY
        if reading.kind == times.NUMBERS and operand.kind == times.TIMES:
            lowest, highest = self._database.row(
                f"SELECT min({reading.value}), max({reading.value}) FROM {table.source}"
            )
            if highest is not None and highest < 10**6:
                raise self._refusal("holds small numbers, not times; compare it with a number, or pass --time-format s")
            scale = 1 if highest is None else times.units_in_a_second(name, lowest, highest, "the condition on times")
            start, day = f"({operand.value})::DECIMAL(21, 9) * {scale}", _DAY * scale
        elif reading.kind != operand.kind:
            raise self._refusal(f"holds {reading.kind}, which cannot be compared with {operand.kind}")
        cell = reading.value
        if _DATE.fullmatch(self._condition.value):  # Every time of that day counts as equal to the date.
            cell = f"if(({cell}) >= ({start}) AND ({cell}) < ({start}) + {day}, {start}, {cell})"
        return cell, start

    def _value_as_time(self) -> times.Reading:
        """Read the value in the form of --time-format if it has that, and otherwise in any unambiguous form."""
        value = literal(self._condition.value)
        time_format = self._time_format
        written = times.WrittenColumn(
            self._database, f"SELECT 0 AS row, {value} AS written", "the value", lambda _: excerpt(str(self._condition))
        )
        try:
            reading = written.reading(value, time_format)
        except W2VError:
            try:
                reading = written.reading(value, None)
            except W2VError:
                raise W2VError(
                    f"{excerpt(self._condition.value)} in {excerpt(str(self._condition))} is not clearly a time; "
                    "write it as 2024-01-31 or 2024-01-31 09:30"
                ) from None
        assert reading
        return reading

    def _refusal(self, problem: str) -> W2VError:
        return W2VError(
            f"{self._table.name}: cannot test {excerpt(str(self._condition))}, "
            f"since the column {excerpt(self._column.name)} {problem}"
        )
