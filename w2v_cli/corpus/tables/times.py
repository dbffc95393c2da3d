"""Reading a column of numbers or of times, to sort by it or to compare with it. Times become seconds since 1970.

A column of text is tried against each known spelling. One spelling must fit every cell, and if several fit, they must
agree.
"""

import contextlib
import datetime
import itertools
import logging
import re
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import duckdb

from w2v_cli.corpus.tables.cells import is_integer
from w2v_cli.corpus.tables.database import Database, cause, literal
from w2v_cli.corpus.tables.table import Column
from w2v_cli.errors import W2VError, excerpt

log = logging.getLogger(__name__)
EXACT = "DECIMAL(38, 12)"  # This type holds any 64-bit integer, and any time to the nanosecond.
NUMBERS = "numbers"
TIMES = "times"
CLOCK_TIMES = "times of day"
UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_FIX = "give its form with --time-format, such as '%d/%m/%Y %H:%M'"

# These are the hours from UTC of the zones whose abbreviations have one meaning. BST, CST and IST have several.
_ZONES = {
    0: "Z UTC UT GMT WET",
    1: "CET WEST WAT",
    2: "CEST EET SAST",
    3: "EEST MSK EAT",
    8: "HKT SGT AWST",
    9: "JST KST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
    -4: "EDT",
    -5: "EST",
    -6: "MDT",
    -7: "MST PDT",
    -8: "PST AKDT",
    -9: "AKST",
    -10: "HST",
}
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M:%S.%f %p", "%I %p")
_ZONE = r"(?:UTC|GMT)? ?[-+]\d\d?(?::?\d\d)?|[A-Z]{3,5}|Z|UT|[A-Z]+/[\w/-]+"
_ZONED = rf"^(.*\d:\d\d(?::\d\d(?:\.\d+)?)?(?: [AP]M)?) ?({_ZONE})$"
_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?)?"
# These rewrite a time, in turn, as a date of three fields between spaces, then a clock, and then any zone.
_REWRITES = (
    (r"^\[|\]$|,| \(.*\)$", ""),  # These are Apache's brackets, commas, and JavaScript's name of the zone.
    (r"\s+", " "),
    (r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]* ", ""),
    (r"^([A-Z]{3}) (\d\d?) (\d+:.*) (\d{4})$", r"\1 \2 \4 \3"),  # Twitter and ctime put the year last.
    (r"^([0-9A-Z]+)[-/. 年]+([0-9A-Z]+)[-/. 月]+(\d+)[T: 日]*", r"\1 \2 \3 "),
    (r"(\d) ?([AP])\.?M\b\.?", r"\1 \2M"),
    (r" $", ""),
)


class Reading(NamedTuple):
    """A way to read cells."""

    value: str  # This is SQL for the value, which is NULL if a cell cannot be read in this way.
    kind: str  # This is NUMBERS, TIMES or CLOCK_TIMES.


def as_number(text: str, kind: str = EXACT) -> str:
    """Return SQL for the number that a text spells. DuckDB's own cast would also take 2024_10 and 0x10."""
    return rf"if(regexp_full_match({text}, '[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?'), TRY_CAST({text} AS {kind}), NULL)"


def typed_reading(column: Column, time_format: str | None) -> Reading | None:
    """Return the reading of a column whose type says what it holds, or None if its text must be examined."""
    if column.type.startswith(("TIME", "DATE", "INTERVAL")):
        kind = TIMES if column.type.startswith(("TIMESTAMP", "DATE", "INTERVAL")) else CLOCK_TIMES
        return Reading(_seconds(column.sql, "ns" if column.type.endswith("_NS") else "us"), kind)
    if column.type.startswith("DURATION"):
        return Reading(_in_seconds(column.sql, column.type.split()[1]), TIMES)
    if is_integer(column) and not time_format:
        return Reading(column.sql, NUMBERS)
    return None


def _seconds(time: str, unit: str = "us") -> str:
    return _in_seconds(f"epoch_{unit}({time})", unit)


def _in_seconds(number: str, unit: str) -> str:
    return f"({number})::DECIMAL(22, 3) * {Decimal(1) / 1000 ** list(UNITS).index(unit):f}"


class WrittenColumn:
    """A column of text that should hold numbers or times.

    `rows` is a query with the columns `row`, counted from 0, and `written`. `place` says where a row is, for messages.
    """

    _macro_numbers = itertools.count()

    def __init__(self, database: Database, rows: str, name: str, place: Callable[[int], str]) -> None:
        self._database = database
        self._rows = f"(FROM ({rows}) WHERE written IS NOT NULL)"
        self._name = excerpt(name)
        self._place = place
        self._misfits: list[tuple[int, str]] = []

    def reading(self, cell: str, time_format: str | None) -> Reading | None:
        """Return how to read the SQL expression `cell`, or None for an empty column. Refuse one that nothing fits."""
        if not self._first("true"):
            return None
        value, kind = self._given_reading(time_format) if time_format else self._detected_reading()
        macro = f"reading_{next(self._macro_numbers)}"
        self._database.run(f"CREATE MACRO {macro}(written) AS {value}")
        return Reading(f"{macro}({cell})", kind)

    def _first(self, condition: str) -> tuple[int, str] | None:
        """Return the number and the text of the first row that meets a condition."""
        found = self._database.row(f"SELECT row, written FROM {self._rows} WHERE {condition}")
        return (found[0], found[1]) if found else None

    def _fits(self, value: str) -> bool:
        misfit = self._first(f"({value}) IS NULL")
        if misfit:
            self._misfits.append(misfit)
        return not misfit

    def _given_reading(self, time_format: str) -> Reading:
        if time_format in UNITS:
            value = _in_seconds(as_number("written"), time_format)
        else:
            time = f"try_strptime(written, {literal(time_format)})"
            value = f"if(year({time}) >= 100, {_seconds(time)}, NULL)"  # %Y would take 24 for the year 24.
        abbreviations = "|".join(_ZONES.values()).replace(" ", "|")
        known_zone = rf"regexp_matches(upper(written), '(\b|\d)({abbreviations})\b|[A-Z]/[A-Z]')"
        if "%Z" in time_format and (unknown := self._first(f"NOT {known_zone}")):
            row, text = unknown
            raise W2VError(
                f"{self._place(row)}: the zone of {excerpt(text)} has several meanings or none; "
                "write zones as offsets, such as +01:00, and read them with %z"
            )
        try:
            if self._fits(value):
                return Reading(value, TIMES)
        except duckdb.InvalidInputException as error:
            if "format specifier" not in str(error):
                raise
            raise W2VError(f"--time-format is not a strptime format: {cause(error)}") from None
        row, text = self._misfits[0]
        raise W2VError(
            f"{self._place(row)}: {excerpt(text)} in {self._name} does not have the form of --time-format "
            f"{excerpt(time_format)}; correct the one or the other. A year of two digits is %y"
        )

    def _detected_reading(self) -> Reading:
        if self._fits(as_number("written")):
            return Reading(as_number("written"), NUMBERS)
        # DuckDB's own cast is quick, but it stops at microseconds and takes zones' abbreviations in unusual senses.
        further_digits = r"('0.000000' || regexp_extract(written, '\.\d{6}(\d+)', 1))::DECIMAL(9, 9)"
        seconds = f"{_seconds('TRY_CAST(written AS TIMESTAMPTZ)')} + if(length(written) > 26, {further_digits}, 0)"
        iso = f"if(regexp_full_match(written, '{_ISO}'), {seconds}, NULL)"
        if self._fits(iso):
            return Reading(iso, TIMES)
        tidy = "upper(written)"
        for pattern, replacement in _REWRITES:
            tidy = f"regexp_replace({tidy}, '{pattern}', '{replacement}', 'g')"
        local = rf"regexp_replace(regexp_replace({tidy}, '{_ZONED}', '\1'), '(\.\d{{6}})\d+', '\1')"
        zone = f"regexp_extract({tidy}, '{_ZONED}', 2)"
        time, kind = self._local_time(local)
        return Reading(self._less_zone(time, zone), kind)

    def _local_time(self, local: str) -> Reading:
        """Return SQL for the time as a TIMESTAMP, in whichever order of day, month and year fits."""
        spellings = {
            "year first": _spelt(local, r"\d{4} ", "%Y %m %d", "%Y %b %d"),
            "named months": _spelt(local, r"\w+ \w+ (\d\d){1,2}\b", *_both_years("%d %b", "%d %B", "%b %d", "%B %d")),
            "day first": _spelt(local, r"\w+ \w+ (\d\d){1,2}\b", *_both_years("%d %m")),
            "month first": _spelt(local, r"\w+ \w+ (\d\d){1,2}\b", *_both_years("%m %d")),
            "short year first": _spelt(local, r"\d\d \w+ \d\d?\b", "%y %m %d"),
        }
        fitting = {name: time for name, time in spellings.items() if self._fits(time)}
        if not fitting:
            clock = f"try_strptime({local}, {list(_CLOCKS)})"
            if self._fits(clock):
                return Reading(f"{clock} + INTERVAL 70 YEAR", CLOCK_TIMES)
            row, text = max(self._misfits)
            raise W2VError(
                f"{self._place(row)}: cannot read {excerpt(text)} as a number or a time, or not in the form of the "
                f"rows above; {self._name} must hold only one of them. If it is a time, {_FIX}"
            )
        if "short year first" in fitting and len(fitting) > 1:
            fitting = self._with_likely_years(fitting)
        (name, time), *others = fitting.items()
        for other_name, other in others:
            if differing := self._first(f"({time}) <> ({other})"):
                row, text = differing
                first, second = (each.removesuffix(" first").removeprefix("short ") for each in (name, other_name))
                raise W2VError(
                    f"{self._place(row)}: {excerpt(text)} in {self._name} may have its {first} or its {second} first; "
                    f"{_FIX}"
                )
        return Reading(time, TIMES)

    def _with_likely_years(self, fitting: dict[str, str]) -> dict[str, str]:
        """Drop the spellings that would scatter the rows over many years but hardly any days of the month."""
        likely = {}
        for name, time in fitting.items():
            years, days = self._database.row(
                f"SELECT count(DISTINCT year(t)), count(DISTINCT day(t)) FROM (SELECT {time} AS t FROM {self._rows})"
            )
            if years < 3 * days:
                likely[name] = time
        if len(likely) == 1:
            order = next(iter(likely)).removeprefix("short ")
            log.info(f"reading the dates in {self._name} with the {order}; --time-format overrides that")
        return likely or fitting

    def _less_zone(self, time: str, zone: str) -> str:
        """Return SQL for the seconds of a local time, corrected for the zone that follows it."""
        zones = self._database.strings(f"SELECT DISTINCT {zone} FROM {self._rows} LIMIT 1000")
        regions = self._database.strings("SELECT upper(name) FROM pg_timezone_names()") if "/" in "".join(zones) else []
        corrected = {name: _corrected(time, name, regions) for name in zones}
        if len(zones) == 1:  # A single zone, whatever it means, changes no order and no gap.
            return corrected[zones[0]] or _seconds(time)
        for name, seconds in corrected.items():
            if seconds is None:
                row, text = self._first(f"{zone} = {literal(name)}") or (0, name)
                raise W2VError(
                    f"{self._place(row)}: the zone {name} of {excerpt(text)} has several meanings or none, and "
                    f"{self._name} has other zones too; write zones as offsets, such as +01:00"
                )
        cases = " ".join(f"WHEN {literal(name)} THEN {seconds}" for name, seconds in corrected.items())
        return f"CASE {zone} {cases} END"


def _both_years(*days_and_months: str) -> list[str]:
    """Return the formats with a year of two digits, and then of four, since %Y would take 21 for the year 21."""
    return [f"{start} {year}" for year in ("%y", "%Y") for start in days_and_months]


def _spelt(local: str, start: str, *dates: str) -> str:
    formats = [f"{date} {clock}".strip() for date in dates for clock in ("", *_CLOCKS)]
    return f"if(regexp_matches({local}, '^{start}'), try_strptime({local}, {formats}), NULL)"


def _corrected(time: str, zone: str, regions: list[str]) -> str | None:
    """Return SQL for the seconds of a time in this zone, or None if the zone is unknown."""
    if "/" in zone and zone in regions:  # This is a name such as Europe/London.
        return _seconds(f"timezone({literal(zone)}, {time})")
    offset = re.search(r"([-+])(\d\d?):?(\d\d)?$", zone)
    if offset:
        minutes = int(offset[1] + "1") * (60 * int(offset[2]) + int(offset[3] or 0))
        return f"{_seconds(time)} - ({60 * minutes})"
    hours = next((hours for hours, names in _ZONES.items() if not zone or zone in names.split()), None)
    return None if hours is None else f"{_seconds(time)} - ({3600 * hours})"


def units_in_a_second(name: str, lowest: Decimal, highest: Decimal, purpose: str) -> int:
    """Work out the unit of a column of numbers that stand for times, given its range.

    It is the unit that puts the highest number between the years 1973 and 5138, or seconds for smaller numbers.
    `purpose` is the flag that needs to know.
    """
    texts = [str(int(number)) for number in (lowest, highest)]
    for form in ("%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S"):
        with contextlib.suppress(ValueError):
            dates = [datetime.datetime.strptime(text, form) for text in texts]
            if all(1900 <= date.year < 2100 for date in dates) and [date.strftime(form) for date in dates] == texts:
                raise W2VError(
                    f"{purpose} cannot tell whether {texts[0]} in {excerpt(name)} is a date or a count of seconds; "
                    f"pass --time-format {form} or --time-format s"
                )
    power = sum(highest >= 10**digits for digits in (11, 14, 17))
    if highest < 10**8:
        log.warning(
            f"{purpose} takes the numbers in {excerpt(name)} as seconds; if not, pass --time-format ms, us or ns"
        )
    else:
        log.info(f"{purpose} takes the numbers in {excerpt(name)} as {list(UNITS.values())[power]} since 1970")
    return 1000**power
