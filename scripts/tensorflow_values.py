"""Record TensorFlow's losses and gradients on fixed examples, for tests/test_tensorflow.py. Needs TensorFlow, not w2v.

python scripts/tensorflow_values.py tests/fixtures/tensorflow.npz
"""

import sys

import numpy as np
import tensorflow as tf

WORDS, DIM, NEGATIVE = 12, 4, 5
# The input words, the target and the noise: plain, with a hit, with repeated noise, with a repeated hit, and as CBOW.
EXAMPLES = [
    ([0], 1, [2, 3, 4, 5, 6]),
    ([7], 2, [9, 2, 0, 11, 7]),
    ([3], 8, [1, 1, 10, 1, 5]),
    ([5], 4, [4, 6, 4, 0, 4]),
    ([6], 6, [8, 9, 10, 11, 0]),
    ([1, 9, 9], 10, [3, 10, 2, 7, 7]),
]
REMOVES_HITS = {"nce": False, "sampled-logistic": True, "neg": True, "sampled-softmax": False}


def loss_of(objective: str, arrays: list, log_q: np.ndarray, members: list[int], target: int, noise: list[int]):
    inputs, outputs, biases = arrays
    expected = np.ones(WORDS) if objective == "neg" else np.exp(log_q)
    # TensorFlow removes only the last copy of a repeated hit; a huge count silences the others.
    counts = expected[noise]
    counts[np.flatnonzero(np.equal(noise, target) & REMOVES_HITS[objective])[:-1]] = 1e30
    function = tf.nn.sampled_softmax_loss if objective == "sampled-softmax" else tf.nn.nce_loss
    return function(
        outputs,
        biases * float(objective != "neg"),
        np.array([[target]], np.int64),
        tf.reduce_mean(tf.gather(inputs, members), axis=0, keepdims=True),
        NEGATIVE,
        WORDS,
        sampled_values=(np.array(noise, np.int64), np.float32([[expected[target]]]), np.float32(counts)),
        remove_accidental_hits=REMOVES_HITS[objective],
    )[0]


def main(path: str) -> None:
    random = np.random.default_rng(0)
    arrays = [random.normal(size=shape).astype(np.float32) for shape in ((WORDS, DIM), (WORDS, DIM), WORDS)]
    log_q = np.log(NEGATIVE * random.dirichlet(np.ones(WORDS)))
    members, targets, noise = zip(*EXAMPLES, strict=True)
    values = dict(zip(("inputs", "outputs", "biases"), arrays, strict=True))
    values |= {"log_q": log_q, "targets": targets, "noise": noise, "version": tf.__version__}
    values["members"] = [np.bincount(some, minlength=WORDS) for some in members]  # how often each word is an input
    for objective in REMOVES_HITS:
        rows = []
        for example in EXAMPLES:
            variables = list(map(tf.Variable, arrays))
            with tf.GradientTape() as tape:
                loss = loss_of(objective, variables, log_q, *example)
            rows.append([tf.convert_to_tensor(part).numpy() for part in (loss, *tape.gradient(loss, variables))])
        for name, column in zip(("loss", "inputs", "outputs", "biases"), zip(*rows, strict=True), strict=True):
            values[f"{objective}.{name}"] = np.array(column)
    np.savez_compressed(path, **values)


if __name__ == "__main__":
    main(sys.argv[1])
