"""What the commands print: messages and progress on standard error, and tables and JSON on standard output."""

import json
import logging
import sys
from collections.abc import Sequence
from typing import Any

from w2v_cli.api.display import ProgressDisplay, say
from w2v_cli.progress import Watcher

NOT_FOUND = 1  # The exit status of a command that was given an unknown word.


class _MessageHandler(logging.Handler):
    """Prints the package's log messages on standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        say(prefix + record.getMessage())


def show_messages(quiet: bool = False) -> None:
    """Send the package's log messages to standard error. With `quiet`, only warnings and errors appear."""
    logger = logging.getLogger("w2v_cli")
    logger.handlers = [_MessageHandler()]
    logger.propagate = False
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


def progress(quiet: bool | None, output: str | None = None) -> Watcher | bool:
    """Show messages, and return the `progress` argument for the Python interface.

    There is no progress if the command is `quiet`, or if its `output` would be printed over the bar.
    """
    show_messages(bool(quiet))
    if quiet or (output == "-" and sys.stdout.isatty()):
        return False
    return ProgressDisplay(with_bar=sys.stderr.isatty())


def print_json(value: Any) -> None:
    """Print a value as one line of JSON."""
    print(json.dumps(value, ensure_ascii=False))


def print_table(rows: Sequence[Sequence[Any]]) -> None:
    """Print rows of strings and integers. The first column is aligned to the left, and the others to the right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows]
    first_width, *widths = (max(map(_display_width, column)) for column in zip(*cells, strict=True))
    for name, *rest in cells:
        padding = " " * (first_width - _display_width(name))
        print(name + padding, *map(str.rjust, rest, widths), sep="  ")


def _display_width(text: str) -> int:
    """Return the columns that a text takes in a terminal, where Chinese and Japanese characters take two."""
    from unicodedata import east_asian_width

    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
