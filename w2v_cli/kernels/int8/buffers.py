"""The compile-time plan of the int8 kernel, and the buffers in which a thread trains one tile.

A tile's **inputs** are the input rows of up to TILE consecutive tokens. Its **columns** are output rows: first those of
the same tokens and of `margin` more on each side, and then those of the noise words.

A dot product instruction sums four products of bytes into each 32-bit lane, so the bytes of a row are kept twice:

- **By dimension**, for the scores. A lane holds four consecutive dimensions of one row, and the next lane holds the
  same four of the next row.
- **By quad**, for the gradients. A quad is four consecutive rows. A lane holds one dimension of all four, and the next
  lane holds their next dimension.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.compiler.integers import LARGEST_UNSIGNED
from w2v_cli.kernels.plan import RowLayout, Spans
from w2v_cli.kernels.state import Network, aligned_zeros

TILE = 64  # A tile has at most this many tokens.
DITHER_PERIOD = 1024  # The table of rounding offsets repeats after this many.
REPEAT_SLOTS = 2048  # A tile's words are counted in a hash table of this many slots.
# A tile sums all of its gradients from the same weights, which overshoots if one row takes too many of them. These
# bound the learning rate times the weights that a row may take as a token, and as a noise word.
WORD_LIMIT = 2.5
NOISE_LIMIT = 3.0
# The copies of a word are its occurrences in one tile. They all push the noise words the same way, as one token would
# at a higher rate, which matters in a walk that stays among a few nodes. This bounds the mean number of a token's
# copies, times the run's load, which is its first learning rate times a token's negatives. The bound is not relaxed as
# the rate falls, or the steps would never become small.
COPIES_LIMIT = 2.0
# In ordinary text a token has less than one other copy on average. That much is allowed anyway, up to this load.
TEXT_LOAD = 4.5


@dataclass(frozen=True)
class TilePlan(RowLayout):
    """The description of one variant of the int8 kernel. The window and the noise count are not part of it."""

    instruction: int  # The way to multiply bytes: see `compiler.integers`.
    bias: bool  # If set, each output row has a bias.
    mask_hits: bool  # If set, a noise word is ignored for any pair whose target it is.
    self_noise: bool  # If set, a word is also trained against itself, as an extra negative.
    has_row_rates: bool  # If set, each row has its own factor on the learning rate.
    has_features: bool  # If set, an input vector is the mean of several rows: see `features`.

    @property
    def dimension_groups(self) -> int:
        """The number of groups of four dimensions in a row, rounded up to an even number."""
        return -(-self.dim // 8) * 2

    @property
    def width(self) -> int:
        """The number of vectors of tokens that are scored at once."""
        return 4

    @property
    def block(self) -> int:
        """The number of tokens that are scored at once."""
        return self.width * self.lanes

    @property
    def noise_at_once(self) -> int:
        """The number of noise words that are scored at once."""
        return self.lanes // 4

    @property
    def rows_at_once(self) -> int:
        """The number of rows whose gradients are summed at once, so that they share their loads."""
        return 2 if self.lanes == 16 else 1

    @property
    def spans(self) -> Spans:
        """The spans in which a row's gradient is summed."""
        return Spans.of(self.stride // self.lanes, self.lanes, 7)


class Tile(NamedTuple):
    """The shape of a tile, and one thread's buffers for it.

    A step is the coefficient of one pair's gradient, quantised to a whole number of 1 / `step_unit`.
    """

    window: int  # A token's furthest neighbour is this far away.
    margin: int  # The window rounded up to an even number, which makes the columns whole quads.
    band_quads: int  # A token's neighbours lie within this many quads, which is an even number.
    noise_count: int  # A tile has this many noise words, which is a multiple of 8.
    noise_share: float  # Each weighs this much, for each unit of a token's neighbour weights.
    full_weight: float  # The sum of a token's neighbour weights, in the middle of a line.
    word_budget: float  # A tile ends before the learning rate times one word's repeats would exceed this.
    noise_budget: float  # It also ends before the learning rate times its length would exceed this.
    most_copies: float  # A tile's tokens have at most this many other copies in it, on average.
    step_unit: float  # A weight of 1 is this many steps.
    offset_weights: np.ndarray  # The weight, in steps, of the neighbour at each offset from -window on.
    dither: np.ndarray  # These are numbers spread evenly over (0, 1), in random order.

    noise: np.ndarray  # The rows of this tile's noise words, and then those of the next tile's.
    repeats: np.ndarray  # This counts the tile's tokens by the hash of their word.
    input_lines: np.ndarray  # Each input's line number, or one that matches no line past the tile's end.

    inputs_by_dimension: np.ndarray  # These bytes are signed. Groups of dimensions lie TILE apart.
    columns_by_dimension: np.ndarray  # These bytes have BYTE_OFFSET added. Groups lie `column_gap` apart.
    column_gap: int
    inputs_by_quad: np.ndarray  # These bytes are signed. Quads lie `plan.stride` apart.
    columns_by_quad: np.ndarray  # So are these.

    # Entry (margin + offset) * band_gap + t is the score, and later the step, of input t with its neighbour at that
    # offset. All other entries are zero, including some before the first.
    band: np.ndarray
    band_gap: int
    noise_steps: np.ndarray  # Entry j * TILE + t is the score, and later the step, of input t with noise word j.
    score_offsets: np.ndarray  # What BYTE_OFFSET adds to each input's scores, negated.

    # These three hold the steps as bytes, four to a lane, in the order of the quads that they multiply.
    steps_of_inputs: np.ndarray  # Entry q * band_gap + t is for input t and its quad q. Noise follows the band.
    steps_of_neighbours: np.ndarray  # Entry q * band_gap + c is for column c and its quad q of inputs.
    steps_of_noise: np.ndarray  # Entry j * TILE / 4 + q is for noise word j and quad q of the inputs.

    token_weights: np.ndarray  # The sum of each input's neighbour weights, in steps.
    biases: np.ndarray  # Each neighbour column's bias, and later its summed steps.
    noise_sums: np.ndarray  # The sum of each noise word's steps, which moves its bias.
    self_offsets: np.ndarray  # Each input's correction for self-noise.
    self_steps: np.ndarray  # Each input's score against itself, and later 1 if it takes a self-noise step.


def new_tile(
    plan: TilePlan, network: Network, offset_weights: np.ndarray, negatives: int, noise_count: int, rate: float
) -> Tile:
    """Allocate one thread's buffers.

    `offset_weights` gives the chance that a token is paired with its neighbour at each offset from -window to window.
    The `noise_count` noise words of a tile stand for `negatives` noise words with each of those pairs. `rate` is
    the learning rate at the start of the run.
    """
    window = len(offset_weights) // 2
    margin = window + window % 2
    band_quads = (margin // 2 + 2) // 2 * 2
    neighbours = _round_up(TILE + 2 * margin, plan.block)
    band_gap = _round_up(TILE + 4 * band_quads + plan.lanes, 16)
    column_gap = _round_up(TILE + 2 * margin + noise_count, 16)
    noise_share = negatives / noise_count
    full_weight = float(offset_weights.sum())
    load = rate * negatives * full_weight
    fastest_output = max(float(network.rates[1::2].max()), 1.0)
    if network.weight_decay:  # It keeps the rows short, so that the same steps move the scores less.
        fastest_output = max(fastest_output / 2, 1.0)
    # A step with its dither must stay under the largest byte plus one, whatever the rounding of float32.
    step_unit = (LARGEST_UNSIGNED - 0.01) / max(offset_weights.max(), noise_share * full_weight)
    dither = (np.random.RandomState(0).permutation(DITHER_PERIOD) + 0.5) / DITHER_PERIOD
    return Tile(
        window=window,
        margin=margin,
        band_quads=band_quads,
        noise_count=noise_count,
        noise_share=noise_share,
        full_weight=full_weight,
        word_budget=WORD_LIMIT / full_weight,
        noise_budget=NOISE_LIMIT / (full_weight * max(noise_share, network.column_load) * fastest_output),
        most_copies=max(COPIES_LIMIT / load - 1, min(TEXT_LOAD / load, 1.0)),
        step_unit=float(step_unit),
        offset_weights=(offset_weights * step_unit).astype(np.float32),
        dither=np.resize(dither, DITHER_PERIOD + TILE).astype(np.float32),
        noise=_integers(2 * noise_count),
        repeats=_integers(REPEAT_SLOTS // 4).view(np.uint8),
        input_lines=_integers(TILE),
        inputs_by_dimension=_integers(plan.stride // 4 * TILE),
        columns_by_dimension=_integers(plan.stride // 4 * column_gap),
        column_gap=column_gap,
        inputs_by_quad=_integers((TILE // 4 + band_quads) * plan.stride, before=margin // 2 * plan.stride),
        columns_by_quad=_integers((column_gap // 4 + band_quads) * plan.stride),
        band=_integers((4 * band_quads + 2) * band_gap, before=4 * band_gap * 2),
        band_gap=band_gap,
        noise_steps=_integers(noise_count * TILE),
        score_offsets=aligned_zeros(TILE),
        steps_of_inputs=_integers((band_quads + noise_count // 4) * band_gap),
        steps_of_neighbours=_integers(band_quads * band_gap),
        steps_of_noise=_integers(noise_count * TILE // 4),
        token_weights=aligned_zeros(TILE),
        biases=aligned_zeros(neighbours),
        noise_sums=aligned_zeros(noise_count),
        self_offsets=aligned_zeros(TILE),
        self_steps=_integers(TILE),
    )


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _integers(size: int, before: int = 0) -> np.ndarray:
    """Return `size` int32 zeros that start on a cache line, with at least `before` more at negative indices."""
    before = _round_up(before, 16)
    return aligned_zeros(before + size).view(np.int32)[before:]
