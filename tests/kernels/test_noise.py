import numpy as np
import pytest
from support import DIM, SMALL, refusal, w2v, write

import w2v_cli
from w2v_cli.config.settings import Settings
from w2v_cli.kernels.compiler.jit import kernel
from w2v_cli.kernels.random import alias_table, draw_alias
from w2v_cli.model.huffman import huffman_tree, leaf_log_probabilities
from w2v_cli.model.noise import log_noise
from w2v_cli.model.vocabulary import PackedWords, Vocabulary

COUNTS = np.array([5000, 900, 900, 400, 77, 30, 9, 5])
RANKS = np.arange(len(COUNTS))
VOCABULARY = Vocabulary(PackedWords.of("abcdefgh"), COUNTS)


@kernel
def histogram(alias, counts, draws):
    for index in range(draws):
        counts[draw_alias(alias, len(alias), 7, index)] += 1


@pytest.mark.parametrize(
    ("options", "given", "weights"),
    [
        ({}, None, COUNTS**0.75),
        ({"noise_power": 0}, None, np.ones(8)),
        ({"noise_power": -1.5}, None, COUNTS**-1.5),
        ({"noise_power": 1e299}, None, RANKS == 0),
        ({"noise_power": -500}, None, RANKS == 7),
        ({"noise": "uniform"}, None, np.ones(8)),
        ({"noise": "log-uniform"}, None, np.log((RANKS + 2) / (RANKS + 1))),
        ({}, {"a": 1, "c": 2.5, "h": 0.5, "other": 9}, np.array([1, 0, 2.5, 0, 0, 0, 0, 0.5])),
    ],
)
def test_histogram_matches_formula(options, given, weights):
    counts, draws = np.zeros(8, np.int64), 4_000_000
    histogram(alias_table(np.exp(log_noise(VOCABULARY, Settings(**options), given))), counts, draws)
    expected = weights / weights.sum() * draws
    assert (np.abs(counts - expected) <= 4.5 * np.sqrt(expected)).all()


@pytest.mark.parametrize("size", [1, 2, 1000, 50_001])
def test_alias_table_holds_the_distribution_exactly(size):
    wanted = np.random.default_rng(size).pareto(1, size)
    table = alias_table(wanted / wanted.sum())
    stay = (table >> np.uint64(32)) / 2**32
    held = stay + np.bincount((table & np.uint64(2**32 - 1)).astype(int), 1 - stay, size)
    assert held / size == pytest.approx(wanted / wanted.sum(), abs=1e-9)


def test_a_word_without_weight_is_named_where_log_q_is_needed():
    write("c.txt", "cat dog emu\n" * 50)
    write("noise.txt", "word,weight\ncat,1\ndog,3\n")
    assert "'emu'" in refusal("train", "c.txt", *SMALL, "--objective", "nce", "--noise-file", "noise.txt")
    assert "such as 'emu'" in w2v("train", "c.txt", *SMALL, "--noise-file", "noise.txt").stderr
    model = w2v_cli.train("c.txt", dim=DIM, sample=0, noise_file="noise.txt", output="m.npz")._model
    assert np.exp(model.log_noise) == pytest.approx([0.25, 0.75, 0])
    assert "'emu'" in refusal("predict", "m.npz", "cat")
    w2v("similar", "m.npz", "cat")


def test_huffman_tree_is_optimal_and_its_probabilities_sum_to_one():
    tree = huffman_tree(np.array([45, 16, 13, 12, 9, 5]))
    assert -leaf_log_probabilities(tree, np.zeros((5, 1)))[:, 0] / np.log(2) == pytest.approx([1, 3, 3, 3, 4, 4])
    scores = np.random.default_rng(0).normal(0, 3, (7, 4))
    assert np.exp(leaf_log_probabilities(huffman_tree(COUNTS), scores)).sum(axis=0) == pytest.approx(1)
