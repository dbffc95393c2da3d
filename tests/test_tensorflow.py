"""The kernel against TensorFlow's losses on the same noise. It runs only where TensorFlow is installed."""

import numpy as np
import pytest
from kernel_step import kernel_step
from support import DIM

tf = pytest.importorskip("tensorflow")


@pytest.mark.parametrize(
    ("objective", "function", "remove_hits"),
    [
        ("nce", "nce_loss", False),
        ("sampled-logistic", "nce_loss", True),
        ("neg", "nce_loss", True),
        ("sampled-softmax", "sampled_softmax_loss", False),
    ],
)
def test_loss_and_gradients_agree(objective, function, remove_hits):
    size, k = 301, 5
    lines = [*np.random.default_rng(0).integers(size, size=(250, 2)).tolist(), *([i, i + 1] for i in range(0, 24, 2))]
    step = kernel_step(lines, size, objective=objective, dim=DIM, window=1, negative=k)
    assert any(target in noise for _, target, noise in step.examples)
    expected_counts = np.ones(size, np.float32) if objective == "neg" else np.exp(step.log_q, dtype=np.float32)
    inputs, outputs, biases = variables = [tf.Variable(array, dtype=tf.float32) for array in step.before]
    with tf.GradientTape() as tape:
        loss = sum(
            getattr(tf.nn, function)(
                outputs, biases, np.array([[target]], np.int64), tf.gather(inputs, members), k, size,
                sampled_values=(np.array(noise, np.int64), expected_counts[[[target]]], expected_counts[noise]),
                remove_accidental_hits=remove_hits,
            )[0]
            for members, target, noise in step.examples
        )  # fmt: skip
    assert step.loss == pytest.approx(float(loss), rel=1e-3)
    trained = variables[:2] if objective == "neg" else variables
    for ours, theirs in zip(step.descent, tape.gradient(loss, trained), strict=False):
        assert ours == pytest.approx(tf.convert_to_tensor(theirs).numpy(), rel=0.02, abs=0.02)
