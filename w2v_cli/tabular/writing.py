"""Writing CSV that is safe to open in a spreadsheet, and that w2v reads back exactly.

A spreadsheet runs a cell that starts with =, +, - or @ as a formula. Such a name is written with an apostrophe before
it. So is a name that already starts with apostrophes and then one of those signs, which makes the escape reversible.
A plain number such as -36 is no formula, and is written as it is.
"""

import re

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.I | re.A)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s|\s$')


def csv_cell(name: str) -> str:
    """Return a name as a cell of a CSV file."""
    if _FORMULA.match(name) and not _NUMBER.fullmatch(name):
        name = "'" + name
    return '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name


def unescaped(cell: str) -> str:
    """Remove the apostrophe that `csv_cell` put before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
