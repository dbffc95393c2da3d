"""The mathematics of one example, plainly and in float64."""

import numpy as np


def softplus(x):
    return np.logaddexp(0, x)


def example(objective, inputs, outputs, biases, members, target, noise, log_q, tree):
    """The loss of predicting `target` from the mean of `members`, and its gradients for the three arrays."""
    size, hidden = len(inputs), inputs[members].mean(axis=0)
    if objective == "hierarchical-softmax":
        classes, labels, link = [], [], tree[target]
        while link >= 0:
            classes, labels, link = [*classes, link >> 1], [*labels, link & 1], tree[size + (link >> 1)]
    else:
        negatives = range(size) if objective.startswith("full") else noise
        if objective not in ("nce", "sampled-softmax"):
            negatives = [word for word in negatives if word != target]
        classes, labels = [target, *negatives], [1] + [0] * len(negatives)
    classes, labels = np.array(classes), np.array(labels)

    has_bias = objective not in ("neg", "hierarchical-softmax")
    scores = outputs[classes] @ hidden + has_bias * biases[classes]
    if objective in ("nce", "sampled-logistic", "sampled-softmax"):
        scores = scores - log_q[classes]
    if objective in ("sampled-softmax", "full-softmax"):
        log_z = np.logaddexp.reduce(scores)
        loss, slopes = log_z - scores[0], np.exp(scores - log_z) - labels
    else:
        loss, slopes = softplus(scores * (1 - 2 * labels)).sum(), np.exp(-softplus(-scores)) - labels

    gradients = [np.zeros_like(array) for array in (inputs, outputs, biases)]
    np.add.at(gradients[0], members, slopes @ outputs[classes] / len(members))
    np.add.at(gradients[1], classes, np.outer(slopes, hidden))
    np.add.at(gradients[2], classes, has_bias * slopes)
    return loss, gradients


def windows(lines, reach, forward=False):
    """Each centre that has contexts, with them."""
    for line in lines:
        for at, centre in enumerate(line):
            contexts = line[max(0, at - reach) : at] + ([] if forward else line[at + 1 : at + 1 + reach])
            if contexts:
                yield contexts, centre
