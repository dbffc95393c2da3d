"""The Huffman tree of hierarchical softmax.

Models do not store the tree, so the way it is built is part of their format.

A tree over V words is an array of 2V - 1 links: one for each word, and then one for each of the V - 1 inner nodes,
root first. A node's link is 2 * parent + branch, where parent counts among the inner nodes and branch is 0 or 1. The
root's link is -1.
"""

import numpy as np


def huffman_tree(counts: np.ndarray) -> np.ndarray:
    """Return the links of the tree for at least two words, whose counts are in falling order.

    Each step joins the two lightest nodes, with the lighter on branch 0. In a tie, a word goes before an inner node,
    and a later word before an earlier one.
    """
    size = len(counts)
    weights = counts.tolist() + [0] * (size - 1)
    links = [-1] * (2 * size - 1)
    # These are the lightest word and the lightest inner node that have no parent yet.
    leaf = size - 1
    inner = 2 * size - 2
    for parent in range(size - 2, -1, -1):
        for branch in (0, 1):
            # When `inner` has reached the parent itself, no finished inner node is waiting.
            if leaf >= 0 and (inner == size + parent or weights[leaf] <= weights[inner]):
                child = leaf
                leaf -= 1
            else:
                child = inner
                inner -= 1
            links[child] = 2 * parent + branch
            weights[size + parent] += weights[child]
    return np.array(links, np.int32)


def leaf_log_probabilities(links: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the log probability of each word (row) for each query (column).

    `scores` has a row for each inner node, and σ(score) is the probability of taking that node's branch 1. The log
    probabilities are summed down from the root, one level of the tree at a time.
    """
    size = len(scores) + 1
    parents = links >> 1
    branches = links & 1
    totals = np.zeros((len(links), scores.shape[1]), scores.dtype)
    level = np.array([0])
    while len(level):
        children = np.flatnonzero(np.isin(parents, level))
        # The log probability is -log(1 + exp(score)) on branch 0, and -log(1 + exp(-score)) on branch 1.
        signed = scores[parents[children]] * (1 - 2 * branches[children, None]).astype(scores.dtype)
        totals[children] = totals[size + parents[children]] - np.logaddexp(0, signed)
        level = children[children >= size] - size
    return totals[:size]


def path_table(links: np.ndarray) -> np.ndarray:
    """Return a row for each word, which holds its depth and then the links from it up to the root, padded with -1."""
    size = (len(links) + 1) // 2
    levels = [links[:size]]
    while (levels[-1] > 1).any():  # Links 0 and 1 lead to the root.
        levels.append(np.where(levels[-1] < 0, -1, links[size + (levels[-1] >> 1)]))
    depths = np.sum([level >= 0 for level in levels], axis=0, dtype=np.int32)
    return np.column_stack([depths, *levels])


def node_uses(paths: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Return how often each inner node is used, given the `path_table` and how often each word is used."""
    totals = np.zeros(len(uses) - 1)
    for level in paths.T[1:]:
        totals += np.bincount(level[level >= 0] >> 1, uses[level >= 0], len(totals))
    return totals
