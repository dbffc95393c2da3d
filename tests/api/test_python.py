"""Whatever a command does, Python does too."""

import inspect
import pydoc
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import DIM, ROOT, SMALL, grouped_lines, objects, rows, w2v, write, write_lines

import w2v_cli
from w2v_cli.config.settings import OPTIONS


@pytest.fixture
def vectors(model):
    return w2v_cli.load(model)


def test_counts_and_facts(corpus, model, vectors):
    counted = {word: int(count) for word, count in rows(w2v("vocab", corpus))}
    assert list(vectors.counts.items()) == list(w2v_cli.vocab(corpus).items()) == list(counted.items())
    assert [vectors.info()] == objects(w2v("info", model, "--json"))
    assert w2v_cli.presets()["baskets"]["window_mode"] == "line"


def test_batches_give_what_single_queries_do(vectors):
    def names(rankings):
        return [[word for word, _ in ranked] for ranked in rankings]

    queries, triples = ["g0w0", ["g1w0", "g1w1"], vectors["g2w0"]], [("g0w0", "g1w0", "g0w1"), ("g2w0", "g3w0", "g2w1")]
    assert names(vectors.similar_batch(queries, 3)) == names(vectors.similar(query, 3) for query in queries)
    assert names(vectors.similar_batch(vectors.matrix[:3], 1)) == [[word] for word in vectors.words[:3]]
    assert names(vectors.analogy_batch(triples, 3)) == names(vectors.analogy(*triple, 3) for triple in triples)
    assert names(vectors.predict_batch(triples[0])) == names(map(vectors.predict, triples[0]))
    assert names(vectors.recommend_batch(triples)) == names(map(vectors.recommend, triples))
    assert vectors.similarity_batch([triples[0][:2]]).tolist() == [vectors.similarity(*triples[0][:2])]
    assert vectors.similar_batch([]) == vectors.analogy_batch([]) == vectors.predict_batch([]) == []


def test_queries_match_the_commands(model, vectors):
    predicted = {row["context"]: row["probability"] for row in objects(w2v("predict", model, "g0w0", "--json"))}
    assert dict(vectors.predict("g0w0")) == pytest.approx(predicted, rel=1e-4)
    mean = vectors[["g0w0", "g1w1"]].mean(axis=0)
    assert vectors.embed("g0w0 nope g1w1") == pytest.approx(mean)
    assert vectors.embed([["g0w0", "g1w1"], "nope"]) == pytest.approx(np.array([mean, 0 * mean]))


def test_evaluations_match_the_commands(model, vectors):
    held = write_lines("held.txt", grouped_lines(np.random.default_rng(1), 200))
    questions = [["g0w0", "g1w0", "g0w1", "g1w1"], ["g2w0", "g2w1", "g2w2", "g2w3"]]
    pairs, labels = [["g0w0", "g0w1", 9], ["g0w0", "g1w1", 1], ["g2w0", "g1w1", 2]], {w: w[:2] for w in vectors}
    for command, path, results in (
        ("analogies", write_lines("q", [[": all"], *questions]), map(vectors.eval_analogies, ["q", questions])),
        ("similarity", write_lines("p", pairs), map(vectors.eval_similarity, ["p", pairs])),
        ("labels", write_lines("l", labels.items()), map(vectors.eval_labels, ["l", labels])),
        ("likelihood", held, [vectors.eval_likelihood(held)]),
        ("items", held, [vectors.eval_items(map(str.split, held.read_text().splitlines()))]),
    ):
        (printed,) = objects(w2v("eval", command, model, path, "--json"))
        printed.pop("file", None)
        assert all(result == printed for result in results), command


def test_phrases_and_walks_match_the_commands():
    text = write("t", "in new york now\nnew york is\n\nnow in is\n" * 9)
    printed = w2v("phrases", text, "--threshold", 1.5).stdout
    assert "new_york" in printed
    assert list(w2v_cli.phrases(text, threshold=1.5)) == list(map(str.split, printed.splitlines()))
    edges = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")]
    printed = w2v("walks", write_lines("e", edges), "--walks", 2, "--q", 3).stdout
    assert list(w2v_cli.walks(edges, walks=2, q=3)) == list(map(str.split, printed.splitlines()))


def test_a_model_in_memory_updates_as_its_file_does(model, vectors):
    new, before = write_lines("new", grouped_lines(np.random.default_rng(1), 500, groups=9)), vectors.matrix.copy()
    w2v("train", new, *SMALL, "--threads", 1, "--update", model, "-o", "updated.npz")
    updated = vectors.update(new, threads=1)
    assert np.array_equal(updated.matrix, w2v_cli.load("updated.npz").matrix) and "g8w0" in updated
    assert np.array_equal(vectors.matrix, before) and "g8w0" not in vectors


def test_progress_shows_only_when_asked(corpus, capsys):
    for progress in (False, True):
        w2v_cli.train(corpus, dim=DIM, sample=0, epochs=5, progress=progress)
        printed = capsys.readouterr()
        assert ("epoch 5/5" in printed.err) == progress and not printed.out


def test_the_interface_can_be_discovered(vectors):
    assert {"train", "load", "tune", "Embeddings"} <= set(dir(w2v_cli))
    assert (
        "similar_batch" in pydoc.plain(pydoc.render_doc(w2v_cli))
        and "negative samples (noise words)" in w2v_cli.train.__doc__
    )
    assert all(f"\n    {name}" in w2v_cli.train.__doc__ for name in OPTIONS)
    methods = [name for name in dir(vectors) if name[0] != "_" and inspect.ismethod(getattr(vectors, name))]
    for function in [getattr(vectors, name) for name in methods] + [w2v_cli.load, w2v_cli.train, w2v_cli.convert]:
        described = re.findall(r"\w+", function.__doc__ + vectors.__doc__)
        assert set(inspect.signature(function).parameters) - set(described) == set(), function
    written = subprocess.check_output([sys.executable, ROOT / "scripts" / "write_keywords.py"], text=True)
    assert written == (ROOT / "w2v_cli" / "api" / "keywords.py").read_text()


def test_gensim_names_are_refused_with_ours(corpus, vectors):
    with pytest.raises(w2v_cli.W2VError, match="vector_size is gensim's name; here it is dim"):
        w2v_cli.train(corpus, vector_size=3)
    with pytest.raises(w2v_cli.W2VError, match="the first argument"):
        w2v_cli.train(sentences=[["a"]])


def test_arguments_as_people_pass_them(model, vectors):
    weighted = dict(vectors.to_gensim().most_similar([("g0w0", 2.0), 3 * vectors["g1w0"]], ["g2w0"]))
    assert dict(vectors.similar([("g0w0", 2), 3 * vectors["g1w0"]], minus="g2w0")) == pytest.approx(weighted, abs=1e-5)
    assert vectors.recommend("g3w0 g3w1") == vectors.recommend(["g3w0", "g3w1"]) != vectors.recommend([])
    assert [word for word, _ in vectors.similar("g0w0", minus=None, only=write("only", "g5w5\n"))] == ["g5w5"]
    assert vectors.embed(pd.Series(["g0w0", None])).any(axis=1).tolist() == [True, False]
    rated = [("g0w0", "g0w1", "9.5"), ("g0w0", "g1w1", np.float32(1))]
    assert vectors.eval_similarity(rated)["answered"] == 2
    assert vectors.compare(model)["mean_cosine"] == pytest.approx(1)
    labels = {word: word[:2] for word in vectors}
    assert vectors.eval_labels(pd.DataFrame(labels.items()), splits=1) == vectors.eval_labels(labels, splits=1)
    for mistake in (
        lambda: vectors.first(-1),
        lambda: vectors[None],
        lambda: vectors.similar([("g0w0", np.nan)]),
        lambda: vectors.similar([[1.0, 2.0]]),
        lambda: vectors.eval_similarity([("a", "b")]),
        lambda: vectors.eval_similarity([("g0w0", "g0w1", np.nan)]),
        lambda: vectors.recommend("g0w0", topn=1),
        lambda: vectors.recommend("g0w0", decay=2),
        lambda: w2v_cli.train([["a"]], config={"dim": 3}),
    ):
        with pytest.raises(w2v_cli.W2VError):
            mistake()


def test_to_gensim(vectors):
    theirs = vectors.to_gensim()
    assert dict(theirs.most_similar("g0w0")) == pytest.approx(dict(vectors.similar("g0w0")), abs=1e-5)
    assert theirs.index_to_key == vectors.words and theirs.get_vecattr("g0w0", "count") == vectors.counts["g0w0"]
    theirs.vectors[:] = 0
    assert vectors.matrix.any()
