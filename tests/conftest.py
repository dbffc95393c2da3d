import signal

import numpy as np
import pytest
from support import DIM, grouped_lines, write_lines

import w2v_cli

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Lines that each draw on one of eight groups of words; g3w5 is word 5 of group 3."""
    return write_lines(tmp_path_factory.mktemp("data") / "corpus.txt", grouped_lines(np.random.default_rng(0), 4000))


@pytest.fixture(scope="session")
def model(corpus):
    path = corpus.with_name("model.npz")
    w2v_cli.train(corpus, dim=DIM, sample=0, threads=1, output=path)
    return path
