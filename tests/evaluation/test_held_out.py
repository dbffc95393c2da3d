"""A test on what was trained on is refused, and honest tests are not."""

import numpy as np
import pytest
from support import DIM, refusal, write, write_lines

import w2v_cli
from w2v_cli.corpus import spool
from w2v_cli.model import overlap

BY_USER = {"item": "item", "group": "user", "order": "time"}


def train(source, **options):
    quick = {"dim": DIM, "min_count": 1, "threads": 1, "epochs": 1}
    return w2v_cli.train(source, config="clicks", **quick | options)


def sessions(seed, count=400):
    """Short lines of items with Zipf's frequencies, so that many small ones recur."""
    random = np.random.default_rng(seed)
    return [[f"i{item % 200}" for item in random.zipf(1.3, size)] for size in random.integers(2, 9, count)]


def table(name, lines):
    rows = (f"u{u},{item},{t},{10 * (u % 2)}\n" for u, line in enumerate(lines) for t, item in enumerate(line))
    return write(name, "user,item,time,time_spent\n" + "".join(rows))


def refused():
    return pytest.raises(w2v_cli.W2VError, match="not held out.*--from TIME")


@pytest.mark.parametrize("size", [500, overlap.SIZE])
def test_any_form_of_the_training_lines_is_refused(size, monkeypatch):
    monkeypatch.setattr(overlap, "SIZE", size)
    lines = sessions(0)
    train(lines, min_count=2, output="m.npz")
    model = w2v_cli.load("m.npz")
    assert len(model._model.event_sample.keys) <= size
    for form in (lines[1:], lines[::3], [line[::-1] for line in lines], [line[:-1] for line in lines]):
        with refused():
            model.eval_items(form)
    assert model.eval_items(sessions(1))["answered"] > 300


def test_the_last_events_and_sessions_that_end_alike_are_honest_tests():
    lines = sessions(0)
    assert train([line[:-1] for line in lines]).eval_items(lines)["answered"] > 300
    old, new = ([[*line, "cart", "pay", "thanks"] for line in sessions(seed)] for seed in (0, 1))
    assert train(old).eval_items(new)["answered"] == 400


def test_the_future_must_be_unseen():
    events = table("e.csv", sessions(0))
    assert train(events, where="time < 4", **BY_USER).eval_items(events, start=4, **BY_USER)["answered"] > 100
    with refused():
        train(events, where="time < 6", **BY_USER).eval_items(events, start=4, **BY_USER)


def test_updates_remember_every_night_even_if_one_is_repeated():
    for seed in (0, 1, 1, 2):
        train(sessions(seed), update="m.npz", create=True, output="m.npz")
    model = w2v_cli.load("m.npz")
    for seed in range(3):
        with refused():
            model.eval_items(sessions(seed))
    assert model.eval_items(sessions(3))["answered"] > 300


def test_the_sample_depends_on_neither_blocks_nor_the_order_of_lines(monkeypatch):
    monkeypatch.setattr(overlap, "SIZE", 500)
    first = train(sessions(0))._model.event_sample
    monkeypatch.setattr(spool, "_BLOCK", 5)
    second = train(sessions(0)[::-1])._model.event_sample
    assert np.array_equal(first.keys, second.keys) and np.array_equal(first.counts, second.counts)


def test_a_model_of_words_has_no_sample_and_is_checked_by_its_count(model, corpus):
    assert w2v_cli.load(model)._model.event_sample is None
    shorter = write("shorter", "\n".join(corpus.read_text().splitlines()[1:]))
    assert "most of the trained events" in refusal("eval", "items", model, shorter)


def test_most_of_the_training_events_are_refused_in_any_order():
    random = np.random.default_rng(0)
    events, fresh = random.integers(300, size=(2, 3000)).astype(str)
    model = train(events.reshape(-1, 10).tolist())
    with refused():
        model.eval_items(random.permutation(events)[:2400].reshape(-1, 10).tolist())
    assert model.eval_items(fresh[:2400].reshape(-1, 10).tolist())["answered"] == 240


def test_training_and_tuning_refuse_their_own_corpus():
    own = write_lines("own", sessions(0))
    with refused():
        train(own, eval=write_lines("part", sessions(0)[:200]))
    with pytest.raises(w2v_cli.W2VError, match="both the corpus and the test"):
        w2v_cli.tune(own, eval=own)


def test_a_filter_applies_to_the_held_out_table_unless_it_is_on_the_order():
    events, held = table("e.csv", sessions(0)), table("h.csv", sessions(1))
    report = train(events, where=["time_spent > 5", "time > 1"], eval=held, **BY_USER).report
    assert report["evaluations"][0]["total"] == 200


def test_known_edges_are_left_out():
    vectors = w2v_cli.Embeddings.from_vectors(["a", "b", "c", "d", "e"], np.random.default_rng(0).normal(size=(5, 3)))
    known = write("known", "a b\nb c\nd e\n")
    clean = vectors.eval_links(write("clean", "a c\n"), known)
    assert vectors.eval_links(write("held", "b a\na c\n"), known) == clean | {"also_known": 1}
    with pytest.raises(w2v_cli.W2VError, match="also a known one"):
        vectors.eval_links(known, known)
