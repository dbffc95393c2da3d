"""Numbers as people write them in tables, with decimal commas and grouped thousands."""

import math
import re
from collections.abc import Callable, Sequence

from w2v_cli.errors import W2VError, excerpt

_LOCAL_NUMBER = re.compile(r"[-+]?(\d*[.,]?\d+(e[-+]?\d+)?|\d{1,3}([.,]\d{3})+([.,]\d+)?)", re.I | re.A)
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?")


def is_number(text: str) -> bool:
    """Whether the text is a number as programs write it. NaN and infinity count."""
    try:
        float(text)
    except ValueError:
        return False
    return text.isascii() and "_" not in text


def looks_numeric(cell: str) -> bool:
    """Whether the cell is a finite number, as programs or people write it."""
    if len(cell) < 20 and cell.isascii() and cell.isdigit():  # This is the common case, and quick to test.
        return True
    if is_number(cell):
        return math.isfinite(float(cell))
    return cell[-1:].isdigit() and bool(_LOCAL_NUMBER.fullmatch(_without_spacing(cell)))


def has_fraction(number: str) -> bool:
    """Whether a number is written with a decimal point or an exponent."""
    return "." in number or "e" in number.lower()


def with_decimal_point(cell: str) -> str:
    """Return `7,25` as `7.25`, and any other cell as it is. This suits columns that never group thousands."""
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def column_values(cells: Sequence[str], delimiter: str, place: Callable[[int], str]) -> list[float]:
    """Return the numbers of a column, with NaN for a cell that holds none.

    The column as a whole decides whether its commas are decimal or group thousands. `place` says where the cell with a
    given index is, for the message if nothing decides that.
    """
    texts = [cell if is_number(cell) else _without_spacing(cell) for cell in cells]
    mark = _thousands_mark(texts, delimiter, place)
    values = []
    for text in texts:
        if mark and _is_grouped(text, mark):
            text = text.replace(mark, "")
        text = text.replace(",", ".")
        values.append(float(text) if is_number(text) else math.nan)
    return values


def _thousands_mark(texts: Sequence[str], delimiter: str, place: Callable[[int], str]) -> str | None:
    """Return the mark that groups thousands in a column, if any does."""
    if any(re.search(r"\.\d{3}[.,]", text) for text in texts):
        return "."
    with_commas = [text for text in texts if "," in text]
    if not with_commas or not all(_is_grouped(text, ",") for text in with_commas):
        return None
    # Spreadsheets write semicolons between cells exactly where the comma is the decimal mark.
    if delimiter == ";" and not any(re.search(r",\d{3}[.,]", text) for text in with_commas):
        return None
    if any(text.count(",") > 1 or "." in text for text in texts):
        return ","
    text = with_commas[0]
    raise W2VError(
        f"{place(texts.index(text))}: the comma in {excerpt(text)} could be decimal or mark thousands; "
        f"write {text.replace(',', '.')} or {text.replace(',', '')}"
    )


def _is_grouped(text: str, mark: str) -> bool:
    return bool(re.match(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(?![\d{mark}])", text))


def _without_spacing(cell: str) -> str:
    """Remove the spaces and apostrophes that group thousands, and write a typographic minus as a hyphen."""
    return re.sub(r"(?<=\d)[ '’\xa0\u202f](?=\d{3}\b)", "", cell).replace("−", "-")
