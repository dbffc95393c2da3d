"""Print the standard library's docstrings and comments, a paragraph a line: real text that every Python has."""

import ast
import contextlib
import re
import sysconfig
import warnings
from pathlib import Path

DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
SKIPPED = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}


def passages(source: str) -> list[str]:
    docstrings = [ast.get_docstring(node) or "" for node in ast.walk(ast.parse(source)) if isinstance(node, DOCUMENTED)]
    comments = re.findall(r"(?:^[ \t]*#.*\n)+|(?<=  # ).*", source, re.MULTILINE)
    return docstrings + comments


def main() -> None:
    library = Path(sysconfig.get_path("stdlib"))
    for path in sorted(library.rglob("*.py")):
        if not SKIPPED.intersection(path.relative_to(library).parts):
            with contextlib.suppress(SyntaxError, UnicodeError), warnings.catch_warnings(action="ignore"):
                for passage in passages(path.read_text("utf-8")):
                    if words := re.findall("[A-Za-z]+", passage):
                        print(*words)


if __name__ == "__main__":
    main()
