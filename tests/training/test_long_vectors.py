"""Starting from vectors that are far longer than training makes them."""

import numpy as np
import pytest
from support import group_precision, train

import w2v_cli


@pytest.mark.parametrize("freeze", [False, True])
def test_long_vectors_train(corpus, model, freeze):
    short = w2v_cli.load(model)
    w2v_cli.Embeddings.from_vectors(short.words, 400 * short.converted(normalize=True).matrix).save("long.npz")
    trained = train(corpus, init="long.npz", freeze=freeze)
    assert trained.report["losses"][-1] < 1.2 * short._model.losses[-1] and group_precision(trained) > 0.95
    assert np.allclose(trained.matrix, 400 * short.converted(normalize=True).matrix) == freeze
