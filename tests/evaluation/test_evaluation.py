"""Scores agree with gensim's, or with plain arithmetic."""

from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from support import DIM, SMALL, grouped_lines, objects, refusal, w2v, write, write_lines

import w2v_cli
from w2v_cli.corpus.inputs import FileCorpus
from w2v_cli.evaluation.builtin import builtin_sections
from w2v_cli.evaluation.likelihood import score_likelihood
from w2v_cli.query.ranking import top, top_of_tiles

QUESTIONS, PAIRS = datapath("questions-words.txt"), [datapath("wordsim353.tsv"), datapath("simlex999.txt")]


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """Noisy vectors in which about half the analogies hold, with case variants and missing words."""
    random, table = np.random.default_rng(0), {}
    with open(QUESTIONS) as file:
        for a, b, *rest in map(str.split, file):
            if not rest:
                offset = random.normal(size=20)
            elif b not in table:
                table[b] = table.setdefault(a, random.normal(size=20)) + offset + random.normal(0, 0.7, 20)
    for word in list(table)[::5]:
        table[word.upper()] = table[word] + random.normal(0, 0.2, 20)
    for path in PAIRS:
        with open(path) as file:
            table |= {w: random.normal(size=20) for line in file for w in line.split()[:2] if w not in table}
    words = random.permutation(list(table))[:-100].tolist()
    vectors = KeyedVectors(20)
    vectors.add_vectors(words, np.array([table[word] for word in words], np.float32))
    vectors.save_word2vec_format(path := tmp_path_factory.mktemp("keyed") / "v.bin", binary=True)
    return vectors, path


@pytest.mark.parametrize("restrict", [0, 1500])
def test_analogy_counts_equal_gensims(keyed, restrict):
    vectors, path = keyed
    accuracy, sections = vectors.evaluate_word_analogies(QUESTIONS, restrict_vocab=restrict or len(vectors))
    (ours,) = objects(w2v("eval", "analogies", path, QUESTIONS, "--restrict", restrict, "--json"))
    expected = [(len(part["correct"]), len(part["correct"]) + len(part["incorrect"])) for part in sections]
    assert [(part["correct"], part["answered"]) for part in [*ours["sections"], ours]] == expected
    assert 0.1 < ours["accuracy"] == accuracy < 0.9 and ours["total"] == 19_544


def test_pair_scores_equal_gensims(keyed):
    vectors, path = keyed
    for name, ours in zip(PAIRS, objects(w2v("eval", "similarity", path, *PAIRS, "--json")), strict=True):
        pearson, spearman, missing = vectors.evaluate_word_pairs(name)
        expected = (pearson[0], spearman[0], 1 - missing / 100)
        assert (ours["pearson"], ours["spearman"], ours["coverage"]) == pytest.approx(expected, abs=1e-5)


def test_neighbours_and_analogies_equal_gensims(keyed):
    theirs, ours = keyed[0], w2v_cli.load(keyed[1])
    a, b, c = ours.words[:3]
    for got, expected in (
        (ours.similar(a), theirs.most_similar(a)),
        (ours.analogy(a, b, c), theirs.most_similar([b, c], [a])),
        (ours.analogy(a, b, c, method="mul"), theirs.most_similar_cosmul([b, c], [a])),
    ):
        assert list(dict(got)) == list(dict(expected)) and dict(got) == pytest.approx(dict(expected), rel=1e-4)


@pytest.mark.parametrize(("size", "n"), [(5, 10), (700, 10), (10_001, 1), (10_001, 12)])
def test_top_equals_a_full_sort(size, n):
    scores = np.random.default_rng(0).normal(size=(size, 7))
    assert np.array_equal(top(scores, n)[0], np.argsort(-scores.T)[:, :n])


@pytest.mark.parametrize("rising", [False, True])
@pytest.mark.parametrize(("size", "tile", "n"), [(5, 10, 10), (700, 10, 10), (10_001, 64, 1), (10_001, 4000, 12)])
def test_top_of_tiles_equals_a_full_sort(size, tile, n, rising):
    scores = np.random.default_rng(0).normal(size=(size, 7))
    if rising:  # every score beats all before it
        scores.sort(axis=0)
    ids, values = top_of_tiles(np.split(scores, range(tile, size, tile)), n)
    assert np.array_equal(ids, np.argsort(-scores.T)[:, :n]) and np.array_equal(values, -np.sort(-scores.T)[:, :n])


def test_builtin_questions_are_well_formed():
    questions = [tuple(words) for section in builtin_sections().values() for words in section]
    assert len(set(questions)) == len(questions) > 1000 and all(len(set(words)) == 4 for words in questions)


@pytest.mark.parametrize(
    ("content", "message"),
    [(": s\na b c\n", "line 2"), ("w x y z\n: s\na b c d\n", "header row"), (": s\n", "no questions")],
)
def test_faulty_question_files(model, content, message):
    assert message in refusal("eval", "analogies", model, write("q.txt", content))


def test_likelihood_equals_plain_arithmetic(corpus):
    options = {"objective": "nce", "window": 2, "window_mode": "fixed", "lowercase": True}
    trained = w2v_cli.train(corpus, dim=DIM, sample=0, output="m.npz", **options)
    (result,) = objects(w2v("eval", "likelihood", "m.npz", write("t", "G0W1 unknown g0w2\ng1w1\n"), "--json"))
    ids, model = [trained.index["g0w1"], trained.index["g0w2"]], trained._model
    scores = model.inputs[ids] @ model.outputs.T + model.biases
    log_z, counts = np.log(np.exp(scores).sum(axis=1)), model.vocabulary.counts
    assert result["pairs"] == 2
    assert result["cross_entropy"] == pytest.approx((log_z - scores[[0, 1], ids[::-1]]).mean(), rel=1e-5)
    assert result["unigram_cross_entropy"] == pytest.approx(-np.log(counts[ids] / counts.sum()).mean())
    assert (result["log_z_mean"], result["log_z_std"]) == pytest.approx((log_z.mean(), log_z.std()), abs=1e-5)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_likelihood_finds_the_planted_entropy_on_shared_pairs(corpus, architecture):
    text, results = write_lines("t", grouped_lines(np.random.default_rng(1), 3000)), []
    for objective in ("neg", "nce", "hierarchical-softmax"):
        w2v_cli.train(corpus, dim=DIM, sample=2e-3, objective=objective, architecture=architecture, output="m.npz")
        results += objects(w2v("eval", "likelihood", "m.npz", text, "--json", "--positions", 4000))
    assert len({(result["pairs"], result["unigram_perplexity"]) for result in results}) == 1
    assert [result["perplexity"] for result in results] == pytest.approx([12] * 3, rel=0.1)
    assert results[0]["unigram_perplexity"] == pytest.approx(96, rel=0.05)
    assert abs(results[1]["log_z_mean"]) < 0.2 and abs(results[2]["log_z_mean"]) < 1e-4


def test_vector_files_have_no_probabilities(corpus):
    w2v("train", corpus, *SMALL, "-o", "v.txt")
    assert "no output vectors" in refusal("predict", "v.txt", "g0w0")
    assert "no output vectors" in refusal("eval", "likelihood", "v.txt", corpus)


@pytest.mark.parametrize("tile", [10, 700, 6000])
def test_ties_go_to_the_earlier_word_however_the_scores_are_tiled(tile):
    scores = np.random.default_rng(0).integers(200, size=(6000, 7)).astype(np.float32)
    ids, _ = top_of_tiles((scores[start : start + tile] for start in range(0, len(scores), tile)), 10)
    assert ids.tolist() == np.argsort(-scores.T, axis=1, kind="stable")[:, :10].tolist()


def test_nce_predicts_real_text_as_well_as_neg():
    """Words come in bursts, so with next to no self-noise, each is overrated as its own context."""
    words = Path(datapath("head500.noblanks.cor")).read_text().split()
    lines = [words[start : start + 30] for start in range(0, len(words), 30)]
    text, held = (
        [line for i, line in enumerate(lines) if i % 10],
        FileCorpus([str(write_lines("held", lines[::10]))], "utf-8", "strict"),
    )
    neg, nce, unheld = (
        score_likelihood(w2v_cli.train(text, threads=1, epochs=25, sample=1e-3, **options)._model, held, 3000)[
            "perplexity"
        ]
        for options in ({}, {"objective": "nce"}, {"objective": "nce", "self_noise": 1e-9})
    )
    assert nce < min(neg, 0.9 * unheld)
