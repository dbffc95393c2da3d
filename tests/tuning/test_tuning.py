"""`w2v tune`. The searches here are cut short by counting trials, never by the clock."""

import logging
import signal
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support import DIM, grouped_lines, refusal, start, w2v, write_lines

import w2v_cli
from w2v_cli.evaluation.kinds import Benchmark
from w2v_cli.tuning import search, trials

FIXED = {"dim": DIM, "threads": 1, "epochs": 3, "negative": 5, "objective": "neg", "architecture": "skipgram"}


@pytest.fixture
def held():
    return write_lines("held.txt", grouped_lines(np.random.default_rng(1), 400))


@pytest.fixture
def six_trials(monkeypatch):
    monkeypatch.setattr(search.Search, "_left", property(lambda self: 1000 * (self.count < 6)))


def test_it_beats_a_poor_start_and_its_config_gives_that_model(corpus, held, six_trials, monkeypatch):
    readings, read = [], trials.read_corpus
    monkeypatch.setattr(trials, "read_corpus", lambda *arguments: readings.append(1) or read(*arguments))
    Path("poor.toml").write_text("lr = 1e-6\nmin-count = 3\n")
    result = w2v_cli.tune(corpus, eval=held, config="poor.toml", n=10, output="best.toml", window=4, **FIXED)
    assert result["improved"] and result["best"]["held_out"] > result["start"]["held_out"] + 0.3
    assert result["trials"] == 6 and len(readings) == 1
    written = tomllib.loads(Path("best.toml").read_text())
    assert (written["min-count"], written["epochs"], written["window"]) == (3, 3, 4) and written["lr"] > 1e-3
    second = Benchmark("held", "items", list(map(str.split, held.read_text().splitlines()))).halves()[1].data
    again = w2v_cli.train(corpus, config="best.toml", threads=1).eval_items(second, 10, hide="last")
    assert again["hit_rate"] == pytest.approx(result["best"]["held_out"], abs=0.01)


def test_it_says_when_nothing_is_better(corpus, held, six_trials, caplog):
    logging.getLogger("w2v_cli").propagate = True
    result = w2v_cli.tune(corpus, eval=held, n=96, output="best.toml", **FIXED)  # every trial finds every item
    assert not result["improved"] and "nothing better" in caplog.text and "lr" not in result["options"]


def test_it_survives_trials_that_diverge(corpus, held, six_trials):
    Path("wild.toml").write_text("lr = 1e6\nsample = 0\n")
    result = w2v_cli.tune(corpus, eval=held, config="wild.toml", n=10, **FIXED)
    assert result["failed_trials"] >= 1 and result["improved"] and result["best"]["held_out"] > 0.5
    assert result["start"] is None
    with pytest.raises(w2v_cli.W2VError, match="none of the 6 trials"):
        w2v_cli.tune(corpus, eval=held, lr=1e6, sample=0, output="best.toml", **FIXED)
    assert not Path("best.toml").exists()


def test_a_choice_that_the_other_half_refutes_is_not_written(corpus, held, six_trials, monkeypatch):
    scores, seen = iter([0.1, 0.5, 0.2, 0.4]), []  # each half at the start, and then in the first trial
    monkeypatch.setattr(search, "_score", lambda *_: next(scores, 0.0))
    result = w2v_cli.tune(corpus, eval=held, progress=seen.append, **FIXED)
    assert not result["improved"] and result["best"]["held_out"] == 0.4 and "lr" not in result["options"]
    assert [progress.stage for progress in seen].count("tuning") == 5


def test_labels_tune_the_walks_too(corpus, six_trials):
    edges = [line.split()[:2] for line in corpus.read_text().splitlines()]
    labels = write_lines("labels", {node: node[:2] for edge in edges for node in edge}.items())
    Path("poor.toml").write_text("lr = 1e-9\n")
    result = w2v_cli.tune(edges, graph=True, eval=labels, config="poor.toml", walk_length=10, **FIXED)
    assert result["metric"] == "macro_f1" and result["improved"] and {"p", "q", "walks"} <= result["options"].keys()


def test_ctrl_c_writes_the_best_so_far(corpus, held):
    flags = [part for name, value in FIXED.items() for part in (f"--{name}", value)]
    with start("tune", corpus, "--eval", held, "--budget", "1h", "-o", "best.toml", *flags) as process:
        assert any(line.startswith("trial 3") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read() and process.wait() == 130
    w2v("train", corpus, "--config", "best.toml")
    assert w2v_cli.load("model.npz").dim == DIM


def test_no_answer_is_in_both_halves():
    questions = [[f"a{i}", f"b{i}", f"a{j}", f"b{j}"] for i in range(20) for j in range(20)]
    first, second = (half.data["s"] for half in Benchmark("q", "analogies", {"s": questions}).halves())
    assert len(first + second) == 400 and not {words[3] for words in first} & {words[3] for words in second}


def test_mistakes_are_refused_before_any_search(corpus, held):
    assert "--eval FILE" in refusal("tune", corpus)
    assert "--budget must be a time" in refusal("tune", corpus, "--eval", held, "--budget", "soon")
    assert "both an input and an output" in refusal("tune", corpus, "--eval", held, "-o", held)
    assert "too small" in refusal("tune", corpus, "--eval", write_lines("one", [["g0w0", "g0w1", 0.5]]))
