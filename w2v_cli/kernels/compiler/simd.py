"""Explicit SIMD operations for kernels.

A Block is a small matrix whose entries are vectors of `plan.lanes` floats, held in registers. Its shape must be known
at compile time. Arithmetic works lane by lane, so `add_product` on blocks is many independent small matrix products at
once. Matrices in memory are pointers to rows `plan.pitch` apart. Nothing here checks bounds.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from w2v_cli.kernels.compiler.llvm import (
    F32,
    I32,
    I64,
    BlockType,
    Emitter,
    Type,
    Typed,
    Value,
    lowering,
    operation,
    typed,
)

Block: TypeAlias = Any


def _block(plan: Type, rows: Type, columns: Type) -> BlockType:
    return BlockType(rows.literal_value, columns.literal_value, plan.constants.lanes)


# --- Moving blocks ---


@operation
def zeros(_: Any, plan: Type, rows: Type, columns: Type) -> Typed:
    """Return a block of `rows` by `columns` vectors of zeros."""
    block = _block(plan, rows, columns)
    zero = ir.Constant(ir.VectorType(F32, block.lanes), None)
    return typed(block, (plan, rows, columns), lambda *_: [zero] * (block.rows * block.columns))


@operation
def load(_: Any, plan: Type, start: Type, width: Type) -> Typed:
    """Return a block of one row: the `width` vectors from `start` on."""
    block = _block(plan, types.literal(1), width)

    def body(emit: Emitter, _: Value, start: Value, __: Value) -> list[Value]:
        return [emit.load(start, j, block.lanes) for j in range(block.columns)]

    return typed(block, (plan, start, width), body)


@operation
def store(_: Any, start: Type, block: Type) -> Typed:
    """Write a block's vectors to memory, end to end from `start` on."""

    def body(emit: Emitter, start: Value, vectors: list[Value]) -> None:
        for j, vector in enumerate(vectors):
            emit.store(start, j, vector)

    return typed(types.void, (start, block), body)


@operation
def load_rows(_: Any, plan: Type, matrix: Type, ids: Type, rows: Type, d: Type, width: Type) -> Typed:
    """Return a block of `width` vectors, from float `d` on, of each of the matrix's rows ids[:rows]."""
    block = _block(plan, rows, width)

    def body(emit: Emitter, _: Value, matrix: Value, ids: Value, __: Value, d: Value, ___: Value) -> list[Value]:
        starts = [emit.ir.gep(emit.row(plan, matrix, ids, i), [d]) for i in range(block.rows)]
        return [emit.load(start, j, block.lanes) for start in starts for j in range(block.columns)]

    return typed(block, (plan, matrix, ids, rows, d, width), body)


@operation
def add_to_rows(_: Any, plan: Type, matrix: Type, rates: Type, ids: Type, block: Type, factor: Type) -> Typed:
    """Add row i of the block, times `factor`, to the matrix's row ids[i], and return what each held just before.

    If the plan has row rates, each row's change is also scaled by rates[2 * ids[i]]. The rows are changed in turn, so a
    repeated id gets both of its changes.
    """

    def body(
        emit: Emitter, _: Value, matrix: Value, rates: Value, ids: Value, entries: list[Value], factor: Value
    ) -> list[Value]:
        for i in range(block.rows):
            start = emit.row(plan, matrix, ids, i)
            rate = emit.ir.load(emit.ir.gep(rates, [emit.ir.mul(emit.id(ids, i), I64(2))]))
            rate = emit.splat(emit.ir.fmul(rate, factor) if plan.constants.has_row_rates else factor, block.lanes)
            for j, at in enumerate(range(i * block.columns, (i + 1) * block.columns)):
                before = emit.load(start, j, block.lanes)
                emit.store(start, j, emit.fma(entries[at], rate, before))
                entries[at] = before
        return entries

    return typed(block, (plan, matrix, rates, ids, block, factor), body)


@operation
def broadcast(_: Any, plan: Type, start: Type, rows: Type) -> Typed:
    """Return a block of one column, whose vector i is filled with start[i * plan.batch_capacity]."""
    block = _block(plan, rows, types.literal(1))

    def body(emit: Emitter, _: Value, start: Value, __: Value) -> list[Value]:
        places = (emit.pointer(start, i * plan.constants.batch_capacity, F32) for i in range(block.rows))
        return [emit.splat(emit.ir.load(place), block.lanes) for place in places]

    return typed(block, (plan, start, rows), body)


@operation
def total(_: Any, block: Type) -> Typed:
    """Return the sum of all the floats in a block."""

    def body(emit: Emitter, vectors: list[Value]) -> Value:
        vector = functools.reduce(emit.ir.fadd, vectors)
        while vector.type.count > 1:
            half = vector.type.count // 2
            vector = emit.ir.fadd(*(emit.shuffle(vector, vector, range(at, at + half)) for at in (0, half)))
        return emit.ir.extract_element(vector, I32(0))

    return typed(types.float32, (block,), body)


@operation
def store_sums(_: Any, start: Type, gap: Type, block: Type) -> Typed:
    """Set start[j * gap + i] to the sum of the lanes of block[i, j]."""
    lanes = block.lanes

    def fold(emit: Emitter, vectors: list[Value], width: int, group: int) -> list[Value]:
        """Halve the vectors: add the two halves of each `group` of lanes, interleaving runs of `width` sums."""
        picks = [
            side + start + run + lane
            for start in range(0, lanes, group)
            for run in range(0, group // 2, width)
            for side in (0, lanes)
            for lane in range(width)
        ]
        partners = [pick + group // 2 for pick in picks]
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        return [emit.ir.fadd(emit.shuffle(a, b, picks), emit.shuffle(a, b, partners)) for a, b in pairs]

    def body(emit: Emitter, start: Value, _: Value, entries: list[Value]) -> None:
        vectors = [entries[i * block.columns + j] for j in range(block.columns) for i in range(block.rows)]
        # Folding inside groups of four first uses the cheap shuffles while the vectors are many.
        vectors = fold(emit, fold(emit, vectors, 1, 4), 2, 4)
        for step in range(lanes.bit_length() - 3):
            vectors = fold(emit, vectors, 4 << step, lanes)
        for j in range(block.columns):
            vector, lane = divmod(j * block.rows, lanes)
            sums = emit.shuffle(vectors[vector], vectors[vector], range(lane, lane + block.rows))
            emit.store(emit.ir.gep(start, [I64(j * gap.literal_value)]), 0, sums)

    return typed(types.void, (start, gap, block), body)


@operation
def transpose(_: Any, block: Type) -> Typed:
    """Return the block with its rows and columns swapped. The vectors are unchanged, so this costs nothing."""
    order = [i * block.columns + j for j in range(block.columns) for i in range(block.rows)]
    result = BlockType(block.columns, block.rows, block.lanes)
    return typed(result, (block,), lambda _, entries: [entries[i] for i in order])


@operation
def beside(_: Any, column: Type, block: Type) -> Typed:
    """Return the block with `column` added on its left."""

    def body(_: Emitter, first: list[Value], rest: list[Value]) -> list[Value]:
        width = block.columns
        return [entry for i in range(block.rows) for entry in (first[i], *rest[i * width : (i + 1) * width])]

    return typed(BlockType(block.rows, block.columns + 1, block.lanes), (column, block), body)


# --- Arithmetic ---


@operation
def add_product(_: Any, total: Type, left: Type, right: Type) -> Typed:
    """Return total + left @ right."""

    def body(emit: Emitter, sums: list[Value], a: list[Value], b: list[Value]) -> list[Value]:
        for k in range(left.columns):
            for j in range(total.columns):
                for i in range(total.rows):
                    at = i * total.columns + j
                    sums[at] = emit.fma(a[i * left.columns + k], b[k * right.columns + j], sums[at])
        return sums

    return typed(total, (total, left, right), body)


def _entrywise(compute: Callable[..., Value]) -> Callable[..., list[Value]]:
    """Lift a function of vectors to blocks of one shape, with scalars standing for filled blocks."""

    def body(emit: Emitter, *arguments: Any) -> list[Value]:
        shape = next(argument for argument in arguments if isinstance(argument, list))
        lanes = shape[0].type.count
        blocks = [a if isinstance(a, list) else [emit.splat(a, lanes)] * len(shape) for a in arguments]
        return [compute(emit, *vectors) for vectors in zip(*blocks, strict=True)]

    return body


def _shape_of(*arguments: Type) -> BlockType | None:
    """Return the type of the first argument that is a block, or None."""
    return next((argument for argument in arguments if isinstance(argument, BlockType)), None)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    """Define an arithmetic operator entry by entry, for two blocks or for a block and a float."""
    type_callable(symbol)(lambda _: lambda left, right: _shape_of(left, right))
    lower = lowering(_entrywise(lambda emit, a, b: getattr(emit.ir, instruction)(a, b)))
    for pair in ((BlockType, BlockType), (BlockType, types.Float), (types.Float, BlockType)):
        lower_builtin(symbol, *pair)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@operation
def fma(_: Any, a: Type, b: Type, c: Type) -> Typed:
    """Return a * b + c, entry by entry."""
    return typed(_shape_of(a, b, c), (a, b, c), _entrywise(Emitter.fma))


@operation
def at_least(_: Any, block: Type, floor: Type) -> Typed:
    """Return the larger of the two, entry by entry. A NaN in the block stays NaN."""
    body = _entrywise(lambda emit, a, b: emit.ir.select(emit.ir.fcmp_ordered("<", a, b), b, a))
    return typed(block, (block, floor), body)


@operation
def at_most(_: Any, block: Type, ceiling: Type) -> Typed:
    """Return the smaller of the two, entry by entry. A NaN in the block stays NaN."""
    body = _entrywise(lambda emit, a, b: emit.ir.select(emit.ir.fcmp_ordered(">", a, b), b, a))
    return typed(block, (block, ceiling), body)


@operation
def add_to_exponent(_: Any, block: Type, carrier: Type) -> Typed:
    """Return block * 2**n, where n is the integer in the low bits of `carrier`."""

    def compute(emit: Emitter, value: Value, carrier: Value) -> Value:
        integers = ir.VectorType(I32, block.lanes)
        shift = emit.ir.shl(emit.ir.bitcast(carrier, integers), emit.splat(I32(23), block.lanes))
        return emit.ir.bitcast(emit.ir.add(emit.ir.bitcast(value, integers), shift), value.type)

    return typed(block, (block, carrier), _entrywise(compute))


@operation
def replace_where_id(_: Any, block: Type, ids: Type, word: Type, other: Type) -> Typed:
    """Return a one-row block in which float i is taken from `other` wherever ids[i] is `word`."""
    lanes = block.lanes

    def body(emit: Emitter, vectors: list[Value], ids: Value, word: Value, other: Any) -> list[Value]:
        wanted = emit.splat(emit.ir.trunc(word, I32), lanes)
        hits = [emit.ir.icmp_signed("==", emit.load(ids, j, lanes, I32), wanted) for j in range(block.columns)]
        return _entrywise(lambda emit, *choice: emit.ir.select(*choice))(emit, hits, other, vectors)

    return typed(block, (block, ids, word, other), body)


@operation
def opaque(_: Any, number: Type) -> Typed:
    """Return the same number, passed through an empty instruction that the optimiser cannot see into.

    A loop that holds one is not unrolled. Unrolling a loop that fills the registers would spill them.
    """

    def body(emit: Emitter, number: Value) -> Value:
        return emit.hide(number)

    return typed(types.int64, (number,), body)
