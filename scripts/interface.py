"""Print the interface of the installed w2v, one fact a line: commands, flags, JSON fields and Python names.

Run it with a release's Python to record what later versions must keep:

    RELEASE/bin/python scripts/interface.py > tests/fixtures/interface-COMMIT.txt
"""

import inspect
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import w2v_cli
from w2v_cli.cli.main import cli

FILES = {
    "corpus": "a b c d e f\nf d b e c a\n" * 50,
    "questions": ": section\na b c d\n",
    "pairs": "a b 1\nc d 2\ne f 4\n",
    "labels": "a x\nb x\nc x\nd y\ne y\nf y\n",
}
QUERIES = [
    "similar m.npz a",
    "similar m.npz --plus a --minus b",
    "analogy m.npz a b c",
    "similarity m.npz a b",
    "predict m.npz a",
    "recommend m.npz a b",
    "embed m.npz corpus",
    "info m.npz",
    "info c.npz",
    "info v.txt",
    "compare m.npz v.txt a",
    "eval analogies m.npz",
    "eval analogies m.npz questions",
    "eval similarity m.npz pairs",
    "eval likelihood m.npz corpus",
    "eval items m.npz corpus --baselines corpus",
    "eval labels m.npz labels",
]
METHODS = {
    "info": [],
    "compare": ["v.txt", ["a"]],
    "eval_analogies": ["questions"],
    "eval_similarity": ["pairs"],
    "eval_likelihood": ["corpus"],
    "eval_items": ["corpus"],
    "eval_labels": ["labels"],
}
SPECIAL = ("__contains__", "__getitem__", "__iter__", "__len__")


def commands(name: str, command: click.Command) -> Iterator[str]:
    yield f"command {name}"
    parameters = command.get_params(click.Context(command, **cli.context_settings))
    for place, argument in enumerate(p for p in parameters if isinstance(p, click.Argument)):
        yield f"command {name} argument {place + 1}"
        if not argument.required:
            yield f"command {name} argument {place + 1} optional"
        if argument.nargs < 0:
            yield f"command {name} argument {place + 1} repeats"
    for option in (p for p in parameters if isinstance(p, click.Option)):
        for flag in (*option.opts, *option.secondary_opts):
            yield (
                f"command {name} {flag}"
                + ("" if option.is_flag else " VALUE")
                + (" required" if option.required else "")
            )
            yield from (f"command {name} {flag} {choice}" for choice in getattr(option.type, "choices", ()))
            if option.multiple:
                yield f"command {name} {flag} repeats"
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", subcommand)


def fields(path: str, value: Any) -> Iterator[str]:
    yield f"json {path} {type(value).__name__}"
    if isinstance(value, dict):
        for key, part in value.items():
            yield from fields(f"{path}.{key}", part)
    elif isinstance(value, list):
        for part in value:
            yield from fields(f"{path}[]", part)


def names(path: str, owner: Any, listed: list[str] | None = None) -> Iterator[str]:
    for name in listed or (name for name in dir(owner) if name in SPECIAL or not name.startswith("_")):
        yield f"python {path}.{name}"
        if inspect.isroutine(value := getattr(owner, name)) and name not in SPECIAL:
            for place, parameter in enumerate(inspect.signature(value).parameters.values(), 1):
                where = place if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else "keyword"
                yield f"python {path}.{name}({where} {parameter.name})"
                if parameter.default is not parameter.empty:
                    yield f"python {path}.{name}({where} {parameter.name}) optional"


def interface() -> Iterator[str]:
    yield from commands("w2v", cli)
    for name, content in FILES.items():
        Path(name).write_text(content)
    seen: list[Any] = []
    trained = w2v_cli.train(
        "corpus",
        dim=10,
        sample=0,
        threads=1,
        output=["m.npz", "v.txt"],
        checkpoint="c.npz",
        report="report",
        eval=["questions", "pairs"],
        progress=seen.append,
    )
    yield from fields("--report", json.loads(Path("report").read_text()))
    yield from fields("Embeddings.report", json.loads(json.dumps(trained.report)))
    for query in QUERIES:
        output = subprocess.check_output([sys.executable, "-m", "w2v_cli", *query.split(), "--json"], text=True)
        for line in output.splitlines():
            yield from fields(f"({query})", json.loads(line))

    for method, arguments in METHODS.items():
        yield from fields(f"Embeddings.{method}()", json.loads(json.dumps(getattr(trained, method)(*arguments))))

    yield from names("w2v_cli", w2v_cli, [*w2v_cli.__all__, "__version__"])
    yield from names("Progress", seen[-1])
    yield from names("UnknownWord", w2v_cli.UnknownWord("a"), ["word"])
    yield from (f"python UnknownWord is {kind.__name__}" for kind in w2v_cli.UnknownWord.__mro__)
    for path, vectors in (("train()", trained), ("load()", w2v_cli.load("m.npz"))):
        yield from names(path, vectors)
        yield from names(f"{path}.model", vectors.model)
        yield from names(f"{path}.model.vocabulary", vectors.model.vocabulary)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(*sorted(set(interface())), sep="\n")
