"""The choices that are fixed when the training kernel is compiled."""

import math
from dataclasses import dataclass, replace

from w2v_cli.kernels.compiler.constants import Constants

SAMPLED, EVERY_WORD, TREE_PATH = range(3)  # where a batch's shared columns come from
MAX_COLUMN_TILE = 5  # with the target, six columns of accumulators: what the vector registers hold


@dataclass(frozen=True)
class Span(Constants):
    """A run of vectors along a row that is held in registers at once."""

    width: int


@dataclass(frozen=True)
class Spans(Constants):
    """A row cut into spans like `body`, and from the float `last_start` on, a last one."""

    body: Span
    last_start: int
    last: Span

    @property
    def several(self) -> bool:
        return self.last_start > 0

    @classmethod
    def of(cls, vectors: int, lanes: int, widest: int) -> "Spans":
        count = -(-vectors // widest)
        width = -(-vectors // count)
        return cls(Span(width), (count - 1) * width * lanes, Span(vectors - (count - 1) * width))


@dataclass(frozen=True)
class Plan(Constants):
    lanes: int
    dim: int
    bias: bool
    cbow: bool
    columns: int
    softmax: bool
    mask_hits: bool
    self_noise: bool  # a word is also set against itself, as extra noise
    has_row_rates: bool  # rows have rates of their own
    column_tile: int
    multi_tile: bool  # there may be several tiles of columns, so the hidden rows' gradient is collected apart
    streams: int  # far-apart places in a chunk that one batch draws from
    run: int  # consecutive examples taken from each
    path_capacity: int = 0  # for a tree, at least its depth
    has_features: bool = False
    blocks: bool = False  # for the repeatable schedule, whose batches may leave out one of these:
    targets: bool = True
    has_negatives: bool = True

    @property
    def pulling(self) -> "Plan":
        return self if self.softmax else replace(self, has_negatives=False, multi_tile=False)

    @property
    def pushing(self) -> "Plan":
        return replace(self, targets=False)

    @property
    def tree(self) -> bool:
        return self.columns == TREE_PATH

    @property
    def columns_in_registers(self) -> bool:
        """Whether there is one tile of columns, which stays in registers."""
        return self.has_negatives and not self.multi_tile

    @property
    def ragged(self) -> bool:
        """Whether a batch's last tile of columns may be partly padding."""
        return self.multi_tile or self.tree or self.blocks

    @property
    def bias_gap(self) -> int:
        """Redealt neighbours go to different threads, which must not share a cache line."""
        return 16 if self.blocks and self.softmax else 1

    @property
    def stride(self) -> int:
        """Floats in a padded row."""
        return -(-self.dim // self.lanes) * self.lanes

    @property
    def pitch(self) -> int:
        """From a word's row to the next word's. Its two rows lie together, so fetching both looks up one page.

        Blocks use them at different times, so there the matrices lie apart.
        """
        return self.stride if self.blocks else 2 * self.stride

    @property
    def batch(self) -> int:
        return self.streams * self.run

    @property
    def batch_capacity(self) -> int:
        """A batch's rows in whole vectors: the distance between columns of scores."""
        return -(-(self.path_capacity or self.batch) // self.lanes) * self.lanes

    @property
    def batch_vectors(self) -> int:
        return self.batch_capacity // self.lanes

    @property
    def loss_width(self) -> int:
        """Vectors of scores that the loss works on at once, so that their long chains of arithmetic overlap."""
        return 1 if self.columns == TREE_PATH else math.gcd(self.batch_vectors, 2)

    @property
    def loss_rows(self) -> int:
        return self.loss_width * self.lanes

    @property
    def own_target(self) -> bool:
        """Whether each row has a positive column of its own, besides the shared ones."""
        return self.targets and not self.tree

    @property
    def row_tile(self) -> int:
        return self.lanes // 4

    @property
    def mean_rows(self) -> bool:
        """CBOW's means are a batch's rows, except against a tree, whose nodes are the rows."""
        return self.cbow and self.own_target

    @property
    def separate_gradient(self) -> bool:
        """Whether a hidden row's change is needed by itself, and so cannot be added to the row as it comes."""
        return self.mean_rows or self.has_row_rates

    @property
    def prefetches(self) -> int:
        """Rows to prefetch for each row trained. Every CBOW example brings in a centre and a context."""
        return 1 + (self.mean_rows or (self.blocks and self.targets))

    @property
    def spans(self) -> Spans:
        """For the update, which holds a tile of columns' changes. There are twice as many registers as lanes."""
        if not self.has_negatives:
            return Spans.of(self.stride // self.lanes, self.lanes, self.lanes // 4)
        return Spans.of(self.stride // self.lanes, self.lanes, self.lanes // (4 if self.multi_tile else 8))

    @property
    def long_spans(self) -> Spans:
        """For work on one row at a time."""
        return Spans.of(self.stride // self.lanes, self.lanes, 13)
