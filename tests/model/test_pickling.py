"""Every model can be pickled, as process pools need, and a pickle holds only the rows of its model."""

import pickle

import numpy as np
import pytest
from support import FIXTURES, vector_model

import w2v_cli
from w2v_cli.formats.loading import load

DERIVED = {
    "mapped": lambda model: model,
    "rotated": lambda model: model.rotated(np.eye(model.dim, dtype=np.float32)[::-1]),
    "first": lambda model: model.first(3),
    "sum": lambda model: model.word_vectors("sum"),
    "centered": lambda model: model.centered(),
}


@pytest.mark.parametrize("kind", DERIVED)
@pytest.mark.parametrize("name", ["model-v2.npz", "checkpoint-v2.npz", "subwords-v2.npz"])
def test_a_copy_has_the_same_words_and_vectors(name, kind):
    model = DERIVED[kind](load(str(FIXTURES / name)))
    copy = pickle.loads(pickle.dumps(model))
    assert copy.words == model.words and copy.ordered == model.ordered
    assert np.array_equal(copy.matrix, model.matrix)
    if model.features:
        assert np.array_equal(copy.word_features.guess(["unseen"])[0], model.word_features.guess(["unseen"])[0])


@pytest.mark.parametrize("name", ["m.npz", "m.bin"])
@pytest.mark.parametrize("kind", ["mapped", "rotated", "centered"])
def test_only_the_first_rows_are_written(name, kind):
    matrix = np.random.default_rng(0).random((10_000, 50), np.float32)
    w2v_cli.Embeddings(vector_model([f"w{i}" for i in range(len(matrix))], matrix)).save(name)
    first = DERIVED[kind](load(name)).first(1000)
    assert matrix[:1000].nbytes < len(pickle.dumps(first)) < 1.3 * matrix[:1000].nbytes
