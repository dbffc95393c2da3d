"""Numbers as people write them in tables, with decimal commas and grouped thousands."""

import collections
import math
import re
from collections.abc import Iterable, Sequence

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.tabular.cells import is_number

_LOCAL_NUMBER = re.compile(r"[-+]?(\d*[.,]?\d+(e[-+]?\d+)?|\d{1,3}([.,]\d{3})+([.,]\d+)?)", re.I | re.A)


def _bare(cell: str) -> str:
    """Without the marks that can only group thousands."""
    return re.sub(r"(?<=\d)[ '’\xa0\u202f](?=\d{3}\b)", "", cell).replace("−", "-")


def looks_numeric(cell: str) -> bool:
    if len(cell) < 20 and cell.isascii() and cell.isdigit():  # the common case, for speed
        return True
    if is_number(cell):
        return math.isfinite(float(cell))
    return cell[-1:].isdigit() and bool(_LOCAL_NUMBER.fullmatch(_bare(cell)))


def _grouped(mark: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(?![\d{mark}])"


def numbers_by_column(rows: Iterable[Sequence[str]]) -> collections.Counter[int]:
    return collections.Counter(at for cells in rows for at, cell in enumerate(cells[:50]) if looks_numeric(cell))


def column_values(name: str, separator: str, cells: Sequence[tuple[int, str]]) -> list[float]:
    """The column as a whole says whether its commas are decimal or group thousands."""
    odd = [(number, _bare(cell)) for number, cell in cells if not is_number(cell)]
    if not odd:
        return [float(cell) for _, cell in cells]
    commas = [(number, cell) for number, cell in odd if "," in cell]
    if any(re.search(r"\.\d{3}[.,]", cell) for _, cell in odd):
        group = "."
    elif (
        separator == ";"
        and not any(re.search(r",\d{3}[.,]", cell) for _, cell in commas)
        or not all(re.search(_grouped(","), cell) for _, cell in commas)
        or not commas
    ):
        group = ""
    elif any(cell.count(",") > 1 or "." in cell for _, cell in cells):
        group = ","
    else:
        number, cell = commas[0]
        raise W2VError(
            f"{name}, line {number}: the comma in {excerpt(cell)} could be decimal or mark thousands; "
            f"write {cell.replace(',', '.')} or {cell.replace(',', '')}"
        )
    values = []
    for number, cell in cells:
        text = _bare(cell)
        if group and re.search(_grouped(group), text):
            text = text.replace(group, "")
        if not is_number(text := text.replace(",", ".")) or not math.isfinite(float(text)):
            raise W2VError(f"{name}, line {number}: {excerpt(cell)} is not a number; correct that line")
        values.append(float(text))
    return values
