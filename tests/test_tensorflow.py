"""The kernel against TensorFlow's losses on the same noise. It runs only where TensorFlow is installed."""

import numpy as np
import pytest
from kernel_step import kernel_step, step_size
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

    def noise_counts(target, noise):
        """TensorFlow removes only the last copy of a repeated hit; a huge count silences the others."""
        counts = expected_counts[noise]
        counts[np.flatnonzero(np.equal(noise, target) & remove_hits)[:-1]] = 1e30
        return counts

    inputs, outputs, biases = variables = [tf.Variable(array, dtype=tf.float32) for array in step.before]
    with tf.GradientTape() as tape:
        loss = sum(
            getattr(tf.nn, function)(
                outputs, biases, np.array([[target]], np.int64), tf.gather(inputs, members), k, size,
                sampled_values=(np.array(noise, np.int64), expected_counts[[[target]]], noise_counts(target, noise)),
                remove_accidental_hits=remove_hits,
            )[0]
            for members, target, noise in step.examples
        )  # fmt: skip
    assert step.loss == pytest.approx(float(loss), rel=2e-3)
    gradients = [tf.convert_to_tensor(gradient).numpy() for gradient in tape.gradient(loss, variables)]
    gradients[2] *= objective != "neg"  # which has no bias
    assert step_size(step, gradients) == pytest.approx(1, abs=0.01)
