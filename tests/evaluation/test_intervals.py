"""Confidence intervals, and the paired comparison of two models."""

import itertools
from statistics import NormalDist

import numpy as np
import pytest
from support import objects, refusal, w2v, write

from w2v_cli import Embeddings
from w2v_cli.evaluation.intervals import interval
from w2v_cli.evaluation.pairs import _spearman

TRIALS = 300


def assert_covers(intervals, truth, estimates):
    """Nearly 95% must hold the truth, and not by being much wider than the estimates' spread calls for."""
    low, high = np.transpose(intervals)
    assert np.mean((low <= truth) & (truth <= high)) > 0.92
    assert np.mean(high - low) < 1.7 * 3.92 * np.std(estimates)


@pytest.mark.parametrize(("pairs", "accuracy", "other"), [(12, 0.5, 0.4), (30, 0.3, 0.3), (30, 0.9, 0.8)])
def test_analogy_intervals_cover_although_pairs_differ_in_difficulty(pairs, accuracy, other):
    random = np.random.default_rng(0)
    ends = np.array(list(itertools.permutations(range(pairs), 2)))
    words = ends.astype(str).tolist()

    def draw():
        return random.normal(size=pairs)[ends] @ [0.4, 0.8] + random.normal(0, 0.2**0.5, len(ends))

    rights, gains = [], []
    for _ in range(TRIALS):
        difficulty = draw()
        rights.append(1.0 * (difficulty < NormalDist().inv_cdf(accuracy)))
        gains.append(rights[-1] - (0.8 * difficulty + 0.6 * draw() < NormalDist().inv_cdf(other)))
    for trials, truth, lowest in ((rights, accuracy, 0), (gains, accuracy - other, -1)):
        assert_covers([interval(each.mean(), each, words, lowest, 1) for each in trials], truth, np.mean(trials, 1))


@pytest.mark.parametrize(("size", "vocabulary"), [(30, 1000), (300, 10_000), (300, 60)])
def test_spearman_intervals_cover_with_ties_and_shared_words(size, vocabulary):
    random = np.random.default_rng(0)

    def draw(size, vocabulary):
        ends = random.integers(vocabulary, size=(size, 2))
        truth, one, other = random.normal(size=(3, vocabulary))[:, ends].sum(axis=2) + random.normal(size=(3, size))
        own, influences = _spearman(truth + 0.7 * one, truth.round())
        rival, rivals = _spearman(truth + 0.7 * one + 0.5 * other, truth.round())
        words = ends.astype(str).tolist()
        return (own, influences, words, -1, 1), (own - rival, influences - rivals, words, -2, 2)

    trials = zip(*(draw(size, vocabulary) for _ in range(TRIALS)), strict=True)
    for some, (truth, *_) in zip(trials, draw(100_000, 100_000), strict=True):
        assert_covers([interval(*each) for each in some], truth, [each[0] for each in some])


@pytest.mark.parametrize("size", [1, 2, 100])
def test_an_interval_has_width_when_all_answers_agree(size):
    words = [(f"a{i}", f"b{i}") for i in range(size)]
    (zero, high), (low, one) = (interval(score, np.full(size, score), words, 0, 1) for score in (0, 1))
    assert (zero, one) == (0, 1) and high == pytest.approx(1 - low) and high > 1 - 0.05 ** (1 / size) - 0.02


def test_models_are_compared_on_what_both_know():
    words = ["a", "b", "c", "d", "e", "f"]
    rows = np.array([[1, 0, 0, 0], [1, 0, 0, 1], [0, 1, 0, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 1, 1]])
    ours, theirs = Embeddings.from_vectors(words, rows), Embeddings.from_vectors(words[:5], rows[[0, 1, 2, 4, 3]])
    ours.save("ours.txt")
    theirs.save("theirs.txt")
    questions = write("q.txt", ": one\na b c d\na b e f\n: two\na b x y\n")
    command = "eval", "analogies", "ours.txt", questions, "--against", "theirs.txt"
    (result,) = objects(w2v(*command, "--json"))
    assert result == ours.eval_analogies(questions, against=theirs)
    assert result["answered"] == 2 and [bool(each["interval"]) for each in result["sections"]] == [True, False]
    assert "1 questions that both models know: 100.00% against 0.00%, a difference of +100.00%" in w2v(*command).stdout

    rated = [("a", "b", 3), ("c", "d", 3), ("b", "d", 2), ("a", "c", 0), ("c", "e", 0), ("a", "f", 5)]
    paired = ours.eval_similarity(rated, against="theirs.txt")["against"]
    own, other = (each.eval_similarity(rated[:5])["spearman"] for each in (ours, theirs))
    assert (paired["answered"], paired["score"], paired["other_score"]) == (5, own, other)
    assert paired["interval"][0] < paired["difference"] == own - other < paired["interval"][1]

    Embeddings.from_vectors(["x"], [[1]]).save("stranger.txt")
    pairs = write("p.txt", "".join(f"{a} {b} {score}\n" for a, b, score in rated))
    for test in (("similarity", "ours.txt", pairs), command[1:4]):
        assert "there is no score to compare" in w2v("eval", *test, "--against", "stranger.txt").stdout
    assert "missing.npz" in refusal("eval", "similarity", "ours.txt", pairs, "--against", "missing.npz")
