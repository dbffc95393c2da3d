"""The tree of hierarchical softmax. Models do not store it, so its construction is part of their format."""

import numpy as np


def huffman_tree(counts: np.ndarray) -> np.ndarray:
    """Links for V >= 2 words in falling order of count, then for the V - 1 inner nodes, root first.

    A link is 2 * parent + branch, where parent numbers the inner nodes; the root's is -1. The two lightest
    nodes are joined at each step, the lighter on branch 0. In a tie a word goes before an inner node, and a
    later word before an earlier one.
    """
    size = len(counts)
    weights, links = counts.tolist() + [0] * (size - 1), [-1] * (2 * size - 1)
    leaf, inner = size - 1, 2 * size - 2  # the lightest of each kind that has no parent yet
    for parent in range(size - 2, -1, -1):
        for branch in (0, 1):
            if leaf >= 0 and (inner == size + parent or weights[leaf] <= weights[inner]):
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner - 1
            links[child] = 2 * parent + branch
            weights[size + parent] += weights[child]
    return np.array(links, np.int32)


def leaf_log_probabilities(links: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """From scores (inner node, query) to log P (word, query): σ(score) is the chance of branch 1."""
    size = len(scores) + 1
    parents, branches = links >> 1, links & 1
    totals = np.zeros((len(links), scores.shape[1]), scores.dtype)
    level = np.array([0])
    while len(level):
        children = np.flatnonzero(np.isin(parents, level))
        signed = scores[parents[children]] * (1 - 2 * branches[children, None]).astype(scores.dtype)
        totals[children] = totals[size + parents[children]] - np.logaddexp(0, signed)
        level = children[children >= size] - size
    return totals[:size]


def path_table(links: np.ndarray) -> np.ndarray:
    """A row for each word: its depth, then the links from it up to the root, then -1s."""
    size = (len(links) + 1) // 2
    levels = [links[:size]]
    while (levels[-1] > 1).any():
        levels.append(np.where(levels[-1] < 0, -1, links[size + (levels[-1] >> 1)]))
    return np.column_stack([np.sum([level >= 0 for level in levels], axis=0, dtype=np.int32), *levels])


def node_uses(paths: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """For each inner node, the sum of the uses of the words under it."""
    totals = np.zeros(len(uses) - 1)
    for level in paths.T[1:]:
        totals += np.bincount(level[level >= 0] >> 1, uses[level >= 0], len(totals))
    return totals
