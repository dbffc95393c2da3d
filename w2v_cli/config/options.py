"""What an option is, and how its value is checked."""

import dataclasses
import math
import numbers
import os
import re
from dataclasses import dataclass
from typing import Any

from w2v_cli.errors import W2VError

LONGEST_NGRAM = 100
_UNITS = {
    "duration": ({"s": 1, "m": 60, "h": 3600, "d": 86_400}, "a time such as 2s, 10m or 1h"),
    "size": ({"m": 2**20, "g": 2**30}, "a size such as 500M or 4G"),
}


@dataclass(frozen=True)
class Option:
    kind: str  # int, float, bool, choice, codec, duration, size, lengths, name, character, marks, path or paths
    default: Any
    help: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()

    def checked(self, name: str, value: Any) -> Any:
        try:
            return self._plain(value)
        except ValueError as error:
            raise W2VError(f"{name} must be {error}, not {value!r:.60}") from None

    def _plain(self, value: Any) -> Any:
        """The value in its plain form, or a ValueError that completes "must be ..."."""
        if self.kind in ("int", "float"):
            return self._number(value)
        if self.kind in _UNITS:
            quantity(self.kind, value)
        elif self.kind == "bool" and not isinstance(value, bool):
            raise ValueError("true or false")
        elif self.kind == "choice" and value not in self.choices:
            raise ValueError("one of " + ", ".join(self.choices))
        elif self.kind == "codec":
            try:
                "a".encode(value)
            except (LookupError, TypeError, ValueError):
                raise ValueError("the name of a text encoding, such as utf-8, gb18030 or cp1252") from None
        elif self.kind == "lengths":
            return "-".join(map(str, lengths(value) or ["off"]))
        elif self.kind == "marks":
            if not isinstance(value, str) or any(mark.isalnum() or mark.isspace() or mark == "\0" for mark in value):
                raise ValueError('punctuation marks, such as "\'-"')
            return "".join(sorted(set(value)))
        elif self.kind == "name":
            if not isinstance(value, str | int) or isinstance(value, bool):
                raise ValueError("a column's name")
            return str(value)
        elif self.kind == "character":
            value = "\t" if value in ("\\t", "tab") else value
            if not isinstance(value, str) or len(value) != 1 or value in "\0\n\r\ufeff":
                raise ValueError("one character, such as , or ; or the word tab")
        elif self.kind == "path":
            return _path(value)
        elif self.kind == "paths":
            return tuple(map(_path, value if isinstance(value, list | tuple) else [value]))
        return value

    def _number(self, value: Any) -> float:
        whole = self.kind == "int"
        if isinstance(value, numbers.Integral if whole else numbers.Real) and not isinstance(value, bool):
            number: Any = int(value) if isinstance(value, numbers.Integral) else float(value)
            if self.low <= number <= self.high and abs(number) < 1e300:
                return int(number) if whole else float(number)
        noun = "a whole number" if whole else "a finite number"
        if self.high < math.inf:
            raise ValueError(f"{noun} from {self.low} to {self.high}")
        raise ValueError(f"{noun} of at least {self.low}" if self.low > -math.inf else noun)


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in os.fspath(value):
        raise ValueError("a file name")
    return os.fspath(value)


def quantity(kind: str, text: Any) -> float:
    """Seconds in a duration, or bytes in a size."""
    units, example = _UNITS[kind]
    match = re.fullmatch(r"(\d+\.?\d*) ?([a-z])(i?b)?", str(text).lower())
    if not match or match[2] not in units or float(match[1]) == 0:
        raise ValueError(example)
    return float(match[1]) * units[match[2]]


def lengths(text: Any) -> tuple[int, int] | None:
    """The shortest and the longest."""
    if text == "off":
        return None
    match = re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", str(text), re.ASCII)
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= LONGEST_NGRAM:
        raise ValueError(f"lengths from 1 to {LONGEST_NGRAM}, such as 3-6, or off")
    return int(match[1]), int(match[2] or match[1])


def option(default: Any, kind: str, help: str, *limits: float, choices: tuple[str, ...] = ()) -> Any:
    """A dataclass field that is also a flag, a config key and a keyword."""
    low, high = (*limits, *(-math.inf, math.inf)[len(limits) :])
    return dataclasses.field(default=default, metadata={"option": Option(kind, default, help, low, high, choices)})


def options_of(record: type) -> dict[str, Option]:
    return {field.name: field.metadata["option"] for field in dataclasses.fields(record)}
