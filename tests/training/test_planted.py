"""Through the real trainer, each objective converges to what the theory says."""

import numpy as np
import pytest
from planted import CHAIN, TOLERANCE, fit, optimum_errors, planted
from support import DIM, OBJECTIVES, TREE, group_precision, grouped_lines

import w2v_cli
from w2v_cli.query.probabilities import Predictor


@pytest.mark.parametrize("window", [1, 3])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_scores_reach_their_optimum(objective, window):
    assert optimum_errors(objective, window) < TOLERANCE


@pytest.mark.parametrize("objective", [*OBJECTIVES, TREE])
def test_cbow_with_one_context_learns_the_chain(objective):
    predicted = fit(objective=objective, architecture="cbow", window=1, context="forward")[2]
    assert np.abs(np.log(predicted / CHAIN)).max() < TOLERANCE


@pytest.mark.parametrize("window", [1, 3])
def test_hierarchical_softmax_learns_the_chain(window):
    assert np.abs(np.log(fit(objective=TREE, window=window)[2] / planted(window))).max() < TOLERANCE


@pytest.mark.parametrize("threads", [2, 8])
def test_merging_private_rows_keeps_the_optimum(threads):
    assert np.abs(fit(objective="nce", window=1, threads=threads)[0] - np.log(CHAIN)).max() < TOLERANCE


@pytest.mark.parametrize("noise", [{"noise": "uniform"}, {"noise_power": -0.5}, {"noise": "log-uniform"}])
def test_noise_moves_neg_and_leaves_nce(noise):
    (usual, usual_q, _), (moved, moved_q, _) = fit(window=1, noise_power=2), fit(window=1, **noise)
    shift = np.log(usual_q / moved_q)
    assert np.abs(shift).max() > 5 * TOLERANCE
    assert np.abs(moved - usual - shift).max() < 1.5 * TOLERANCE
    assert np.abs(fit(objective="nce", window=1, **noise)[0] - np.log(CHAIN)).max() < TOLERANCE


@pytest.mark.parametrize("window_mode", ["dynamic", "fixed", "line"])
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("objective", ["neg", TREE])
def test_planted_groups_become_neighbours(objective, architecture, window_mode):
    lines = grouped_lines(np.random.default_rng(0), 4000)
    options = {"objective": objective, "architecture": architecture, "window_mode": window_mode}
    assert group_precision(w2v_cli.train(lines, dim=DIM, sample=0, **options)) > 0.97


def test_forward_context_predicts_what_comes_next():
    model = w2v_cli.train([list("abcd") * 5000], dim=DIM, sample=0, window=1, context="forward", objective="nce")._model
    best, chances = Predictor(model).likeliest(np.arange(4), 1)
    assert [model.vocabulary.words[i] for i in best[:, 0]] == list("bcda")
    assert chances.min() > 0.95


def test_rates_by_row_keep_the_optimum():
    assert np.abs(fit(objective="nce", window=1, row_rates=True)[0] - np.log(CHAIN)).max() < TOLERANCE


def test_much_self_noise_keeps_the_optimum():
    assert np.abs(fit(objective="nce", window=1, self_noise=1)[0] - np.log(CHAIN)).max() < TOLERANCE


@pytest.mark.parametrize(("objective", "threads"), [("neg", 1), ("nce", 1), ("nce", 8), ("sampled-logistic", 1)])
def test_the_int8_kernel_reaches_the_same_optimum(objective, threads):
    assert optimum_errors(objective, 3, kernel="int8", threads=threads) < TOLERANCE
