"""Print the options as TypedDicts, since editors and type checkers read only source code.

A test fails when the file is out of date. This command rewrites it:

    python scripts/write_keywords.py > w2v_cli/api/keywords.py
"""

import json

from w2v_cli.config.options import Option
from w2v_cli.config.settings import OPTIONS, READING, RULE_OPTIONS

LINE_LENGTH = 120
TYPES = {
    "int": "int",
    "float": "float",
    "bool": "bool",
    "path": "Path",
    "paths": "Path | Sequence[Path]",
    "names": "str | int | Sequence[str | int]",
    "time": "object",
    "name": "str | int",
    "conditions": "str | Sequence[str]",
}
HEADER = '''"""The options as typed keywords, for editors. scripts/write_keywords.py generates this file."""

import os
from collections.abc import Container, Sequence
from typing import Literal, TypedDict

Path = str | os.PathLike[str]'''
CLASSES = {
    "RuleOptions(TypedDict": RULE_OPTIONS,
    "ReadingOptions(TypedDict": {name: OPTIONS[name] for name in READING},
    "Options(ReadingOptions": {name: option for name, option in OPTIONS.items() if name not in READING},
}


def declaration(name: str, option: Option) -> str:
    """Return the line that declares one keyword, laid out as the formatter would lay it out."""
    choices = json.dumps(option.choices)[1:-1]
    annotation = f"Literal[{choices}]" if choices else TYPES.get(option.kind, "str")
    if name == "update":  # It may also be Embeddings or gensim's KeyedVectors.
        annotation += " | Container[str]"
    if option.default is None:
        annotation += " | None"
    line = f"    {name}: {annotation}"
    if len(line) > LINE_LENGTH:
        line = line.replace(choices, f"\n        {choices}\n    ")
    return line


if __name__ == "__main__":
    print(HEADER)
    for heading, options in CLASSES.items():
        print(f"\n\nclass {heading}, total=False):")
        for name, option in options.items():
            print(declaration(name, option))
