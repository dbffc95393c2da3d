"""What a user can say about a table: how its text is laid out, and which column is meant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from w2v_cli.config.settings import RunSettings
from w2v_cli.errors import W2VError, excerpt, excerpts
from w2v_cli.files.targets import LAYOUT_SUFFIX

_NAMED_DELIMITERS = {"tab": "\t", "space": " "}


@dataclass(frozen=True)
class TableOptions:
    """How to read a file of delimited text. A delimiter or header that is None is worked out from the file."""

    delimiter: str | None = None  # One or more characters. A single space stands for any run of whitespace.
    header: bool | None = None  # Whether a row names the columns.
    encoding: str | None = None  # None means UTF-8, for a file that --encoding does not describe.
    encoding_errors: str = "strict"
    columns: tuple[str, ...] = ()  # If any are given, the table has just these, in this order.
    has_flags: bool = True  # The file of an option, such as --names, has only its suffixes.

    def flag(self, setting: str) -> str:
        """Return the way to give this table's "delimiter", "header" or "no-header", for a message."""
        return f"--{setting}" if self.has_flags else f"FILE@{setting}" + "=..." * (setting == "delimiter")

    def with_suffixes(self, path: str) -> tuple[str, "TableOptions"]:
        """Return a path such as `films.csv@header@columns=id,title` without its suffixes, and the options with them."""
        options = self
        while suffix := LAYOUT_SUFFIX.search(path):
            path = path[: suffix.start()]
            if suffix["delimiter"]:
                options = replace(options, delimiter=_NAMED_DELIMITERS.get(suffix["delimiter"], suffix["delimiter"]))
            elif suffix["columns"]:
                options = replace(options, columns=tuple(suffix["columns"].split(",")))
            else:
                options = replace(options, header=suffix[0] == "@header")
        return path, options

    @classmethod
    def of(cls, run: RunSettings) -> "TableOptions":
        """Return the options for a run's own table."""
        return cls(run.delimiter, run.header, run.encoding, run.encoding_errors)


def refuse_separator(run: RunSettings) -> None:
    if run.separator is not None:
        raise W2VError("--separator splits lines of text, and not a table; pass --delimiter instead")


def column_index(choice: str | int, header: Sequence[str], width: int | None = None) -> int | None:
    """Return the index of the column that `choice` means, or None if it means no column or several.

    A column is found by its exact name, then by its name in any case, and then by its number from 1. So a column that
    is named `2` wins over the second column. `width` is the number of columns, if the header does not give it.
    """
    choice = str(choice)
    matches = _columns_named(choice, header)
    if matches:
        return matches[0] if len(matches) == 1 else None
    is_number = choice.isascii() and choice.isdecimal() and len(choice) < 10
    if is_number and 1 <= int(choice) <= (width or len(header)):
        return int(choice) - 1
    return None


def find_column(table: str, choice: str | int, header: Sequence[str], width: int | None = None) -> int:
    """Return `column_index`, or refuse the choice with a message that names the `table` and lists its columns."""
    index = column_index(choice, header, width)
    if index is not None:
        return index
    name = excerpt(str(choice))
    if _columns_named(str(choice), header):
        raise W2VError(f"{table} has several columns named {name}; give the number of the right one, counting from 1")
    numbers = f"a number from 1 to {width or len(header)}"
    if any(header):
        raise W2VError(f"{table} has no column {name}; its columns are {excerpts(header, 50)}; give one, or {numbers}")
    raise W2VError(f"{table} has no column {name}, and no header row to name its columns; give {numbers}")


def _columns_named(name: str, header: Sequence[str]) -> list[int]:
    """Return the columns with exactly this name, or else those that differ from it only in case or a leading `#`."""
    exact = [index for index, heading in enumerate(header) if heading == name]
    return exact or [index for index, heading in enumerate(header) if heading and _folded(heading) == _folded(name)]


def _folded(name: str) -> str:
    return name.lstrip("#").strip().casefold()
