"""The reference step against TensorFlow's, as scripts/tensorflow_values.py recorded it."""

import numpy as np
import pytest
import reference
from support import FIXTURES

ARRAYS = ("inputs", "outputs", "biases")


@pytest.mark.parametrize("objective", ["nce", "sampled-logistic", "neg", "sampled-softmax"])
def test_loss_and_gradients_agree(objective):
    saved = dict(np.load(FIXTURES / "tensorflow.npz"))
    arrays = [saved[name].astype(np.float64) for name in ARRAYS]
    assert (saved["noise"] == saved["targets"][:, None]).sum(axis=1).max() > 1  # a repeated hit
    for at, (times, target, noise) in enumerate(zip(saved["members"], saved["targets"], saved["noise"], strict=True)):
        members = np.repeat(np.arange(len(times)), times)
        loss, gradients = reference.example(objective, *arrays, members, target, noise, saved["log_q"], None)
        assert loss == pytest.approx(saved[f"{objective}.loss"][at], rel=1e-5)
        for name, gradient in zip(ARRAYS, gradients, strict=True):
            assert gradient == pytest.approx(saved[f"{objective}.{name}"][at], abs=1e-5)
