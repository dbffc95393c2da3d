"""Numbers as people write them in tables, perhaps with decimal commas."""

import math
import re
from collections.abc import Callable, Sequence

from w2v_cli.errors import W2VError, excerpt

_NUMERAL = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)(e[-+]?\d+)?", re.I | re.A)


def is_number(text: str) -> bool:
    """Whether the text is a number as programs write it. NaN and infinity count."""
    try:
        float(text)
    except ValueError:
        return False
    return text.isascii() and "_" not in text


def looks_numeric(cell: str) -> bool:
    """Whether the cell is digits with any points and commas, as people write numbers."""
    return bool(_NUMERAL.fullmatch(cell))


def column_values(cells: Sequence[str], delimiter: str, place: Callable[[int], str]) -> list[float]:
    """Return a column's numbers, with NaN for a cell that holds none. `place` says where the cell with an index is.

    `1,500` is a decimal between semicolons or beside a cell such as `0,25`, and is 1500 beside `2.5`.
    """
    commas = [cell for cell in cells if "," in cell]
    if commas and delimiter != ";" and all(re.match(r"[-+]?[1-9]\d{0,2},\d{3}(?!\d)", cell) for cell in commas):
        if not any("." in cell or cell.count(",") > 1 for cell in cells):
            raise W2VError(
                f"{place(cells.index(commas[0]))}: the comma in {excerpt(commas[0])} could be decimal or mark "
                "thousands; write the column with no commas"
            )
        cells = [cell.replace(",", "") for cell in cells]
    return [float(text) if is_number(text) else math.nan for text in (cell.replace(",", ".") for cell in cells)]
