"""Explicit vectors for kernels. All LLVM code lives here, and it names no instruction set.

A Block is a small matrix whose entries are vectors of `plan.lanes` floats, held in registers. Arithmetic
works lane by lane, so `add_product` on blocks is many independent small matrix products at once. Matrices
are pointers to rows `plan.pitch` apart. Nothing here checks bounds.
"""

import functools
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Block: TypeAlias = Any
Type: TypeAlias = Any  # a Numba type
Value: TypeAlias = Any  # an LLVM value
Typed: TypeAlias = tuple[Any, Callable[..., Value]]

F32, I8, I32, I64 = ir.FloatType(), ir.IntType(8), ir.IntType(32), ir.IntType(64)
operation = intrinsic(prefer_literal=True)


class BlockType(types.Type):
    def __init__(self, rows: int, columns: int, lanes: int) -> None:
        self.rows, self.columns, self.lanes = rows, columns, lanes
        super().__init__(f"Block({rows}x{columns}x{lanes})")


@register_model(BlockType)
class BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block: BlockType) -> None:
        vector = ir.VectorType(F32, block.lanes)
        super().__init__(manager, block, ir.ArrayType(vector, block.rows * block.columns))


class Emitter:
    """The IR builder of one call, with its arguments decoded: arrays to pointers, blocks to lists."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.ir = context, builder

    def decode(self, kind: Type, value: Value) -> Any:
        if isinstance(kind, BlockType):
            return [self.ir.extract_value(value, i) for i in range(kind.rows * kind.columns)]
        if isinstance(kind, types.Array):
            return self.context.make_array(kind)(self.context, self.ir, value).data
        if isinstance(kind, types.Integer):
            return self.context.cast(self.ir, value, kind, types.int64)
        if isinstance(kind, types.Float):
            return self.context.cast(self.ir, value, kind, types.float32)
        return value

    def pointer(self, base: Value, offset: int, kind: Any) -> Value:
        return self.ir.bitcast(self.ir.gep(base, [I64(offset)]), kind.as_pointer())

    def id(self, ids: Value, i: int) -> Value:
        return self.ir.zext(self.ir.load(self.ir.gep(ids, [I64(i)])), I64)

    def row(self, plan: Type, matrix: Value, ids: Value, i: int) -> Value:
        """The address of the row ids[i]."""
        return self.ir.gep(matrix, [self.ir.mul(self.id(ids, i), I64(plan.constants.pitch))])

    def hide(self, value: Value) -> Value:
        nothing = ir.InlineAsm(ir.FunctionType(value.type, [value.type]), "", "=r,0")
        return self.ir.call(nothing, [value], attrs=("readnone", "nounwind"))

    def load(self, base: Value, index: int, lanes: int, element: Any = F32) -> Value:
        return self.ir.load(self.pointer(base, index * lanes, ir.VectorType(element, lanes)), align=4)

    def store(self, base: Value, index: int, vector: Value) -> None:
        self.ir.store(vector, self.pointer(base, index * vector.type.count, vector.type), align=4)

    def shuffle(self, left: Value, right: Value, picks: Sequence[int]) -> Value:
        return self.ir.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, len(picks)), list(picks)))

    def splat(self, scalar: Value, lanes: int) -> Value:
        blank = ir.Constant(ir.VectorType(scalar.type, lanes), None)
        return self.shuffle(self.ir.insert_element(blank, scalar, I32(0)), blank, [0] * lanes)

    def fma(self, a: Value, b: Value, c: Value) -> Value:
        name, kind = f"llvm.fmuladd.v{a.type.count}f32", ir.FunctionType(a.type, [a.type] * 3)
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, kind, name), [a, b, c])


def _lowering(body: Callable[..., Any]) -> Callable[..., Value]:
    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Value]) -> Value:
        emit = Emitter(context, builder)
        result = body(emit, *map(emit.decode, signature.args, values))
        if isinstance(signature.return_type, BlockType):
            return cgutils.pack_array(builder, result)
        return context.get_dummy_value() if signature.return_type == types.void else result

    return lower


def _typed(result: Type, arguments: Sequence[Type], body: Callable[..., Any]) -> Typed:
    return result(*arguments), _lowering(body)


def _block(plan: Type, rows: Type, columns: Type) -> BlockType:
    return BlockType(rows.literal_value, columns.literal_value, plan.constants.lanes)


# --- Moving blocks ---


@operation
def zeros(_: Any, plan: Type, rows: Type, columns: Type) -> Typed:
    block = _block(plan, rows, columns)
    zero = ir.Constant(ir.VectorType(F32, block.lanes), None)
    return _typed(block, (plan, rows, columns), lambda *_: [zero] * (block.rows * block.columns))


@operation
def load(_: Any, plan: Type, start: Type, width: Type) -> Typed:
    """A row of `width` vectors."""
    block = _block(plan, types.literal(1), width)

    def body(emit: Emitter, _: Value, start: Value, __: Value) -> list[Value]:
        return [emit.load(start, j, block.lanes) for j in range(block.columns)]

    return _typed(block, (plan, start, width), body)


@operation
def store(_: Any, start: Type, block: Type) -> Typed:
    def body(emit: Emitter, start: Value, vectors: list[Value]) -> None:
        for j, vector in enumerate(vectors):
            emit.store(start, j, vector)

    return _typed(types.void, (start, block), body)


@operation
def load_rows(_: Any, plan: Type, matrix: Type, ids: Type, rows: Type, d: Type, width: Type) -> Typed:
    """`width` vectors, from float d on, of each of the rows ids[:rows]."""
    block = _block(plan, rows, width)

    def body(emit: Emitter, _: Value, matrix: Value, ids: Value, __: Value, d: Value, ___: Value) -> list[Value]:
        starts = [emit.ir.gep(emit.row(plan, matrix, ids, i), [d]) for i in range(block.rows)]
        return [emit.load(start, j, block.lanes) for start in starts for j in range(block.columns)]

    return _typed(block, (plan, matrix, ids, rows, d, width), body)


@operation
def add_to_rows(_: Any, plan: Type, matrix: Type, rates: Type, ids: Type, block: Type) -> Typed:
    """Add row i of the block to the row ids[i], at its rate if the plan has rates: returns what each held just before.

    They go in turn, so a repeated row gets both shares.
    """

    def body(emit: Emitter, _: Value, matrix: Value, rates: Value, ids: Value, entries: list[Value]) -> list[Value]:
        for i in range(block.rows):
            start = emit.row(plan, matrix, ids, i)
            rate = emit.ir.load(emit.ir.gep(rates, [emit.ir.mul(emit.id(ids, i), I64(2))]))
            rate = emit.splat(rate if plan.constants.rated else F32(1), block.lanes)
            for j, at in enumerate(range(i * block.columns, (i + 1) * block.columns)):
                before = emit.load(start, j, block.lanes)
                emit.store(start, j, emit.fma(entries[at], rate, before))
                entries[at] = before
        return entries

    return _typed(block, (plan, matrix, rates, ids, block), body)


@operation
def broadcast(_: Any, plan: Type, start: Type, rows: Type) -> Typed:
    """A column of vectors, the i-th filled with start[i * plan.batch_room]."""
    block = _block(plan, rows, types.literal(1))

    def body(emit: Emitter, _: Value, start: Value, __: Value) -> list[Value]:
        places = (emit.pointer(start, i * plan.constants.batch_room, F32) for i in range(block.rows))
        return [emit.splat(emit.ir.load(place), block.lanes) for place in places]

    return _typed(block, (plan, start, rows), body)


@operation
def total(_: Any, block: Type) -> Typed:
    """The sum of all its floats."""

    def body(emit: Emitter, vectors: list[Value]) -> Value:
        vector = functools.reduce(emit.ir.fadd, vectors)
        while half := vector.type.count // 2:
            vector = emit.ir.fadd(*(emit.shuffle(vector, vector, range(at, at + half)) for at in (0, half)))
        return emit.ir.extract_element(vector, I32(0))

    return _typed(types.float32, (block,), body)


@operation
def store_sums(_: Any, start: Type, gap: Type, block: Type) -> Typed:
    """start[j * gap + i] = the sum of the lanes of block[i, j]."""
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

    return _typed(types.void, (start, gap, block), body)


@operation
def transpose(_: Any, block: Type) -> Typed:
    order = [i * block.columns + j for j in range(block.columns) for i in range(block.rows)]
    result = BlockType(block.columns, block.rows, block.lanes)
    return _typed(result, (block,), lambda _, entries: [entries[i] for i in order])


@operation
def beside(_: Any, column: Type, block: Type) -> Typed:
    """The block with one more column on its left."""

    def body(_: Emitter, first: list[Value], rest: list[Value]) -> list[Value]:
        width = block.columns
        return [entry for i in range(block.rows) for entry in (first[i], *rest[i * width : (i + 1) * width])]

    return _typed(BlockType(block.rows, block.columns + 1, block.lanes), (column, block), body)


# --- Arithmetic ---


@operation
def add_product(_: Any, total: Type, left: Type, right: Type) -> Typed:
    """total + left @ right."""

    def body(emit: Emitter, sums: list[Value], a: list[Value], b: list[Value]) -> list[Value]:
        for k in range(left.columns):
            for j in range(total.columns):
                for i in range(total.rows):
                    at = i * total.columns + j
                    sums[at] = emit.fma(a[i * left.columns + k], b[k * right.columns + j], sums[at])
        return sums

    return _typed(total, (total, left, right), body)


def _entrywise(compute: Callable[..., Value]) -> Callable[..., list[Value]]:
    """Lift a function of vectors to blocks of one shape, with scalars standing for filled blocks."""

    def body(emit: Emitter, *arguments: Any) -> list[Value]:
        shape = next(argument for argument in arguments if isinstance(argument, list))
        lanes = shape[0].type.count
        blocks = [a if isinstance(a, list) else [emit.splat(a, lanes)] * len(shape) for a in arguments]
        return [compute(emit, *vectors) for vectors in zip(*blocks, strict=True)]

    return body


def _shape_of(*arguments: Type) -> BlockType | None:
    return next((argument for argument in arguments if isinstance(argument, BlockType)), None)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda left, right: _shape_of(left, right))
    lower = _lowering(_entrywise(lambda emit, a, b: getattr(emit.ir, instruction)(a, b)))
    for pair in ((BlockType, BlockType), (BlockType, types.Float), (types.Float, BlockType)):
        lower_builtin(symbol, *pair)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@operation
def fma(_: Any, a: Type, b: Type, c: Type) -> Typed:
    """a * b + c, entry by entry."""
    return _typed(_shape_of(a, b, c), (a, b, c), _entrywise(Emitter.fma))


@operation
def at_least(_: Any, block: Type, floor: Type) -> Typed:
    """The larger of the two; NaN in the block stays NaN."""
    body = _entrywise(lambda emit, a, b: emit.ir.select(emit.ir.fcmp_ordered("<", a, b), b, a))
    return _typed(block, (block, floor), body)


@operation
def at_most(_: Any, block: Type, ceiling: Type) -> Typed:
    """The smaller of the two; NaN in the block stays NaN."""
    body = _entrywise(lambda emit, a, b: emit.ir.select(emit.ir.fcmp_ordered(">", a, b), b, a))
    return _typed(block, (block, ceiling), body)


@operation
def add_to_exponent(_: Any, block: Type, carrier: Type) -> Typed:
    """block * 2**n, where n is the integer in the low bits of `carrier`."""

    def compute(emit: Emitter, value: Value, carrier: Value) -> Value:
        integers = ir.VectorType(I32, block.lanes)
        shift = emit.ir.shl(emit.ir.bitcast(carrier, integers), emit.splat(I32(23), block.lanes))
        return emit.ir.bitcast(emit.ir.add(emit.ir.bitcast(value, integers), shift), value.type)

    return _typed(block, (block, carrier), _entrywise(compute))


@operation
def replace_where_id(_: Any, block: Type, ids: Type, word: Type, other: Type) -> Typed:
    """A row of vectors, which takes from `other` each float i where ids[i] is `word`."""
    lanes = block.lanes

    def body(emit: Emitter, vectors: list[Value], ids: Value, word: Value, other: Any) -> list[Value]:
        wanted = emit.splat(emit.ir.trunc(word, I32), lanes)
        hits = [emit.ir.icmp_signed("==", emit.load(ids, j, lanes, I32), wanted) for j in range(block.columns)]
        return _entrywise(lambda emit, *choice: emit.ir.select(*choice))(emit, hits, other, vectors)

    return _typed(block, (block, ids, word, other), body)


# --- Integers and memory ---

LINE_FLOATS = 16  # in a cache line
ID_RUN = 8  # ids that copy_ids and fill_ids write at once


@operation
def copy_ids(_: Any, target: Type, source: Type) -> Typed:
    def body(emit: Emitter, target: Value, source: Value) -> None:
        emit.store(target, 0, emit.load(source, 0, ID_RUN, I32))

    return _typed(types.void, (target, source), body)


@operation
def list_rows(_: Any, target: Type, source: Type, plus: Type) -> Typed:
    """From words to their places among all rows: `plus` is 0 for their input rows, and 1 for their output rows."""

    def body(emit: Emitter, target: Value, source: Value, plus: Value) -> None:
        ids = emit.load(source, 0, ID_RUN, I32)
        emit.store(target, 0, emit.ir.add(emit.ir.add(ids, ids), emit.splat(emit.ir.trunc(plus, I32), ID_RUN)))

    return _typed(types.void, (target, source, plus), body)


@operation
def fill_ids(_: Any, target: Type, word: Type) -> Typed:
    def body(emit: Emitter, target: Value, word: Value) -> None:
        emit.store(target, 0, emit.splat(emit.ir.trunc(word, I32), ID_RUN))

    return _typed(types.void, (target, word), body)


@operation
def eight_bytes(_: Any, data: Type, at: Type) -> Typed:
    """data[at : at + 8] as one integer, the first byte lowest."""

    def body(emit: Emitter, data: Value, at: Value) -> Value:
        value = emit.ir.load(emit.pointer(emit.ir.gep(data, [at]), 0, I64), align=1)
        return value if sys.byteorder == "little" else emit.ir.bswap(value)

    return _typed(types.uint64, (data, at), body)


@operation
def opaque(_: Any, number: Type) -> Typed:
    """The same number, passed through an empty instruction that the optimiser cannot see into.

    A loop that holds one is not unrolled. Unrolling a loop that fills the registers would spill them.
    """

    def body(emit: Emitter, number: Value) -> Value:
        return emit.hide(number)

    return _typed(types.int64, (number,), body)


@operation
def prefetch(_: Any, array: Type, at: Type, to_write: Type) -> Typed:
    """Start bringing array[at] into the cache. A line fetched to be written is taken away from the other cores."""

    def body(emit: Emitter, array: Value, at: Value, _: Value) -> None:
        address = emit.pointer(emit.ir.gep(array, [at]), 0, I8)
        kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(emit.ir.module, kind, "llvm.prefetch.p0")
        emit.ir.call(function, [address, I32(int(to_write.literal_value)), I32(3), I32(1)])

    return _typed(types.void, (array, at, to_write), body)


# --- Between threads. Whoever reads a number also sees all that was written before it. ---


@operation
def peek(_: Any, number: Type) -> Typed:
    return _typed(types.int64, (number,), lambda emit, place: emit.ir.load_atomic(place, "acquire", 8))


@operation
def publish(_: Any, number: Type, value: Type) -> Typed:
    return _typed(types.void, (number, value), lambda emit, place, new: emit.ir.store_atomic(new, place, "release", 8))


@operation
def claim(_: Any, number: Type, expected: Type, value: Type) -> Typed:
    """Set it if it is still as expected: returns whether it was."""

    def body(emit: Emitter, place: Value, old: Value, new: Value) -> Value:
        return emit.ir.extract_value(emit.ir.cmpxchg(place, old, new, "acq_rel", "acquire"), 1)

    return _typed(types.boolean, (number, expected, value), body)
