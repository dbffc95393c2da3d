"""Aligning two models, and asking with several words or with raw vectors."""

from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from support import DIM, objects, refusal, rows, w2v, write

import w2v_cli


def saved(name, words, matrix):
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, matrix.tolist(), strict=True)]
    return write(name, "\n".join([f"{len(words)} {matrix.shape[1]}", *lines, ""]))


@pytest.fixture
def pair():
    """b is a, turned and reordered, less five words, with two more, and with w3 reversed."""
    random = np.random.default_rng(0)
    words, matrix = [f"w{i}" for i in range(400)], random.normal(size=(400, 8))
    turned = matrix @ np.linalg.qr(random.normal(size=(8, 8)))[0]
    turned[3] *= -1
    order = random.permutation(395)
    other = np.vstack([turned[order], random.normal(size=(2, 8))])
    return saved("a.txt", words, matrix), saved("b.txt", [*np.array(words)[order], "new", "newer"], other)


def test_compare_finds_the_word_that_moved(pair):
    (result,) = objects(w2v("compare", *pair, "--json"))
    assert (result["shared_words"], result["only_in_a"], result["only_in_b"]) == (395, 5, 2)
    assert result["mean_cosine"] == pytest.approx(393 / 395, abs=1e-3) and 0.98 < result["neighbour_overlap"] < 1
    assert result["moved"][0] == {"word": "w3", "cosine": pytest.approx(-1, abs=1e-3), "neighbour_overlap": 0}
    assert result == w2v_cli.load(pair[0]).compare(w2v_cli.load(pair[1]))
    assert "w3 " in w2v("compare", *pair).stdout


def test_unrelated_models_do_not_agree(pair):
    noise = saved("c.txt", [f"w{i}" for i in range(400)], np.random.default_rng(1).normal(size=(400, 12)))
    (result,) = objects(w2v("compare", pair[0], noise, "--json"))
    assert abs(result["mean_cosine"]) < 0.2 and result["neighbour_overlap"] < 0.1
    assert "share 0 words" in refusal("compare", pair[0], saved("d.txt", ["x", "y"], np.eye(2)))


def test_named_words_come_side_by_side(pair):
    done = w2v("compare", *pair, "w7", "w399", "-n", 3, "--json", status=1)
    (row,) = objects(done)[0]["words"]
    assert "b.txt" in done.stderr and "w399" in done.stderr
    assert [row["a"], row["b"]] == [[word for word, _ in w2v_cli.load(path).similar("w7", 3)] for path in pair]


def test_align_writes_one_model_in_the_space_of_another(pair):
    w2v("convert", pair[1], "out.txt", "--align", pair[0])
    a, b, out = map(w2v_cli.load, (*pair, "out.txt"))
    assert out.words == b.words and out["w7"] == pytest.approx(a["w7"], abs=0.02)
    assert out.similarity("new", "w1") == pytest.approx(b.similarity("new", "w1"), abs=1e-5)
    assert "both an input and an output" in refusal("convert", pair[1], pair[0], "--align", pair[0])


@pytest.mark.parametrize("options", [{"objective": "nce"}, {"subwords": "3-4", "center": True}], ids=str)
def test_an_aligned_model_stays_whole(corpus, model, options):
    before = w2v_cli.train(corpus, dim=DIM, sample=0, seed=2, output="b.npz", **options)
    w2v("convert", "b.npz", "out.npz", "--align", model)
    after, words = w2v_cli.load("out.npz"), ["g0w0", "g1w99" if "subwords" in options else "g1w1"]
    assert dict(after.predict("g0w0", 96)) == pytest.approx(dict(before.predict("g0w0", 96)), rel=1e-3)
    assert after.similarity(*words) == pytest.approx(before.similarity(*words), abs=1e-5)
    assert after.matrix == pytest.approx(before.aligned(w2v_cli.load(model)).matrix, abs=1e-5)
    assert not np.allclose(after.matrix, before.matrix, atol=0.1)


def test_words_combine_as_in_gensim(pair):
    theirs = KeyedVectors.load_word2vec_format(pair[0]).most_similar(["w1", "w2", "w3"], ["w4", "w5"])
    ours = rows(w2v("similar", pair[0], "w1", "--plus", "w2", "--plus", "w3", "--minus", "w4", "--minus", "w5"))
    assert {word: float(cosine) for _, word, cosine in ours} == pytest.approx(dict(theirs), abs=1e-5)
    assert dict(w2v_cli.load(pair[0]).similar(["w1", "w2", "w3"], minus=["w4", "w5"])) == pytest.approx(dict(theirs))
    assert not w2v("similar", pair[0], "--plus", "w1", "--minus", "nope", status=1).stdout


@pytest.mark.parametrize("name", ["e.tsv", "e.jsonl", "e.npy", "e.tsv.gz"])
def test_what_embed_writes_can_be_asked_with(pair, name):
    w2v("embed", pair[0], "-o", name, stdin="w5\nnope\nw9\n")
    done = w2v("similar", pair[0], "--vector", name, "-n", 1)
    assert rows(done) == [["1", "w5", "1.000000"], ["3", "w9", "1.000000"]] and "all zeros" in done.stderr


def test_vectors_as_people_save_them():
    write("v.txt", "3 3\na 1 0 0\nb 0 1 0\nc 0 0 1\n")
    for text in ("\ufeff0,1,0\r\n\r\n", "x,y,z\n0,1,0\n", "[0, 1, 0]", "1 3\nq 0 1 0\n", "0;1,5;0\n", '"0","1","0"'):
        assert rows(w2v("similar", "v.txt", "--vector", "-", "-n", 1, stdin=text))[0][1:] == ["b", "1.000000"], text
    assert "line 2" in refusal("similar", "v.txt", "--vector", write("q", "\n1 2\n"))
    assert "NaN" in refusal("similar", "v.txt", "--vector", write("q", "1 nan 2\n"))
    np.save("q.npy", np.ones((2, 4)))
    assert "rows of 3" in refusal("similar", "v.txt", "--vector", "q.npy")
    np.save("q.npy", np.asfortranarray([[0.0, 1, 0], [0, 0, 1]]))
    assert [row[1] for row in rows(w2v("similar", "v.txt", "--vector", "q.npy", "-n", 1))] == ["b", "c"]


def test_evaluation_can_keep_case():
    Path("v.txt").write_text("apple 1 0\nApple 0 1\npie 1 0.1\nfirm 0.1 1\nmix 1 1\n")
    write("pairs", "Apple firm 9\nApple mix 5\nApple pie 1\n")
    folded, kept = (objects(w2v("eval", "similarity", "v.txt", "pairs", "--json", *f)) for f in ([], ["--keep-case"]))
    assert (folded[0]["spearman"], kept[0]["spearman"]) == pytest.approx((-1, 1))
    write("questions", ": s\napple pie Apple firm\napple pie APPLE firm\n")
    (result,) = objects(w2v("eval", "analogies", "v.txt", "questions", "--keep-case", "--json"))
    assert (result["correct"], result["answered"]) == (1, 1)
    trained = w2v_cli.train(
        [["apple", "pie", "Apple", "firm"] * 9], dim=DIM, sample=0, eval="questions", keep_case=True
    )
    assert trained.report["evaluations"][-1]["answered"] == 1
