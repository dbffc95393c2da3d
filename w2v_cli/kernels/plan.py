"""The choices that are fixed when a training kernel is compiled, and the sizes that follow from them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from w2v_cli.kernels.compiler.constants import Constants

Real = float | np.floating  # Kernels pass both 64-bit and 32-bit floats.
# A batch shares sampled noise words, the whole vocabulary, or the nodes on a path of the Huffman tree.
SAMPLED, EVERY_WORD, TREE_PATH = range(3)
MAX_COLUMN_TILE = 5  # With the target, this makes six columns of accumulators, which fill the vector registers.


@dataclass(frozen=True)
class Span(Constants):
    """A run of consecutive SIMD vectors in a row, which a loop holds in registers at once."""

    width: int  # The number of vectors.


@dataclass(frozen=True)
class Spans(Constants):
    """The division of a row into spans: any number like `body`, and then `last`, which may be narrower."""

    body: Span
    last_start: int  # The last span starts this many floats into the row.
    last: Span

    @property
    def several(self) -> bool:
        """Whether any span comes before the last."""
        return self.last_start > 0

    @classmethod
    def of(cls, vectors: int, lanes: int, widest: int) -> "Spans":
        """Divide a row of `vectors` vectors into the fewest spans of at most `widest`, of about equal width."""
        count = -(-vectors // widest)
        width = -(-vectors // count)
        before_last = (count - 1) * width
        return cls(body=Span(width), last_start=before_last * lanes, last=Span(vectors - before_last))


@dataclass(frozen=True)
class RowLayout(Constants):
    """The way that rows lie in memory, on which all training kernels agree."""

    lanes: int  # A SIMD vector holds this many floats.
    dim: int

    @property
    def stride(self) -> int:
        """The number of floats in a row, padded to whole vectors."""
        return -(-self.dim // self.lanes) * self.lanes

    @property
    def pitch(self) -> int:
        """The distance in floats from a word's row to the next word's row in the same matrix.

        A word's input and output rows lie together, so that fetching both looks up one page.
        """
        return 2 * self.stride

    @property
    def long_spans(self) -> Spans:
        """The spans for loops that hold only one row at a time."""
        return Spans.of(self.stride // self.lanes, self.lanes, 13)


@dataclass(frozen=True)
class Plan(RowLayout):
    """The description of one variant of the float kernel.

    A kernel sees every field and property as a constant, and code under a false `if plan.flag:` is not compiled. Rows
    and columns are those of a batch's matrix of scores (see `Batch`), and a tile is a few of either that are processed
    together.
    """

    bias: bool  # If set, each output row has a bias.
    cbow: bool  # If set, the architecture is CBOW. Otherwise it is skip-gram.
    columns: int  # This is SAMPLED, EVERY_WORD or TREE_PATH.
    softmax: bool  # If set, the loss is a softmax. Otherwise it is logistic.
    mask_hits: bool  # If set, a noise word is ignored for any example whose target it is.
    self_noise: bool  # If set, a word is also trained against itself, as an extra negative.
    has_row_rates: bool  # If set, each row has its own factor on the learning rate.
    column_tile: int  # A tile has this many columns.
    multi_tile: bool  # If set, a batch may have several tiles of columns.
    streams: int  # A batch takes examples from this many far-apart places in a chunk.
    run: int  # It takes this many consecutive examples from each.
    path_capacity: int = 0  # For a tree, this is at least its depth. Otherwise it is 0.
    has_features: bool = False  # If set, an input vector is the mean of several rows: see `features`.
    gathers: bool = False  # If set, a batch is trained on gathered copies of its vectors: see `gathered`.
    adagrad: bool = False  # If set, those copies' gradients are applied by Adagrad.
    blocks: bool = False  # If set, the kernel is for the repeatable scheduler: see `blocks`.
    targets: bool = True  # This is false only for that scheduler's negative batches.
    has_negatives: bool = True  # This is false only for its positive batches under a logistic loss.

    @property
    def for_positives(self) -> "Plan":
        """The plan for a block's positive batches. Only those of a softmax have negatives too."""
        return self if self.softmax else replace(self, has_negatives=False, multi_tile=False)

    @property
    def for_negatives(self) -> "Plan":
        """The plan for a block's negative batches, which have no targets."""
        return replace(self, targets=False)

    @property
    def tree(self) -> bool:
        """Whether the objective is hierarchical softmax."""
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
        """The distance in floats between two words' biases.

        Reshuffled parts put neighbouring words on different threads, which must not share a cache line.
        """
        return 16 if self.blocks and self.softmax else 1

    @property
    def pitch(self) -> int:
        """As in `RowLayout`, but blocks use a word's two rows at different times, so their matrices lie apart."""
        return self.stride if self.blocks else super().pitch

    @property
    def batch(self) -> int:
        """The number of examples in a full batch."""
        return self.streams * self.run

    @property
    def batch_capacity(self) -> int:
        """The most rows that a batch can have, padded to whole vectors. Columns of scores lie this far apart."""
        return -(-(self.path_capacity or self.batch) // self.lanes) * self.lanes

    @property
    def batch_vectors(self) -> int:
        """The number of vectors in a column of scores."""
        return self.batch_capacity // self.lanes

    @property
    def loss_width(self) -> int:
        """The number of vectors that the loss works on at once, so that their long chains of arithmetic overlap."""
        return 1 if self.columns == TREE_PATH else math.gcd(self.batch_vectors, 2)

    @property
    def loss_rows(self) -> int:
        """The number of rows that the loss works on at once."""
        return self.loss_width * self.lanes

    @property
    def own_target(self) -> bool:
        """Whether each row has a positive column of its own, besides the shared ones."""
        return self.targets and not self.tree

    @property
    def row_tile(self) -> int:
        """The number of rows that are scored at once."""
        return self.lanes // 4

    @property
    def mean_rows(self) -> bool:
        """Whether a batch's rows are CBOW's means or gathered copies. Against a tree, the nodes are the rows."""
        return (self.cbow or self.gathers) and self.own_target

    @property
    def separate_gradient(self) -> bool:
        """Whether a hidden row's change is needed by itself, and so cannot be added to the row as it comes."""
        return self.mean_rows or self.has_row_rates

    @property
    def prefetches(self) -> int:
        """The number of rows to prefetch for each row that is trained.

        It is 2 where each example brings in both a new input and a new target.
        """
        return 2 if self.mean_rows or (self.blocks and self.targets) else 1

    @property
    def spans(self) -> Spans:
        """The spans for `update`, which are narrow because it holds one for every column of a tile.

        The widths assume twice as many registers as lanes, as both AVX2 and AVX-512 have.
        """
        if not self.has_negatives:
            return Spans.of(self.stride // self.lanes, self.lanes, self.lanes // 4)
        return Spans.of(self.stride // self.lanes, self.lanes, self.lanes // (4 if self.multi_tile else 8))
