"""Whether training has diverged."""

import math
from collections.abc import Sequence

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.model.matrix import all_finite
from w2v_cli.training.ledger import Outcome
from w2v_cli.training.weights import Weights

_WORSE = 3  # times the yardstick
_SLACK = 40  # nats an example: far more than hard text costs, and far less than a diverged model loses
_SLACK_FOR_OFFSETS = 20  # more, for each nat that the scores start away from zero


class Diverged(W2VError):
    def __init__(self, epoch: int, rate: float) -> None:
        super().__init__(
            f"training diverged in epoch {epoch}, so its vectors were not written; lower --lr from {rate:g}"
        )


class Guard:
    """A job is judged against an untrained model, since its stretch of the corpus may be all new words.

    Epochs see the same text, so each is judged against the best before it.
    """

    def __init__(self, weights: Weights, rate: float) -> None:
        self._weights, self._rate = weights, rate
        self._untrained = (weights.depth or weights.network.column_count + 1) * math.log(2)
        self._slack = _SLACK + _SLACK_FOR_OFFSETS * float(np.abs(weights.bias_column).max())

    def check_job(self, epoch: int, outcome: Outcome) -> None:
        if not outcome.loss <= (_WORSE * self._untrained + self._slack) * outcome.measured:
            raise Diverged(epoch, self._rate)

    def check_epoch(self, loss: float | None, earlier: Sequence[float | None]) -> None:
        limit = min([self._untrained, *(_WORSE * before for before in earlier if before is not None)]) + self._slack
        if loss is not None and loss > limit:
            raise Diverged(len(earlier) + 1, self._rate)

    def check_weights(self, epoch: int) -> None:
        if not all_finite(self._weights.network.weights):
            raise Diverged(epoch, self._rate)
