"""A word that was never trained is unknown, and is never an answer."""

import numpy as np
import pytest
from support import DIM, grouped_lines

import w2v_cli

LINES = grouped_lines(np.random.default_rng(0), 300)


def train(lines, **options):
    return w2v_cli.train(lines, dim=DIM, threads=1, sample=0, **options)


@pytest.fixture(scope="module")
def vectors():
    return train([*LINES, *[["alone"]] * 500])


def test_it_cannot_be_asked_about(vectors):
    assert vectors.words[0] == "alone" and "alone" not in vectors
    for ask in (vectors.similar, vectors.predict, vectors.__getitem__, lambda word: vectors.similarity(word, "g0w0")):
        with pytest.raises(w2v_cli.UnknownWord, match="500 times but never trained"):
            ask("alone")
    assert not vectors.embed("alone").any()
    assert vectors.recommend(["alone", "g0w0"]) == vectors.recommend(["g0w0"])
    assert vectors.eval_similarity([("alone", "g0w0", 1), ("g0w0", "g0w1", 2), ("g0w0", "g1w1", 1)])["answered"] == 2
    assert vectors.eval_analogies([("alone", "g0w0", "g0w1", "g0w2")])["answered"] == 0


def test_it_is_never_an_answer(vectors):
    everyone = dict(vectors.similar_all(999))
    answers = [ask("g0w0", 999) for ask in (vectors.similar, vectors.predict, vectors.recommend)]
    answers += [vectors.analogy("g0w0", "g0w1", "g1w0", 999), vectors.recommend([], 999), everyone["g0w0"]]
    assert all(len(ranked) > 90 and "alone" not in dict(ranked) for ranked in answers) and not everyone.get("alone")
    with pytest.raises(w2v_cli.UnknownWord) as error:
        vectors["alonee"]
    assert "spellings" not in str(error.value)
    assert vectors.compare(vectors)["shared_words"] == len(vectors) - 1


def test_derived_vectors_leave_it_out(vectors):
    for derived in (vectors.first(5), vectors.converted().first(5), vectors.converted(normalize=True).first(5)):
        assert derived.words[:5] == vectors.words[1:6]
        assert derived.similarity(*derived.words[:2]) == pytest.approx(vectors.similarity(*derived.words[:2]), abs=1e-5)


def test_gensim_does_not_get_it(vectors):
    pytest.importorskip("gensim")
    theirs = vectors.to_gensim()
    assert theirs.index_to_key == vectors.words[1:] and np.array_equal(theirs["g0w0"], vectors["g0w0"])
    assert theirs.get_vecattr("g0w0", "count") == vectors.counts["g0w0"]


def test_an_update_can_train_it(vectors):
    assert "alone" in vectors.update([["alone", "g0w0"]] * 5, threads=1)


def test_an_item_that_only_ends_sessions_may_be_recommended_but_is_no_query():
    model = train([[*line, "exit"] for line in LINES], context="forward")
    assert "exit" not in model and "exit" in dict(model.recommend(["g0w0"], 999))
    assert "exit" not in dict(model.recommend(["g0w0", "exit"], 999))
    assert "exit" not in dict(model.recommend(["g0w0"], 999, exclude="exit"))
    assert model.eval_items([["g0w0", "exit"]], 999)["hit_rate"] == 1


@pytest.mark.parametrize("path", ["v.npz", "v.txt"])
def test_converting_keeps_every_word_in_its_row(vectors, path):
    unit = vectors.converted(normalize=True)
    assert unit.words == vectors.words and "alone" not in unit and not unit.matrix[0].any()
    assert np.allclose(unit.matrix[1:], vectors.matrix[1:] / np.linalg.norm(vectors.matrix[1:], axis=1)[:, None])
    unit.save(path)
    assert w2v_cli.load(path).words == vectors.words[1:]
