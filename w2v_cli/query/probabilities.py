"""The probabilities P(context | word) that a trained model implies.

The score of a pair is the dot product of the word's input vector and the context's output vector. What it means
depends on the objective: a log probability, log odds, or the log of a ratio to the noise distribution Q.
"""

import functools

import numpy as np

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.model.huffman import huffman_tree, leaf_log_probabilities
from w2v_cli.model.model import Model
from w2v_cli.query.ranking import query_slices, top

_EXP_LIMIT = 60  # Exponents within this bound neither overflow nor give slow denormal numbers.


class Predictor:
    """Turns the scores of a whole model into probabilities that sum to 1 over the vocabulary."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.traits = model.settings.traits
        self.offsets = model.biases  # What is added to each context's score.
        if self.traits.tree:
            self.tree = huffman_tree(model.vocabulary.counts)
        elif self.traits.learns_ratio_to_noise:
            # With k negatives, the optimal score is log P - log(k Q).
            self.offsets = (model.log_noise + np.log(model.settings.negative)).astype(np.float32)
            if np.isinf(self.offsets).any():
                word = model.vocabulary.words[int(self.offsets.argmin())]
                raise W2VError(
                    f"{model.settings.objective}'s probabilities need log Q, and this model's noise gave "
                    f"{excerpt(word)} no weight; train it with a --noise-file that covers every word"
                )

    def log_probabilities(self, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For some input vectors, return log P with shape (context, vector), and each vector's log normaliser."""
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

    def likeliest(self, ids: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids and the probabilities of each word's n likeliest contexts."""
        best = []
        for part in query_slices(len(ids), len(self.model)):
            logs, _ = self.log_probabilities(self.model.inputs[ids[part]])
            logs[~self.model.predictable] = -np.inf
            best.append(top(logs, n))
        best_ids, logs = map(np.vstack, zip(*best, strict=True))
        return best_ids, np.where(logs > -np.inf, np.exp(logs, dtype=np.float64), -np.inf)

    @functools.cached_property
    def _kept_shares(self) -> np.ndarray:
        """The share of its tokens that subsampling kept, for each of the first words: those that it affects."""
        kept = self.model.vocabulary.keep_probabilities(self.model.settings.sample)
        return kept[kept < 1].astype(np.float32)

    def chances_of_others(self, ids: np.ndarray) -> np.ndarray:
        """Return P(candidate | item) for recommending, with shape (item, candidate).

        Subsampling makes popular items look rarer than they are, so the probabilities are corrected for it. An item is
        never paired with itself in a basket, so that score is untrained, and is capped at the best of the others.
        """
        hidden = self.model.inputs[ids]
        subsampled = slice(len(self._kept_shares))
        if self.traits.tree:
            logs, _ = self.log_probabilities(hidden)
            table = np.ascontiguousarray(np.exp(logs).T)
            table[:, subsampled] /= self._kept_shares
            return table / table.sum(axis=1, keepdims=True)
        table = hidden @ self.model.outputs.T
        for item, row in zip(ids, table, strict=True):  # One row at a time stays in the cache.
            row += self.offsets
            own_score = row[item]
            row[item] = -np.inf
            highest = row.max() if len(row) > 1 else own_score
            row[item] = min(own_score, highest)
            self._to_chances(row, highest)
        return table

    def chances_after(self, hidden: np.ndarray) -> np.ndarray:
        """Return P(candidate | vector) for some means of input vectors, corrected for subsampling."""
        table = hidden @ self.model.outputs.T
        for row in table:
            row += self.offsets
            self._to_chances(row, row.max())
        return table

    def _to_chances(self, scores: np.ndarray, highest: float) -> None:
        """Turn one row of scores into probabilities, in place."""
        if self.traits.learns_odds:
            np.exp(np.clip(scores, -_EXP_LIMIT, _EXP_LIMIT, out=scores), out=scores)
            scores /= scores + 1
        else:
            np.exp(np.maximum(scores - highest, -_EXP_LIMIT), out=scores)
        scores[: len(self._kept_shares)] /= self._kept_shares
        scores *= 1 / scores.sum()
