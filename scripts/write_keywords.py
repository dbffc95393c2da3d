"""Print the options of training as a TypedDict, since editors and type checkers read only source code.

A test fails when the file is out of date. This command rewrites it:

    python scripts/write_keywords.py > w2v_cli/api/keywords.py
"""

import json

from w2v_cli.config.options import Option
from w2v_cli.config.settings import OPTIONS

LINE_LENGTH = 120
TYPES = {
    "int": "int",
    "float": "float",
    "bool": "bool",
    "path": "Path",
    "paths": "Path | Sequence[Path]",
    "names": "str | int | Sequence[str | int]",
    "name": "str | int",
    "conditions": "str | Sequence[str]",
}
HEADER = '''"""The options of training as typed keywords, for editors. scripts/write_keywords.py generates this file."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from w2v_cli.api.arguments import Path


class Options(TypedDict, total=False):
    """The keywords that `train` and its relatives take. Each is a flag of `w2v train`, with _ in place of -."""
'''


def declaration(name: str, option: Option) -> str:
    """Return the line that declares one keyword, laid out as the formatter would lay it out."""
    choices = json.dumps(option.choices)[1:-1]
    annotation = f"Literal[{choices}]" if choices else TYPES.get(option.kind, "str")
    if option.default is None:
        annotation += " | None"
    line = f"    {name}: {annotation}"
    if len(line) > LINE_LENGTH:
        line = line.replace(choices, f"\n        {choices}\n    ")
    return line


if __name__ == "__main__":
    print(HEADER)
    for name, option in OPTIONS.items():
        print(declaration(name, option))
