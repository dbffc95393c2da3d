"""Noticing that training has diverged, so that a run stops early and writes no useless vectors."""

import math
from collections.abc import Sequence

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.model.matrix import all_finite
from w2v_cli.training.weights import Weights

# A loss has diverged if it is over this many times the one that it is compared with, plus some slack.
_WORSE = 3
_SLACK = 40  # In nats for each example, this is far more than hard text costs, and far less than divergence does.
_SLACK_FOR_BIASES = 20  # There is this much more for each nat by which the scores start away from zero.


class Diverged(W2VError):
    """The loss has exploded, or some weight is no longer finite."""

    def __init__(self, epoch: int, rate: float) -> None:
        super().__init__(
            f"training diverged in epoch {epoch}, so its vectors were not written; lower --lr from {rate:g}"
        )


class DivergenceCheck:
    """Raises Diverged when it sees the signs.

    A job's loss is compared with an untrained model's, since its stretch of the corpus may be all new words. Every
    epoch sees the same text, so an epoch's loss is also compared with the best before it.
    """

    def __init__(self, weights: Weights, rate: float) -> None:
        self._weights = weights
        self._rate = rate
        self._untrained_loss = (weights.depth or weights.network.column_count + 1) * math.log(2)
        self._slack = _SLACK + _SLACK_FOR_BIASES * float(np.abs(weights.bias_column).max())

    def check_job(self, epoch: int, loss: float, examples: int) -> None:
        limit = (_WORSE * self._untrained_loss + self._slack) * examples
        if not loss <= limit:  # NaN fails this too.
            raise Diverged(epoch, self._rate)

    def check_epoch(self, loss: float | None, earlier: Sequence[float | None]) -> None:
        limits = [self._untrained_loss, *(_WORSE * before for before in earlier if before is not None)]
        if loss is not None and loss > min(limits) + self._slack:
            raise Diverged(len(earlier) + 1, self._rate)

    def check_weights(self, epoch: int) -> None:
        if not all_finite(self._weights.network.weights):
            raise Diverged(epoch, self._rate)
