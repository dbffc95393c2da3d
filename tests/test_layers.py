"""Imports point down, and light commands stay light."""

import ast
import graphlib
import re

import pytest
from support import ROOT, w2v, write

LAYERS = [
    {"__main__", "__init__"},
    {"cli"},
    {"api"},
    {"tuning"},
    {"training"},
    {"evaluation"},
    {"query"},
    {"formats", "corpus"},
    {"tabular"},
    {"model"},
    {"kernels"},
    {"files", "config"},
    {"errors", "parallel", "progress", "__version__"},
]
OWNERS = {"numba": "kernels", "llvmlite": "kernels", "click": "cli", "tqdm": "api", "matplotlib": "api"}


def depth(part):
    return next(number for number, layer in enumerate(LAYERS) if part in layer)


def test_imports_point_down():
    for path in (ROOT / "w2v_cli").rglob("*.py"):
        home = path.relative_to(ROOT / "w2v_cli").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    package, *parts = f"{getattr(node, 'module', alias.name)}.{alias.name}".split(".")
                    assert OWNERS.get(package, home) == home, path
                    assert package != "w2v_cli" or depth(parts[0]) >= depth(home), path


def test_no_modules_import_each_other_in_a_circle():
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / "w2v_cli").rglob("*.py")}
    imports = {}
    for module, path in paths.items():
        nodes = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        names = {
            name for node in nodes for alias in node.names for name in (node.module, f"{node.module}.{alias.name}")
        }
        imports[module] = names & paths.keys()
    graphlib.TopologicalSorter(imports).prepare()  # It raises CycleError, which lists the circle.


def test_only_the_repeatable_scheduler_uses_mpi():
    users = [path for path in (ROOT / "w2v_cli").rglob("*.py") if re.search(r"(import|from) mpi4py", path.read_text())]
    assert {path.parent.name for path in users} == {"repeatable"}


@pytest.mark.parametrize(
    ("banned", "arguments"),
    [
        ("numpy", ["train", "--help"]),
        ("numba", ["similar", "MODEL", "g0w0"]),
        ("numba", ["predict", "MODEL", "g0w0"]),
        ("numba", ["embed", "MODEL", "t.txt"]),
        ("numba", ["convert", "MODEL", "-"]),
        ("numba", ["eval", "analogies", "MODEL"]),
        ("numba", ["eval", "likelihood", "MODEL", "t.txt"]),
    ],
)
def test_heavy_imports_are_avoided(model, banned, arguments):
    write("t.txt", "g0w0 g0w1\n")
    arguments = [model if word == "MODEL" else word for word in arguments]
    assert w2v(*arguments, prelude=f"import sys; sys.modules[{banned!r}] = None").stdout
