"""Updating vectors that come without the rest of their model."""

import numpy as np
import pytest
from support import DIM, grouped_lines, refusal, train, w2v, write, write_lines

import w2v_cli

NEW_LINES = [line for line in grouped_lines(np.random.default_rng(1), 2000) if not line[0].startswith("g7")]
OPTIONS = {"sample": 0, "epochs": 5, "threads": 1}


@pytest.fixture
def published(model):
    """Vectors that lack the first word of each group."""
    whole = w2v_cli.load(model)
    words = [word for word in whole if not word.endswith("w0")]
    return words, np.array([whole[word] for word in words])


def saved(words, matrix):
    w2v_cli.Embeddings.from_vectors(words, matrix).save("old.bin")
    return "old.bin"


@pytest.mark.parametrize(
    ("length", "options"), [(0.01, {}), (1, {}), (300, {}), (1, {"objective": "neg"}), (1, {"repeatable": True})]
)
def test_new_words_land_among_their_neighbours_and_absent_ones_stay(published, length, options):
    words, matrix = published
    matrix = length * matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    w2v_cli.train(NEW_LINES, update=saved(words, matrix), output="once.npz", **OPTIONS, **options)
    twice = w2v_cli.train(NEW_LINES, update="once.npz", threads=1)
    for vectors in (w2v_cli.load("once.npz"), twice):
        after = np.array([vectors[word] for word in words])
        absent = np.char.startswith(words, "g7")
        assert np.array_equal(after[absent], matrix[absent])
        assert 0 < np.linalg.norm(after - matrix, axis=1).max() < length / 2
        for group in range(7):
            assert {word[:2] for word, _ in vectors.similar(f"g{group}w0", 5)} == {f"g{group}"}
            assert length / 2 < np.linalg.norm(vectors[f"g{group}w0"]) < 2 * length


def test_an_interrupted_update_resumes_to_the_same_vectors(published):
    def interrupt(progress):
        if progress.finished and progress.epoch == 2:
            raise KeyboardInterrupt

    options = OPTIONS | {"update": saved(published[0], 50 * published[1])}
    with pytest.raises(KeyboardInterrupt):
        w2v_cli.train(NEW_LINES, checkpoint="c.npz", progress=interrupt, **options)
    resumed = w2v_cli.train(NEW_LINES, checkpoint="c.npz", resume=True, **options)
    assert resumed.report["resumed_at"] == pytest.approx(0.4)
    assert np.array_equal(resumed.matrix, w2v_cli.train(NEW_LINES, **options).matrix)


@pytest.mark.parametrize(
    ("marker", "options", "expected"), [("<UNK>", {}, "new"), ("Paris", {}, "New"), ("a", {"lowercase": False}, "New")]
)
def test_the_corpus_is_lower_cased_if_the_vectors_are(published, marker, options, expected):
    words, matrix = published
    path = saved([*words[:-1], marker], matrix)
    vectors = w2v_cli.train([["New", *words[:3]]] * 20, update=path, **OPTIONS, **options)
    assert set(vectors.words) == {*words[:-1], marker, expected}


@pytest.mark.parametrize("flags", [["--dim", DIM + 1], ["--center"], ["--vectors", "sum"], ["--subwords", "3-6"]])
def test_flags_that_would_change_every_vector_are_refused(published, corpus, flags):
    assert flags[0] in refusal("train", corpus, "--update", saved(*published), *flags)


def test_init_says_how_many_words_it_drops(published):
    done = w2v("train", write_lines("new", NEW_LINES), "--init", saved(*published), "--sample", 0, "--epochs", 1)
    assert "its other 11 are dropped, which --update would keep" in done.stderr


def test_a_model_in_memory_may_be_the_update(model):
    updated = train(NEW_LINES, update=w2v_cli.load(model))
    assert np.array_equal(updated.matrix, train(NEW_LINES, update=model).matrix)


def test_vectors_in_memory_update_as_their_file_does(published):
    vectors, kept = w2v_cli.Embeddings.from_vectors(*published), []
    expected = w2v_cli.train(NEW_LINES, update=saved(*published), **OPTIONS).matrix
    vectors.update(NEW_LINES, progress=lambda report: report.vectors and kept.append(report.vectors()), **OPTIONS)
    assert len(kept) == 5 and isinstance(kept[-1], w2v_cli.Embeddings) and np.array_equal(kept[-1].matrix, expected)
    assert np.array_equal(w2v_cli.train(NEW_LINES, update=vectors.to_gensim(), **OPTIONS).matrix, expected)


def test_a_few_markers_and_spaced_names_do_not_change_how_the_text_is_read():
    words = [*(a + b for a in "abcdefgh" for b in "abcdefgh"), "UNK", ". . ."]
    vectors = w2v_cli.Embeddings.from_vectors(words, np.random.default_rng(0).normal(size=(len(words), DIM)))
    assert set(vectors.update(write("t.txt", "Ab cd EF gh\n" * 50), epochs=1).words) == set(words)


def test_another_model_may_be_gensims():
    pytest.importorskip("gensim")
    vectors = w2v_cli.Embeddings.from_vectors(["a", "b", "c"], [[1, 0], [1, 1], [0, 1]])
    rated = [("a", "b", 2), ("a", "c", 1), ("a", "a", 3)]
    assert vectors.eval_similarity(rated, against=vectors.to_gensim())["against"]["difference"] == 0
    with pytest.raises(w2v_cli.W2VError, match="must be a file name"):
        vectors.eval_similarity(rated, against=3)
