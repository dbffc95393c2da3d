"""The --order column as exact numbers, which are seconds if it holds times."""

import contextlib
import datetime
import logging
from collections.abc import Callable
from decimal import Decimal

from w2v_cli.config.options import quantity
from w2v_cli.corpus.tables.cells import as_text, refusal
from w2v_cli.corpus.tables.database import Database
from w2v_cli.corpus.tables.table import Column, Table
from w2v_cli.errors import W2VError, excerpt

log = logging.getLogger(__name__)
NUMBER = "DECIMAL(38, 12)"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_ISO = "write times as 2024-01-31 09:30:00"
_EPOCH_UNITS = ("seconds", "milliseconds", "microseconds", "nanoseconds")


def _seconds(time: str, unit: str = "us") -> str:
    return f"epoch_{unit}({time})::DECIMAL(19, 0) * {'0.000001' if unit == 'us' else '0.000000001'}"


def _spelt(*dates: str) -> str:
    formats = [date + clock for date in dates for clock in _CLOCKS]
    text = r"regexp_replace(replace(written, ',', ''), '^(\w+)[-/. ]+(\w+)[-/. ]+(\d{4})', '\1 \2 \3')"
    seconds = _seconds(f"try_strptime({text}, {formats})")
    return rf"CASE WHEN regexp_matches(written, '^\w+\W+\w+\W+\d{{4}}') THEN {seconds} END"


# Ways to read text, each giving NULL for what it cannot read. One must fit the whole column.
_READINGS = {
    "numbers": f"TRY_CAST(written AS {NUMBER})",
    "ISO": rf"""CASE WHEN regexp_matches(written, '^\d{{4}}[-/]') THEN {_seconds("TRY_CAST(written AS TIMESTAMPTZ)")}
        + if(length(written) > 26,
            ('0.000000' || regexp_extract(written, '\.\d{{6}}(\d+)', 1))::DECIMAL(9, 9), 0) END""",
    "day first": _spelt("%d %m %Y"),
    "month first": _spelt("%m %d %Y"),
    "named months": _spelt("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
    "clock": rf"CASE WHEN regexp_full_match(written, '\d\d?:[\d:.]+') THEN {_seconds('TRY_CAST(written AS TIME)')} END",
}


def order_cells(table: Table, column: Column) -> tuple[str, str, str | None]:
    """SQL for a cell's value and for its text, of which one is NULL; and whether values are numbers or times."""
    cell, kind = column.sql, column.type
    if kind.startswith(("TIME", "DATE", "INTERVAL")):
        return _seconds(cell, "ns" if kind.endswith("_NS") else "us"), "NULL", "times"
    if kind.endswith(("INT", "INTEGER")) or (kind.startswith("DECIMAL") and kind.endswith(")")):
        return cell, "NULL", "numbers"
    if kind in ("FLOAT", "DOUBLE"):  # by their shortest digits, as a text file would have them
        large = refusal(column, "a number too large to sort by; scale it down")
        return (
            f"CASE WHEN isnan({cell}) THEN NULL WHEN abs({cell}) > 1e25 THEN {large} ELSE {cell}::VARCHAR END",
            "NULL",
            "numbers",
        )
    return "NULL", f"nullif(trim({as_text(table, column)}), '')", None


def read_written(database: Database, rows: str, name: str, place: Callable[[int], str]) -> tuple[str, str | None]:
    """SQL for the value of the column `written` of `rows`, and whether that gives numbers or times."""
    rows = f"FROM {rows} AND written IS NOT NULL"
    if not database.row(f"SELECT 1 {rows}"):
        return "NULL", None
    misfits = {}
    for reading, value in _READINGS.items():
        if misfit := database.row(f"SELECT rowid, written {rows} AND ({value}) IS NULL"):
            misfits[reading] = misfit
            continue
        other = _READINGS["month first"]
        if reading == "day first" and not database.row(f"SELECT 1 {rows} AND ({other}) IS NULL"):
            for row, text in filter(None, [database.row(f"SELECT rowid, written {rows} AND ({value}) <> ({other})")]):
                raise W2VError(
                    f"{place(row)}: {excerpt(text)} in {excerpt(name)} may have its day or its month first; {_ISO}"
                )
        return value, "numbers" if reading == "numbers" else "times"
    row, text = max(misfits.values())
    raise W2VError(
        f"{place(row)}: cannot sort by {excerpt(text)}, since {excerpt(name)} must hold only numbers, or only times "
        f"in one unambiguous form; {_ISO}, and numbers as 1234.5"
    )


def gap_in_numbers(gap: str, name: str, lowest: Decimal, highest: Decimal) -> Decimal:
    """The gap in the unit that puts the highest number between 1973 and 5138, or in seconds for smaller ones."""
    for form in ("%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S"):
        with contextlib.suppress(ValueError):
            texts = [str(int(number)) for number in (lowest, highest)]
            dates = [datetime.datetime.strptime(text, form) for text in texts]
            if all(1900 <= date.year < 2100 for date in dates) and [date.strftime(form) for date in dates] == texts:
                raise W2VError(
                    f"--gap cannot tell whether {texts[0]} in {excerpt(name)} is a date or a count of seconds; {_ISO}"
                )
    power = sum(highest >= 10**digits for digits in (11, 14, 17))
    if highest < 10**8:
        log.warning(f"--gap takes the numbers in {excerpt(name)} as seconds; if they are another unit, scale --gap")
    else:
        log.info(f"--gap takes the numbers in {excerpt(name)} as {_EPOCH_UNITS[power]} since 1970")
    return gap_in_seconds(gap) * 1000**power


def gap_in_seconds(gap: str) -> Decimal:
    return Decimal(f"{quantity('duration', gap):.9f}")
