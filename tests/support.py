"""The constants and helpers that several test files share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
from forking import run_forked

import w2v_cli
from w2v_cli.cli.main import cli
from w2v_cli.model.matrix import ArrayMatrix
from w2v_cli.model.model import Model

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
COMMAND = [sys.executable, "-m", "w2v_cli"]
DIM = 10  # Each dimension compiles a kernel of its own, so the tests share one.
SMALL = ["--dim", DIM, "--sample", 0]  # These flags train a tiny corpus on every token.
OBJECTIVES = ["neg", "nce", "sampled-logistic", "sampled-softmax", "full-logistic", "full-softmax"]
TREE = "hierarchical-softmax"


# Running the command.


def w2v(*arguments, status=0, stdin=b"", env=None, prelude=None, raw=False, **options):
    """Run the command, check its exit status and that it printed no traceback, and return the finished process.

    `env` adds to the environment, `prelude` is Python code that runs in the process first, and `raw` leaves standard
    output as bytes. Other options go to `subprocess.run`. A command that needs none of these, nor real standard
    streams, is forked and not started afresh.
    """
    arguments = list(map(str, arguments))
    if isinstance(stdin, str):
        stdin = stdin.encode()
    names_stream = any(word == "-" or word.startswith("/dev/") for word in arguments)
    if stdin or env or prelude or options or names_stream:
        command = [sys.executable, "-c", f"{prelude}\nimport w2v_cli.__main__"] if prelude else COMMAND
        env = os.environ | (env or {})
        done = subprocess.run(command + arguments, input=stdin, capture_output=True, env=env, timeout=300, **options)
    else:
        done = run_forked(arguments)
    done.stderr = done.stderr.decode()
    assert done.returncode == status, done.stderr
    assert prelude or "Traceback" not in done.stderr, done.stderr
    if not raw:
        done.stdout = done.stdout.decode()
    return done


def refusal(*arguments, **options):
    """Run a command that must fail without printing a result, and return its message."""
    done = w2v(*arguments, status=2, **options)
    assert not done.stdout
    return done.stderr


def start(*arguments, **options):
    """Start the command and return its running process, whose standard error is a pipe of text."""
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options)


def rows(done):
    """Return the cells of each tab-separated line that a finished command printed."""
    return [line.split("\t") for line in done.stdout.splitlines()]


def objects(done):
    """Return the JSON objects that a finished command printed, one on each line."""
    return [json.loads(line) for line in done.stdout.splitlines()]


def commands(group=cli, path=()):
    """Yield the full name, such as "eval items", and the click object of every command and group of commands."""
    for name, command in group.commands.items():
        yield " ".join([*path, name]), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


# Making inputs and models.


def write(name, content):
    """Write text or bytes exactly as given, make any missing folders, and return the path."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_lines(name, lines):
    """Write lists of tokens as a text corpus, and return its path."""
    return write(name, "".join(" ".join(map(str, line)) + "\n" for line in lines))


def train(source, **options):
    """Train in this process on one thread, with the settings of SMALL unless `options` override them."""
    return w2v_cli.train(source, **{"dim": DIM, "sample": 0, "threads": 1} | options)


def vector_model(words, matrix):
    """Return a model that holds these vectors alone."""
    return Model.of_vectors(words, ArrayMatrix(matrix))


def grouped_lines(random, count, groups=8, size=12):
    """Return lines that each draw on one group of words. The word g3w5 is word 5 of group 3."""
    return [
        [f"g{group}w{word}" for word in random.integers(size, size=random.integers(2, 12))]
        for group in random.integers(groups, size=count)
    ]


def group_precision(vectors, n=10):
    """Return the share of each word's nearest neighbours that are in its group, for a model of `grouped_lines`."""
    group = {word: word.split("w")[0] for word in vectors}
    return np.mean([group[near] == group[word] for word in vectors for near, _ in vectors.similar(word, n)])
