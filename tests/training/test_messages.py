"""Training says what happened, and presets give way to models."""

import logging
from pathlib import Path

import numpy as np
import pytest
from support import DIM, ROOT, SMALL, TREE, refusal, rows, w2v, write

import w2v_cli
from w2v_cli import UnknownWord, W2VError
from w2v_cli.config.presets import PRESETS
from w2v_cli.training import saving


def train(source, **options):
    return w2v_cli.train(source, **{"dim": DIM, "sample": 0, "threads": 1} | options)


def test_dropped_and_untrained_words_are_counted_and_explained(caplog):
    caplog.set_level(logging.INFO)
    lines = [list("abc")] * 9 + [["alone"]] * 5 + [["a", "seldom"], ["a", "seldom", "once"]]
    report = train(lines, output="m.npz", keep_rare=True).report
    assert (report["dropped_words"], report["never_trained"]) == (2, 1)
    assert "--min-count 5 dropped 2 words" in caplog.text and "such as 'alone', was never trained" in caplog.text
    with pytest.raises(UnknownWord, match="seen 2 times, too rare for --min-count 5"):
        w2v_cli.load("m.npz")["seldom"]
    with pytest.raises(UnknownWord, match="too rare for --max-vocab 2"):
        train(lines, max_vocab=2, keep_rare=True)["c"]
    with pytest.raises(UnknownWord, match="^'zzz' is not in the vocabulary$"):
        w2v_cli.load("m.npz")["zzz"]


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ({"objective": TREE, "negative": 9, "noise": "uniform"}, "--negative and --noise have"),
        ({"noise": "uniform", "noise_power": 0.3}, "--noise-power has"),
        ({"window_mode": "line", "window": 3}, "--window has"),
        ({"checkpoint_every": "1m"}, "--checkpoint-every has"),
        ({"partner_power": 0.5}, "--partner-power has"),
        ({"inertia": 1}, "--inertia has"),
        ({"self_noise": 0.1}, "--self-noise has"),
    ],
)
def test_an_option_with_no_effect_gets_one_warning(corpus, caplog, options, idle):
    train(corpus, epochs=1, **options)
    assert caplog.text.count("no effect") == 1 and f"{idle} no effect" in caplog.text


def test_a_flag_that_idles_a_presets_option_is_no_mistake(corpus, caplog):
    train(corpus, config=write("c.toml", "negative = 9\n"), objective=TREE, epochs=1)
    assert "no effect" not in caplog.text


def test_a_small_corpus_collapses_only_under_the_users_own_settings(caplog):
    random, chances = np.random.default_rng(0), 1 / np.arange(1, 41)
    topics = random.integers(25, size=3000)
    lines = [25 * random.choice(40, 12, p=chances / chances.sum()) + topic for topic in topics]
    bare = train(lines, sample=None)
    assert not caplog.text and np.mean([int(near) % 25 == 0 for near, _ in bare.similar("0")]) > 0.9
    assert train(lines, sample=1e-4, epochs=2).report["mean_cosine"] > 0.9 and "collapsed" in caplog.text


def test_new_words_late_in_a_corpus_are_not_taken_for_divergence():
    draw = np.random.default_rng(0).integers
    lines = [*draw(300, size=(30_000, 2)), *(300 + draw(12_000, size=(30_000, 2)))]
    assert np.abs(train(lines, negative=200, epochs=2).matrix).max() < 100


def test_presets_come_by_name_from_any_folder(corpus):
    assert {"fast", "best", "baskets", "clicks", "graph"} <= {name for name, _ in rows(w2v("presets"))}
    assert w2v("presets", "graph").stdout == (ROOT / "configs" / "graph.toml").read_text()
    assert {path.stem: path.read_text() for path in (ROOT / "configs").iterdir()} == {
        name: path.read_text() for name, path in PRESETS.items()
    }
    Path("graph").mkdir()
    assert train(corpus, config="graph")._model.settings.min_count == 1
    assert train(corpus, config=write("cbow", "window = 2\n"))._model.settings.architecture == "skipgram"
    assert "the presets are baskets" in refusal("train", corpus, *SMALL, "--config", "grahp")


def test_a_model_wins_over_a_retuned_config(corpus, model, caplog):
    retuned = write("c.toml", 'dim = 64\nobjective = "nce"\nepochs = 2\nwindow = 2\n')
    settings = w2v_cli.train(corpus, config=retuned, update=model)._model.settings
    assert (settings.dim, settings.objective, settings.epochs, settings.window) == (DIM, "neg", 2, 2)
    assert f"keeping --dim {DIM} (not 64), --objective neg (not nce)" in caplog.text
    assert w2v_cli.train(corpus, config=write("d.toml", "dim = 64\n"), init=model).dim == DIM

    run = {"checkpoint": "c.npz", "resume": True}
    first = w2v_cli.train(corpus, config=write("old.toml", f"dim = {DIM}\nsample = 0\n"), **run)
    assert np.array_equal(w2v_cli.train(corpus, config=retuned, **run).matrix, first.matrix)
    with pytest.raises(W2VError, match="--window was 5 and is now 3"):
        w2v_cli.train(corpus, config=retuned, window=3, **run)


def test_python_writes_nothing_unasked_when_interrupted(corpus, monkeypatch):
    def interrupt(progress):
        if progress.stage == "training":
            raise KeyboardInterrupt

    monkeypatch.setattr(saving, "WORTH_SAVING", 0)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, progress=interrupt)
    assert not list(Path().iterdir())


def test_an_update_on_little_text_does_not_depend_on_the_threads(corpus):
    train(write("big", corpus.read_text() * 4), output="m.npz")
    before, day = w2v_cli.load("m.npz"), [["g0w0", "g1w0", "g2w0"]] * 50
    one, many = (train(day, update="m.npz", threads=threads, inertia=0) for threads in (1, 4))
    assert np.array_equal(one.matrix, many.matrix) and np.abs(one["g0w0"] - before["g0w0"]).max() > 0.1
