"""Reading a column of text as numbers or as times, which become seconds since 1970.

One spelling must fit every cell. If several orders of day, month and year fit, they must agree.
"""

import logging
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import duckdb

from w2v_cli.corpus.tables.database import Database, cause, literal
from w2v_cli.errors import W2VError, excerpt

log = logging.getLogger(__name__)
EXACT = "DECIMAL(38, 12)"  # It holds any 64-bit integer, and any time to the nanosecond.
NUMBERS, TIMES, CLOCK_TIMES = "numbers", "times", "times of day"
UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_FIX = "give its form with --time-format, such as '%d/%m/%y' or '%d/%m/%Y %H:%M'"
_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M%p", "%I:%M:%S %p", "%I:%M:%S.%f %p", "%I %p"]
# How a date starts, and its formats once punctuation has become spaces. %y comes first, since %Y takes 24 for 24 AD.
_DATES = [
    (r"\d{4}\D", ["%Y %m %d", "%Y %b %d"]),
    (r"\w+\W+\w+\W+\d\d", [f"{day} {year}" for year in ("%y", "%Y") for day in ("%d %b", "%d %B", "%b %d", "%B %d")]),
    (r"\d+\D\d+\D\d\d", ["%d %m %y", "%d %m %Y"]),
    (r"\d+\D\d+\D\d\d", ["%m %d %y", "%m %d %Y"]),
    (r"\d\d\D", ["%y %m %d"]),
]


class Reading(NamedTuple):
    value: str  # SQL that is NULL for a cell that cannot be read in this way.
    kind: str  # NUMBERS, TIMES or CLOCK_TIMES.


def as_number(text: str, kind: str = EXACT) -> str:
    """Return SQL for the number that a text spells. DuckDB's own cast would also take 2024_10 and 0x10."""
    return rf"if(regexp_full_match({text}, '[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?'), TRY_CAST({text} AS {kind}), NULL)"


def read_times(
    database: Database, text: str, rows: str, time_format: str | None, place: Callable[[int], str]
) -> Reading:
    """Return how to read the SQL `text` in the table `rows`. `place` describes a `rowid`."""

    def first(condition: str) -> tuple[int, str]:
        return database.row(f"SELECT rowid, {text} FROM {rows} WHERE {text} IS NOT NULL AND {condition}")

    misfits: list[tuple[int, str]] = []
    for rivals in _spellings(text, time_format):
        try:
            faults = [first(f"({reading.value}) IS NULL") for reading in rivals]
        except duckdb.InvalidInputException as error:
            raise W2VError(f"--time-format is not a strptime format: {cause(error)}") from None
        misfits += filter(None, faults)
        fitting = [reading for reading, fault in zip(rivals, faults, strict=True) if not fault]
        for other in fitting[1:]:
            if doubt := first(f"({fitting[0].value}) <> ({other.value})"):
                raise W2VError(f"{place(doubt[0])}: {excerpt(doubt[1])} may have its day, month or year first; {_FIX}")
        if fitting:
            return fitting[0]
    row, cell = max(misfits)
    if time_format:
        fix = "correct the one or the other. A year of two digits is %y, and a zone must be UTC or an offset (%z)"
        raise W2VError(f"{place(row)}: {excerpt(cell)} does not have the form of --time-format {time_format}; {fix}")
    raise W2VError(f"{place(row)}: cannot read {excerpt(cell)} as a number or a time like those above it; {_FIX}")


def _spellings(text: str, time_format: str | None) -> list[list[Reading]]:
    """Return the readings to try in turn, in groups of those that could be mistaken for each other."""
    # DuckDB's casts are quick, but they stop at microseconds and take zones such as BST in unusual senses.
    nanoseconds = rf"if(length({text}) > 26, ('0.000000' || regexp_extract({text}, '\.\d{{6}}(\d+)', 1))::{EXACT}, 0)"
    with_seconds = rf"regexp_replace({text}, '^(.{{11}}\d\d:\d\d)([^:])', '\1:00\2')"
    zoned = rf"TRY_CAST(regexp_replace({with_seconds}, ' ?(UTC|GMT|Z)$| ([-+])', '\2') AS TIMESTAMPTZ)"
    iso = [
        [Reading(f"if(regexp_full_match({text}, '{form}'), {_seconds(time)} + {nanoseconds}, NULL)", TIMES)]
        for form, time in [(_ISO, f"TRY_CAST({text} AS TIMESTAMP)"), (_ISO + r" ?(Z|UTC|GMT|[-+][\d:]+)?", zoned)]
    ]
    if time_format in UNITS:  # Columns with a type of their own are in ISO form, whatever the format says.
        unit = Decimal(1) / 1000 ** list(UNITS).index(time_format)
        return [[Reading(f"{as_number(text, 'DECIMAL(22, 3)')} * {unit:f}", TIMES)], *iso]
    if time_format:
        time = f"try_strptime({text}, [{', '.join(literal(time_format.replace('%Z', z)) for z in ('UTC', 'GMT'))}])"
        return [[Reading(f"if(year({time}) >= 100, {_seconds(time)}, NULL)", TIMES)], *iso]
    spaced = rf"regexp_replace({text}, '^(\w+)[-/., ]+(\w+)[-/., ]+(\d+)[T, ]*', '\1 \2 \3 ')"
    dates = []
    for start, days in _DATES:
        time = f"try_strptime({spaced}, {[f'{day} {clock}'.strip() for day in days for clock in ('', *_CLOCKS)]})"
        dates.append(Reading(f"if(regexp_matches({text}, '^{start}'), {_seconds(time)}, NULL)", TIMES))
    integers = rf"if(regexp_full_match({text}, '-?\d{{1,18}}'), TRY_CAST({text} AS BIGINT), NULL)"  # These are quicker.
    clock = Reading(_seconds(f"try_strptime({text}, {_CLOCKS})"), CLOCK_TIMES)
    return [[Reading(integers, NUMBERS)], [Reading(as_number(text), NUMBERS)], *iso, dates, [clock]]


def _seconds(time: str) -> str:
    return f"epoch_us({time})::DECIMAL(22, 3) * 0.000001"


def units_in_a_second(database: Database, numbers: str, rows: str, name: str, purpose: str) -> int:
    """Return the unit that puts every number of a column between 1980 and 2100. `purpose` says what asks."""
    lowest, highest = database.row(f"SELECT min({numbers}), max({numbers}) FROM {rows}")
    for power, unit in enumerate(UNITS.values()):
        if lowest >= 315_532_800 * 1000**power and highest < 4_102_444_800 * 1000**power:
            log.info(f"{purpose} takes the numbers in {excerpt(name)} as {unit} since 1970")
            return 1000**power
    raise W2VError(
        f"{purpose} cannot tell what the numbers from {int(lowest)} to {int(highest)} in {excerpt(name)} count; "
        "pass --time-format with s, ms, us or ns, or with a form such as %Y%m%d"
    )
