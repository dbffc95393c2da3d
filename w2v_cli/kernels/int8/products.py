"""The three matrix products of a tile, and the quantising of the rows that they multiply.

    scores = inputs · columnsᵀ;   inputs += steps · columns;   columns += stepsᵀ · inputs

The factors are bytes and the sums are exact 32-bit integers. The model stays in float32, and each row's summed
gradient is added to it there. `buffers` describes the layouts.
"""

from typing import NamedTuple

import numpy as np

from w2v_cli.kernels.compiler.integers import (
    BYTE_OFFSET,
    add_byte_product,
    add_dots,
    broadcast_integers,
    clip_bytes,
    farther_bytes,
    filled_integers,
    largest_byte,
    load_integers,
    store_fours,
    store_rows,
    to_bytes,
    to_floats,
    transpose_bytes,
)
from w2v_cli.kernels.compiler.jit import helper
from w2v_cli.kernels.compiler.memory import LINE_FLOATS, prefetch_far
from w2v_cli.kernels.compiler.simd import Block, add_to_rows, load, opaque, store
from w2v_cli.kernels.int8.buffers import TILE, Tile, TilePlan
from w2v_cli.kernels.plan import Real, Span
from w2v_cli.kernels.state import Network


@helper
def quantise(
    plan: TilePlan,
    matrix: np.ndarray,
    rows: np.ndarray,
    count: int,
    scale: Real,
    by_dimension: np.ndarray,
    gap: int,
    offset: int,
    by_quad: np.ndarray,
) -> int:
    """Write the matrix's rows rows[:count], times `scale`, as bytes in both layouts.

    Values are clipped to seven bits, and those by dimension have `offset` added. Return the largest magnitude before
    that clipping, which is itself limited to 127.
    """
    magnitudes = filled_integers(plan, 1, 1, 0)
    at = 0
    while at < count:
        first = matrix + rows[at] * plan.pitch
        second = matrix + rows[at + 1] * plan.pitch
        third = matrix + rows[at + 2] * plan.pitch
        fourth = matrix + rows[at + 3] * plan.pitch
        groups = by_dimension + at
        quad = by_quad + (at >> 2) * plan.stride
        d = 0
        while d < plan.stride:
            packed = to_bytes(
                plan,
                scale,
                load(plan, first + d, 1),
                load(plan, second + d, 1),
                load(plan, third + d, 1),
                load(plan, fourth + d, 1),
            )
            magnitudes = farther_bytes(magnitudes, packed)
            store_fours(groups, gap, clip_bytes(packed, offset))
            store(quad + d, transpose_bytes(clip_bytes(packed, 0)))
            groups = groups + gap * (plan.lanes // 4)
            d = opaque(d + plan.lanes)
        at += 4
    return min(largest_byte(magnitudes), 127)


@helper
def score(plan: TilePlan, tile: Tile, size: int, to_score: Real) -> None:
    """Score the first `size` inputs against their neighbours and the noise words, as integers.

    Each lane is a different input, so one offset's neighbours are the columns shifted by that offset.
    """
    gap = tile.column_gap
    groups = plan.dimension_groups
    zero = filled_integers(plan, 1, plan.width, 0)
    t = 0
    while t < size:
        inputs = tile.inputs_by_dimension + t
        columns = tile.columns_by_dimension + (tile.margin + t)

        # One factor must be unsigned, so the columns have an offset. Its part of the scores is the same for all.
        offsets = filled_integers(plan, 2, 1, BYTE_OFFSET * 0x01010101)
        from_offset = own = zero
        d = 0
        while d < groups:
            x = load_integers(plan, inputs + d * TILE, 2, TILE, plan.width)
            from_offset = add_dots(plan, from_offset, offsets, x)
            if plan.self_noise:
                own = add_dots(plan, own, load_integers(plan, columns + d * gap, 2, gap, plan.width), x)
            d = opaque(d + 2)
        store(tile.score_offsets + t, to_floats(from_offset) * -to_score)
        if plan.self_noise:
            store(tile.self_steps + t, own)

        for distance in range(1, tile.window + 1):
            before = after = zero
            d = 0
            while d < groups:
                x = load_integers(plan, inputs + d * TILE, 2, TILE, plan.width)
                beside = columns + d * gap
                before = add_dots(plan, before, load_integers(plan, beside + -distance, 2, gap, plan.width), x)
                after = add_dots(plan, after, load_integers(plan, beside + distance, 2, gap, plan.width), x)
                d = opaque(d + 2)
            store(tile.band + ((tile.margin - distance) * tile.band_gap + t), before)
            store(tile.band + ((tile.margin + distance) * tile.band_gap + t), after)

        noise = tile.columns_by_dimension + (TILE + 2 * tile.margin)
        j = 0
        while j < tile.noise_count:
            sums = filled_integers(plan, plan.noise_at_once, plan.width, 0)
            d = 0
            while d < groups:
                y = broadcast_integers(plan, noise + (d * gap + j), plan.noise_at_once, 1, 2, gap)
                sums = add_byte_product(plan, sums, y, load_integers(plan, inputs + d * TILE, 2, TILE, plan.width))
                d = opaque(d + 2)
            store_rows(tile.noise_steps + (j * TILE + t), TILE, sums)
            j += plan.noise_at_once
        t += plan.block


@helper
def add_quads(
    plan: TilePlan, span: Span, sums: Block, steps: np.ndarray, row_gap: int, gap: int, quads: np.ndarray, count: int
) -> Block:
    """Add one span of `count` quads to the sums, each times its four steps.

    The steps of consecutive quads lie `gap` apart, and those of consecutive rows of the sums `row_gap` apart.
    """
    quad = 0
    while quad < count:
        factors = broadcast_integers(plan, steps + quad * gap, plan.rows_at_once, row_gap, 2, gap)
        rows = load_integers(plan, quads + quad * plan.stride, 2, plan.stride, span.width)
        sums = add_byte_product(plan, sums, factors, rows)
        quad = opaque(quad + 2)
    return sums


class Gradient(NamedTuple):
    """The terms whose sum is the gradient of a few consecutive rows: steps, times quads of the other matrix."""

    steps: np.ndarray
    row_gap: int  # The steps of consecutive rows lie this far apart.
    quad_gap: int  # The steps for consecutive quads lie this far apart.
    quads: np.ndarray
    quad_count: int
    noise_quads: np.ndarray  # An input's gradient goes on with these, whose steps follow the others.
    noise_count: int


@helper
def update_span(
    plan: TilePlan,
    span: Span,
    matrix: np.ndarray,
    rates: np.ndarray,
    rows: np.ndarray,
    later: np.ndarray,
    factor: Real,
    gradient: Gradient,
    d: int,
) -> None:
    """Add one span of the gradient, times `factor`, to a few rows, and prefetch that span of the rows `later`."""
    for i in range(plan.rows_at_once):
        for line in range(0, span.width * plan.lanes, LINE_FLOATS):
            prefetch_far(matrix, later[i] * plan.pitch + d + line)
    steps, row_gap, gap, quads, count, noise_quads, noise_count = gradient
    sums = filled_integers(plan, plan.rows_at_once, span.width, 0)
    sums = add_quads(plan, span, sums, steps, row_gap, gap, quads + d, count)
    sums = add_quads(plan, span, sums, steps + count * gap, row_gap, gap, noise_quads + d, noise_count)
    add_to_rows(plan, matrix + d, rates, rows, to_floats(sums), factor)


@helper
def update_rows(
    plan: TilePlan,
    matrix: np.ndarray,
    rates: np.ndarray,
    rows: np.ndarray,
    later: np.ndarray,
    factor: Real,
    gradient: Gradient,
) -> None:
    """Add the gradient, times `factor`, to `plan.rows_at_once` rows, and prefetch as many of the rows `later`."""
    spans = plan.spans
    if spans.several:
        d = 0
        while d < spans.last_start:
            update_span(plan, spans.body, matrix, rates, rows, later, factor, gradient, d)
            d = opaque(d + spans.body.width * plan.lanes)
    update_span(plan, spans.last, matrix, rates, rows, later, factor, gradient, spans.last_start)


@helper
def update_inputs(plan: TilePlan, network: Network, tile: Tile, inputs: np.ndarray, size: int, factor: Real) -> None:
    """Move each input along its neighbours' and the noise words' output rows, and prefetch the next tile's inputs."""
    noise_quads = tile.columns_by_quad + ((TILE + 2 * tile.margin) >> 2) * plan.stride
    t = 0
    while t < size:
        quads = tile.columns_by_quad + (t >> 2) * plan.stride
        steps = tile.steps_of_inputs + t
        gradient = Gradient(steps, 1, tile.band_gap, quads, tile.band_quads, noise_quads, tile.noise_count >> 2)
        update_rows(plan, network.weights, network.rates, inputs + t, inputs + (t + size), factor, gradient)
        t += plan.rows_at_once


@helper
def update_columns(plan: TilePlan, network: Network, tile: Tile, columns: np.ndarray, size: int, factor: Real) -> None:
    """Move the neighbours' and the noise words' output rows along the inputs, and prefetch the next tile's."""
    rates = network.rates + 1
    neighbours = size + 2 * tile.margin
    c = 0
    while c < neighbours:
        quads = tile.inputs_by_quad + ((c >> 2) - (tile.margin >> 1)) * plan.stride
        gradient = Gradient(tile.steps_of_neighbours + c, 1, tile.band_gap, quads, tile.band_quads, quads, 0)
        update_rows(plan, network.outputs, rates, columns + c, columns + (c + size), factor, gradient)
        c += plan.rows_at_once
    quads = tile.inputs_by_quad
    j = 0
    while j < tile.noise_count:
        gradient = Gradient(tile.steps_of_noise + j * (TILE // 4), TILE // 4, 1, quads, (size + 7 >> 3) * 2, quads, 0)
        noise = tile.noise + j
        update_rows(plan, network.outputs, rates, noise, noise + tile.noise_count, -factor, gradient)
        j += plan.rows_at_once
