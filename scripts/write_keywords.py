"""Write the options as a TypedDict, since editors read only source. A test says when this needs running.

python scripts/write_keywords.py > w2v_cli/api/keywords.py
"""

import json

from w2v_cli.config.settings import OPTIONS

TYPES = {"int": "int", "float": "float", "bool": "bool", "path": "Path", "paths": "Path | Sequence[Path]"}

print('''"""The options as keywords, for editors. scripts/write_keywords.py writes this file from the table."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from w2v_cli.api.arguments import Path


class Options(TypedDict, total=False):''')
for name, option in OPTIONS.items():
    kind = f"Literal{json.dumps(option.choices)}" if option.choices else TYPES.get(option.kind, "str")
    line = f"    {name}: {kind}{' | None' * (option.default is None)}"
    print(line + "  # fmt: skip  # noqa: E501" * (len(line) > 120))
