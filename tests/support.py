"""What several test files share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from forking import run_forked

from w2v_cli.model.matrix import ArrayMatrix
from w2v_cli.model.model import Model

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
COMMAND = [sys.executable, "-m", "w2v_cli"]
DIM = 10  # each dimension compiles a kernel of its own, so tests share one
SMALL = ["--dim", DIM, "--sample", 0]
OBJECTIVES = ["neg", "nce", "sampled-logistic", "sampled-softmax", "full-logistic", "full-softmax"]
TREE = "hierarchical-softmax"


def w2v(*arguments, status=0, stdin=b"", env=None, prelude=None, raw=False, **options):
    """Run the real command. `prelude` is Python that runs in the process first."""
    command = [sys.executable, "-c", f"{prelude}\nimport w2v_cli.__main__"] if prelude else COMMAND
    arguments, stdin = list(map(str, arguments)), stdin.encode() if isinstance(stdin, str) else stdin
    if stdin or env or prelude or options or any(word == "-" or word.startswith("/dev/") for word in arguments):
        env = os.environ | (env or {})
        done = subprocess.run(command + arguments, input=stdin, capture_output=True, env=env, timeout=300, **options)
    else:
        done = run_forked(arguments)
    done.stderr = done.stderr.decode()
    assert done.returncode == status, done.stderr
    assert prelude or "Traceback" not in done.stderr, done.stderr
    done.stdout = done.stdout if raw else done.stdout.decode()
    return done


def refusal(*arguments, **options):
    """The message of a command that must fail."""
    done = w2v(*arguments, status=2, **options)
    assert not done.stdout
    return done.stderr


def start(*arguments, **options):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options)


def rows(done):
    return [line.split("\t") for line in done.stdout.splitlines()]


def objects(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_lines(name, lines):
    return write(name, "".join(" ".join(map(str, line)) + "\n" for line in lines))


def vector_model(words, matrix):
    return Model.of_vectors(words, ArrayMatrix(matrix))


def grouped_lines(random, count, groups=8, size=12):
    return [
        [f"g{group}w{word}" for word in random.integers(size, size=random.integers(2, 12))]
        for group in random.integers(groups, size=count)
    ]


def group_precision(vectors, n=10):
    """The share of each word's nearest neighbours that are in its group."""
    group = {word: word.split("w")[0] for word in vectors}
    return np.mean([group[near] == group[word] for word in vectors for near, _ in vectors.similar(word, n)])
