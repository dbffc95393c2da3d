"""The description of one option, and the checking of its value."""

import dataclasses
import math
import numbers
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from w2v_cli.errors import W2VError

LONGEST_NGRAM = 100
_LONGEST_DELIMITER = 10
_CONDITION = re.compile(
    r"""\s*("[^"]+"|'[^']+'|[^<=>!\s][^<=>!]*?)\s*(<=|>=|!=|<>|==|=|<|>)\s*([^<=>\s].*?)\s*""", re.DOTALL
)
_UNITS = {
    "duration": {"s": 1, "m": 60, "h": 3600, "d": 86_400},
    "size": {"m": 2**20, "g": 2**30},
}
_QUANTITY_EXAMPLES = {"duration": "a time such as 2s, 10m or 1h", "size": "a size such as 500M or 4G"}


@dataclass(frozen=True)
class Option:
    """All that is known of one option. Its flag, its config key and its Python keyword derive from this."""

    kind: str  # int, float, duration, size, a key of _CHECKS, or choices between bars, as in "add|mul".
    default: Any = None
    section: str = "Options"  # Its heading in the help. Commands that read files take whole sections.
    low: float = -math.inf
    high: float = math.inf
    fixed: bool = False  # Whether a model fixes it, so that an update cannot change it.
    inherited: bool = True  # Whether an update that does not set it takes the model's value.
    for_tuning: bool = True  # `tune` trains afresh on one machine and keeps no model.
    help: str = ""

    def field(self, help: str) -> Any:
        """Return a dataclass field that carries this option, with its help text."""
        return dataclasses.field(default=self.default, metadata={"option": dataclasses.replace(self, help=help)})

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(self.kind.split("|")) if "|" in self.kind else ()

    @property
    def described(self) -> str:
        """The help text, with the default unless the text gives it already or there is none."""
        if self.default in (None, False, "", (), "-") or "[default" in self.help:
            return self.help
        return f"{self.help}  [default: {'on' if self.default is True else self.default}]"

    @property
    def repeats(self) -> bool:
        """Whether the option may be given several times, so that its value is a tuple."""
        return self.kind in ("paths", "names", "conditions")

    def checked(self, name: str, value: Any) -> Any:
        """Return the value in its canonical form, or refuse it in a message that calls the option `name`."""
        try:
            return self._canonical(value)
        except ValueError as error:
            raise W2VError(f"{name} must be {error}, not {value!r:.60}") from None

    def _canonical(self, value: Any) -> Any:
        """Return the value in its canonical form, or raise a ValueError whose text completes "must be ..."."""
        if self.kind in ("int", "float"):
            return self._number(value)
        if self.choices:
            if value not in self.choices:
                raise ValueError("one of " + ", ".join(self.choices))
            return value
        if self.kind in _UNITS:
            quantity(self.kind, value)
            return value
        if self.repeats:
            values = map(_CHECKS[self.kind.removesuffix("s")], value if isinstance(value, list | tuple) else [value])
            return tuple(dict.fromkeys(values) if self.kind == "names" else values)
        return _CHECKS[self.kind](value)

    def _number(self, value: Any) -> float:
        whole = self.kind == "int"
        if isinstance(value, numbers.Integral if whole else numbers.Real) and not isinstance(value, bool):
            number: Any = int(value) if isinstance(value, numbers.Integral) else float(value)
            if self.low <= number <= self.high and abs(number) < 1e300:
                return int(number) if whole else float(number)
        noun = "a whole number" if whole else "a finite number"
        if self.high < math.inf:
            raise ValueError(f"{noun} from {self.low} to {self.high}")
        if self.low > -math.inf:
            raise ValueError(f"{noun} of at least {self.low}")
        raise ValueError(noun)


def options_of(record: type) -> dict[str, Option]:
    """Return the options that a dataclass declares, by name."""
    return {field.name: field.metadata["option"] for field in dataclasses.fields(record)}


def quantity(kind: str, text: Any) -> float:
    """Return the seconds in a "duration" such as 10m, or the bytes in a "size" such as 4G."""
    units = _UNITS[kind]
    match = re.fullmatch(r"(\d+\.?\d*) ?([a-z])(i?b)?", str(text).lower())
    if not match or match[2] not in units or float(match[1]) == 0:
        raise ValueError(_QUANTITY_EXAMPLES[kind])
    return float(match[1]) * units[match[2]]


def parse_lengths(text: Any) -> tuple[int, int] | None:
    """Return the shortest and longest n-gram lengths of a range such as 3-6, or None for "off"."""
    if text == "off":
        return None
    match = re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", str(text), re.ASCII)
    if match:
        shortest = int(match[1])
        longest = int(match[2] or match[1])
        if 1 <= shortest <= longest <= LONGEST_NGRAM:
            return shortest, longest
    raise ValueError(f"lengths from 1 to {LONGEST_NGRAM}, such as 3-6, or off")


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _codec(value: Any) -> str:
    try:
        "a".encode(value)
    except (LookupError, TypeError, ValueError):
        raise ValueError("the name of a text encoding, such as utf-8, gb18030 or cp1252") from None
    return value


def _length_range(value: Any) -> str:
    lengths = parse_lengths(value)
    return f"{lengths[0]}-{lengths[1]}" if lengths else "off"


def _punctuation_marks(value: Any) -> str:
    if not isinstance(value, str) or any(mark.isalnum() or mark.isspace() or mark == "\0" for mark in value):
        raise ValueError('punctuation marks, such as "\'-"')
    return "".join(sorted(set(value)))


def _column_name(value: Any) -> str:
    if not isinstance(value, str | int) or isinstance(value, bool):
        raise ValueError("a column's name, or its number from 1")
    return str(value)


def _delimiter(value: Any) -> str:
    if value in ("\\t", "tab"):
        return "\t"
    if not isinstance(value, str) or not 0 < len(value) <= _LONGEST_DELIMITER or set(value) & set("\0\n\r\ufeff"):
        raise ValueError(f"up to {_LONGEST_DELIMITER} characters, such as , or :: or the word tab")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("some text")
    return value


class Condition(NamedTuple):
    """A test of a table's rows, as --where gives it."""

    column: str
    comparison: str  # One of = != < <= > >=.
    value: str

    @classmethod
    def parse(cls, text: Any) -> "Condition":
        """Read `column comparison value`. The column or the value may be in quotes."""
        match = _CONDITION.fullmatch(text) if isinstance(text, str) else None
        if not match:
            raise ValueError("a column, one of = != < <= > >=, and a value, such as 'rating >= 4'")
        column, comparison, value = match.groups()
        if _unquoted(value) == value and re.search(r"(?i)\s(and|or|&&?|\|\|?)\s.*[<=>]", value):
            raise ValueError("one comparison; repeat the option for each, or put the value in quotes")
        return cls(_unquoted(column), {"==": "=", "<>": "!="}.get(comparison, comparison), _unquoted(value))

    def __str__(self) -> str:
        return " ".join(self)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _condition(value: Any) -> str:
    Condition.parse(value)
    return value


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in os.fspath(value):
        raise ValueError("a file name")
    return os.fspath(value)


# Each function returns a value's canonical form, or raises a ValueError whose text completes "must be ...".
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "bool": _boolean,
    "codec": _codec,
    "lengths": _length_range,
    "marks": _punctuation_marks,
    "name": _column_name,
    "delimiter": _delimiter,
    "text": _text,
    "time": lambda value: _text(str(value)),
    "condition": _condition,
    "path": _path,
}
