"""A Markov chain with known probabilities, and the distance of a trained model from its optimum on that chain."""

import functools

import numpy as np
from support import DIM

import w2v_cli
from w2v_cli.query.probabilities import Predictor

# A symmetric joint distribution makes a reversible chain, which looks the same in both directions.
JOINT = np.array([[24, 9, 2, 3, 2], [9, 3, 6, 1, 2], [2, 6, 2, 4, 1], [3, 1, 4, 1, 2], [2, 2, 1, 2, 3]])
CHAIN = JOINT / JOINT.sum(axis=1, keepdims=True)
TOLERANCE = 0.08  # in log space; dropping log Q or its k is off by up to log 5 = 1.6


@functools.cache
def walk():
    edges, states = CHAIN.cumsum(axis=1).tolist(), [0]
    for draw in np.random.default_rng(0).random(400_000).tolist():
        states.append(sum(draw > edge for edge in edges[states[-1]][:-1]))
    return states


def planted(window):
    """A dynamic window reaches distance d in window - d + 1 of its draws."""
    mixed = sum((window - d + 1) * np.linalg.matrix_power(CHAIN, d) for d in range(1, window + 1))
    return mixed / mixed.sum(axis=1, keepdims=True)


def fit(**options):
    """F, Q and the predicted probabilities, with rows and columns in the chain's order."""
    options = {"threads": 1, "weight_decay": 0, "row_rates": False} | options  # Weight decay moves the optimum.
    model = w2v_cli.train([walk()], dim=DIM, sample=0, epochs=24, lr=0.007, **options)._model
    order = [model.vocabulary.words.index(str(state)) for state in range(len(CHAIN))]
    scores = model.inputs[order] @ model.outputs[order].T + model.biases[order]
    predicted = np.exp(Predictor(model).log_probabilities(model.inputs[order])[0][order].T)
    return scores, model.settings.negative * np.exp(model.log_noise[order]), predicted


def optimum_errors(objective, window, **options):
    """The largest, in the scores or in the log probabilities."""
    scores, expected_counts, predicted = fit(objective=objective, window=window, **options)
    truth = planted(window)
    odds = truth / (1 - truth)
    optimum = np.log(
        {"neg": odds / expected_counts, "sampled-logistic": odds, "full-logistic": odds}.get(objective, truth)
    )
    errors = scores - optimum
    if objective.endswith("softmax"):
        errors -= errors.mean(axis=1, keepdims=True)
    return max(np.abs(errors).max(), np.abs(np.log(predicted / truth)).max())
