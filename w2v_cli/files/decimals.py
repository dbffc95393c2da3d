"""Writing float32 values as the shortest decimals that read back exactly.

Formatting values one at a time would take most of the time of writing a vector file. So each value gets a record of
fixed width, which array operations fill from tables of digits. Unused bytes are NUL, and are deleted at the end.
"""

import functools
from collections.abc import Iterator

import numpy as np

_VALUES_AT_ONCE = 1 << 14  # The arrays for this many fit the second-level cache.
_GROUP = 10_000  # Digits are looked up in groups of four.
# Values of a size between these are written by array operations. Nine digits identify any float32, so these values
# need at most _PLACES decimal places, and fit an int64 in units of the last place.
_SMALLEST = 1e-6
_LARGEST = _GROUP
_PLACES = 14
_POWERS_OF_TEN = 10 ** np.arange(_PLACES + 1, dtype=np.int64)
_RECORD = np.dtype([("sign", "u1"), ("whole", "S4"), ("point", "S1"), ("fraction", "S4", 4), ("end", "S1")])
_RECORD_AS_TEXT = np.dtype([("text", "S22"), ("end", "S1")])


def number_rows(matrix: np.ndarray, separator: bytes) -> Iterator[bytes]:
    """Yield each row of a float32 matrix as text, with a `separator` of one byte between its values."""
    dim = matrix.shape[1]
    step = max(1, _VALUES_AT_ONCE // dim)
    for start in range(0, len(matrix), step):
        records = _records(np.asarray(matrix[start : start + step], np.float32).ravel())
        records["end"] = separator
        records["end"][dim - 1 :: dim] = b"\n"
        yield from records.tobytes().translate(None, b"\0").split(b"\n")[:-1]


def _records(values: np.ndarray) -> np.ndarray:
    """Return a record for each value, complete but for its `end`."""
    sizes = np.abs(values)
    usual = (sizes > _SMALLEST) & (sizes < _LARGEST)
    units = np.where(usual, _shortest_in_units(np.where(usual, sizes, 1)), 0)
    whole, rest = np.divmod(units, 10**_PLACES)
    rest *= 10 ** (16 - _PLACES)  # The fraction is now four whole groups.

    whole_parts, groups = _digit_tables()
    records = np.empty(len(values), _RECORD)
    records["sign"] = np.signbit(values) * np.uint8(ord("-"))
    records["whole"] = whole_parts.take(whole)
    records["point"] = b"."
    is_integer = rest == 0
    for position in range(4):
        unit = _GROUP ** (3 - position)
        group = rest // unit
        rest -= group * unit
        records["fraction"][:, position] = groups.take(np.where(rest == 0, group + _GROUP, group))
    records["fraction"][is_integer, 0] = b"0"

    unusual = np.flatnonzero(~usual & (sizes != 0))
    records.view(_RECORD_AS_TEXT)["text"][unusual] = list(map(_unusual_text, values[unusual]))
    return records


def _shortest_in_units(sizes: np.ndarray) -> np.ndarray:
    """Return the shortest decimal that reads back as each positive float32, in units of the last of _PLACES places.

    Each value is rounded to 8, 7 and 6 digits in turn. Fewer need no trial: decimals of six digits are further apart
    than float32 values, so a shorter decimal that reads back is that same one without its trailing zeros.
    """
    exact = sizes.astype(np.float64)
    nine_digits = 8 - np.floor(np.log10(exact)).astype(np.int64)
    places = nine_digits.copy()
    for dropped in (1, 2, 3):
        scale = _POWERS_OF_TEN.take(nine_digits - dropped).astype(np.float64)
        places -= (np.rint(exact * scale) / scale).astype(np.float32) == sizes
    return np.rint(exact * _POWERS_OF_TEN.take(places)).astype(np.int64) * _POWERS_OF_TEN.take(_PLACES - places)


@functools.cache
def _digit_tables() -> tuple[np.ndarray, np.ndarray]:
    """Return the text of each whole part, and that of each group of decimal places.

    The second table is twice as long. Its later half lacks trailing zeros, for the group that ends a number.
    """
    whole_parts = np.arange(_GROUP).astype("S4")
    groups = np.strings.zfill(whole_parts, 4)
    return whole_parts, np.concatenate([groups, np.strings.rstrip(groups, b"0")])


def _unusual_text(value: np.float32) -> str:
    """Return the text of one value that is very small or very large."""
    if _SMALLEST <= abs(value) < 1e13:
        return np.format_float_positional(value, trim="0")
    return np.format_float_scientific(value, trim="-", exp_digits=1)
