"""The choices that are fixed when the training kernel is compiled."""

import math
from dataclasses import dataclass

from w2v_cli.kernels.constants import Constants

SAMPLED, EVERY_WORD, TREE_PATH = range(3)  # where a batch's shared columns come from
MAX_COLUMN_TILE = 5  # with the target, six columns of accumulators: what the vector registers hold


@dataclass(frozen=True)
class Span(Constants):
    """A run of vectors along a row that the update holds in registers at once."""

    width: int
    bias_at: int = -1  # the float in it that is the bias column, if any


@dataclass(frozen=True)
class Plan(Constants):
    lanes: int
    dim: int
    bias: bool  # kept in column `dim` of the output rows, against a constant 1 in the input rows
    cbow: bool
    columns: int
    softmax: bool
    mask_hits: bool
    column_tile: int
    staged: bool  # the hidden rows' gradient is collected apart, and added to the input rows after the update
    streams: int  # far-apart places in a chunk that one batch draws from
    run: int  # consecutive examples taken from each

    @property
    def stride(self) -> int:
        """Floats in a padded row."""
        return -(-(self.dim + self.bias) // self.lanes) * self.lanes

    @property
    def batch(self) -> int:
        return self.streams * self.run

    @property
    def batch_room(self) -> int:
        """The batch in whole vectors: the distance between columns of scores."""
        return -(-self.batch // self.lanes) * self.lanes

    @property
    def loss_width(self) -> int:
        """Vectors of scores that the loss works on at once, so that their long chains of arithmetic overlap."""
        return 1 if self.columns == TREE_PATH else math.gcd(self.batch_room // self.lanes, 2)

    @property
    def loss_rows(self) -> int:
        return self.loss_width * self.lanes

    @property
    def own_target(self) -> bool:
        """Whether each row has a positive column of its own, besides the shared ones."""
        return self.columns != TREE_PATH

    @property
    def row_tile(self) -> int:
        if self.columns == TREE_PATH:
            return 1 if self.cbow else 2
        return self.lanes // 4

    @property
    def prefetches(self) -> int:
        """Rows to prefetch for each row trained. Every CBOW example brings in a centre and a context."""
        return 0 if self.columns == TREE_PATH else 1 + self.cbow

    @property
    def body(self) -> Span:
        return Span(self.lanes // 8)

    @property
    def tail_start(self) -> int:
        step = self.body.width * self.lanes
        return (self.stride - 1) // step * step

    @property
    def tail(self) -> Span:
        width = (self.stride - self.tail_start) // self.lanes
        return Span(width, self.dim - self.tail_start if self.bias else -1)
