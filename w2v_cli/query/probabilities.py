"""P(context | word), recovered from the scores F in the way that each objective's optimum dictates."""

import functools

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.huffman import huffman_tree, leaf_log_probabilities
from w2v_cli.model.model import Model
from w2v_cli.query.ranking import query_slices, top

_EXP_LIMIT = 60  # keeps clear of overflow, and of slow denormal numbers


class Predictor:
    def __init__(self, model: Model) -> None:
        self.model, self.traits = model, model.settings.traits
        self.offsets = model.biases
        if self.traits.tree:
            self.tree = huffman_tree(model.vocabulary.counts)
        elif self.traits.learns_ratio_to_noise:
            self.offsets = (model.log_noise + np.log(model.settings.negative)).astype(np.float32)
            if np.isinf(self.offsets).any():
                word = model.vocabulary.words[int(self.offsets.argmin())]
                raise W2VError(
                    f"{model.settings.objective}'s probabilities need log Q, and this model's noise gave "
                    f"{excerpt(word)} no weight; train it with a --noise-file that covers every word"
                )

    def log_probabilities(self, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For rows of input vectors: log P as (word, row), and the log Z that normalising took off each row."""
        scores = self.model.outputs @ hidden.T
        if self.traits.tree:
            scores = leaf_log_probabilities(self.tree, scores[:-1])
        else:
            scores += self.offsets[:, None]
        if self.traits.learns_odds:
            # These are log odds, so log P = log σ(score).
            scores = np.minimum(scores, 0) - np.log1p(np.exp(-np.abs(scores)))
        highest = scores.max(axis=0)
        scores -= highest
        log_sum = np.log(np.exp(scores).sum(axis=0, dtype=np.float64))
        scores -= log_sum.astype(np.float32)
        return scores, highest + log_sum

    @functools.cached_property
    def _thinned(self) -> np.ndarray:
        """The share that subsampling kept of each of the commonest words."""
        keep = self.model.vocabulary.keep_probabilities(self.model.settings.sample)
        return keep[keep < 1].astype(np.float32)

    def chances_of_others(self, ids: np.ndarray) -> np.ndarray:
        """P(word | id) as (id, word), in the lines as they were before subsampling.

        In a basket an item is never its own partner, so that score counts for no more than the best of the others.
        """
        hidden = self.model.inputs[ids]
        if self.traits.tree:
            table = np.ascontiguousarray(np.exp(self.log_probabilities(hidden)[0]).T)
            table[:, : len(self._thinned)] /= self._thinned
            return table / table.sum(axis=1, keepdims=True)
        table = hidden @ self.model.outputs.T
        for own, row in zip(ids, table, strict=True):  # a row at a time stays in the cache
            row += self.offsets
            score, row[own] = row[own], -np.inf
            highest = row.max() if len(row) > 1 else score
            row[own] = min(score, highest)
            if self.traits.learns_odds:
                np.exp(np.clip(row, -_EXP_LIMIT, _EXP_LIMIT, out=row), out=row)
                row /= row + 1
            else:
                np.exp(np.maximum(row - highest, -_EXP_LIMIT), out=row)
            row[: len(self._thinned)] /= self._thinned
            row *= 1 / row.sum()
        return table

    def likeliest(self, ids: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """For each word, the ids and probabilities of its n likeliest contexts."""
        parts = query_slices(len(ids), len(self.model.vocabulary))
        found = [top(self.log_probabilities(self.model.inputs[ids[part]])[0], n) for part in parts]
        return np.vstack([best for best, _ in found]), np.exp(np.vstack([logs for _, logs in found]), dtype=np.float64)
