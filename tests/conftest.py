"""The fixtures and rules that apply to every test."""

import signal
from pathlib import Path

import numpy as np
import pytest
import without_gensim
from support import grouped_lines, train, write_lines

# The tests in these folders compile many kernels or train at length. Any other slow test carries the marker itself.
SLOW_FOLDERS = [Path(__file__).parent / name for name in ("kernels", "training", "tuning")]

# A shell starts background jobs with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
without_gensim.install_placeholders()


def pytest_itemcollected(item):
    if any(map(item.path.is_relative_to, SLOW_FOLDERS)):
        item.add_marker("slow")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Run each test in an empty folder, so that it can name its files freely."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The path of a corpus whose lines each draw on one of eight groups of words. See `grouped_lines`."""
    return write_lines(tmp_path_factory.mktemp("data") / "corpus.txt", grouped_lines(np.random.default_rng(0), 4000))


@pytest.fixture(scope="session")
def model(corpus):
    """The path of a model of `corpus`. Tests share the file, so they must not change it."""
    path = corpus.with_name("model.npz")
    train(corpus, output=path)
    return path
