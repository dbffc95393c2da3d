"""Explicit vectors of integers, and the dot product of bytes that the int8 kernel is built on.

An integer block is a small matrix of vectors, like a block of floats in `simd`. Each lane holds 32 bits, which are
either one number or four bytes, the first byte lowest. Only the last section names an
instruction set. Nothing here checks bounds.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from w2v_cli.kernels.compiler.jit import cpu_features, vector_lanes
from w2v_cli.kernels.compiler.llvm import F32, I8, I32, I64, BlockType, Emitter, Type, Typed, Value, operation, typed

I16 = ir.IntType(16)

# The ways to multiply bytes. The number in an x86 name is the width of the instruction in bits.
PORTABLE, MADD_128, MADD_256, MADD_512, VNNI_256, VNNI_512, SDOT = range(7)

# Every instruction gives the exact result for bytes within these limits, since the 16-bit sums of `_with_madd` then
# cannot overflow.
LARGEST_SIGNED = 63
LARGEST_UNSIGNED = 127
BYTE_OFFSET = 64  # Adding this to a signed byte makes it a valid unsigned one.


class IntegerBlockType(BlockType):
    def __init__(self, rows: int, columns: int, lanes: int) -> None:
        super().__init__(rows, columns, lanes)
        self.name: str = f"Integer{self.name}"


@register_model(IntegerBlockType)
class IntegerBlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block: IntegerBlockType) -> None:
        super().__init__(manager, block, ir.ArrayType(ir.VectorType(I32, block.lanes), block.rows * block.columns))


def _call(emit: Emitter, name: str, result: Any, *arguments: Value) -> Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return emit.ir.call(cgutils.get_or_insert_function(emit.ir.module, kind, name), arguments)


def _filled(like: Any, number: float) -> Value:
    return ir.Constant(like, [number] * like.count)


def _as_bytes(emit: Emitter, vector: Value) -> Value:
    return emit.ir.bitcast(vector, ir.VectorType(I8, 4 * vector.type.count))


def _as_lanes(emit: Emitter, vector: Value) -> Value:
    return emit.ir.bitcast(vector, ir.VectorType(I32, vector.type.count // 4))


def _step(emit: Emitter, start: Value, gap: Value, count: int) -> Value:
    """Return the address of start[count * gap]."""
    return emit.ir.gep(start, [emit.ir.mul(gap, I64(count))])


def _clipped(emit: Emitter, vector: Value, lowest: int, highest: int) -> Value:
    """Limit a vector of signed integers to a range."""
    for comparison, limit in (("<", _filled(vector.type, lowest)), (">", _filled(vector.type, highest))):
        vector = emit.ir.select(emit.ir.icmp_signed(comparison, vector, limit), limit, vector)
    return vector


def _joined(emit: Emitter, vectors: list[Value]) -> Value:
    """Concatenate 1, 2, 4 or 8 vectors."""
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [emit.shuffle(left, right, range(2 * left.type.count)) for left, right in pairs]
    return vectors[0]


def _truncated(emit: Emitter, floats: Value) -> Value:
    """Round towards zero. NaN and values out of range give some integer, and never undefined behaviour."""
    integers = emit.ir.fptosi(floats, ir.VectorType(I32, floats.type.count))
    frozen = ir.instructions.Instruction(emit.ir.block, integers.type, "freeze", [integers])
    emit.ir._insert(frozen)
    return frozen


# --- Loading and storing ---


@operation
def load_integers(_: Any, plan: Type, start: Type, rows: Type, gap: Type, width: Type) -> Typed:
    """Load `rows` rows of `width` vectors. The rows lie `gap` integers apart."""
    block = IntegerBlockType(rows.literal_value, width.literal_value, plan.constants.lanes)

    def body(emit: Emitter, _plan: Value, start: Value, _rows: Value, gap: Value, _width: Value) -> list[Value]:
        starts = [_step(emit, start, gap, i) for i in range(block.rows)]
        return [emit.load(row, j, block.lanes, I32) for row in starts for j in range(block.columns)]

    return typed(block, (plan, start, rows, gap, width), body)


@operation
def broadcast_integers(_: Any, plan: Type, start: Type, rows: Type, row_gap: Type, columns: Type, gap: Type) -> Typed:
    """Return a block whose vector (i, j) is filled with start[i * row_gap + j * gap]."""
    block = IntegerBlockType(rows.literal_value, columns.literal_value, plan.constants.lanes)

    def body(emit: Emitter, _plan: Value, start: Value, _: Value, row_gap: Value, __: Value, gap: Value) -> list[Value]:
        starts = [_step(emit, start, row_gap, i) for i in range(block.rows)]
        places = [_step(emit, row, gap, j) for row in starts for j in range(block.columns)]
        return [emit.splat(emit.ir.load(place), block.lanes) for place in places]

    return typed(block, (plan, start, rows, row_gap, columns, gap), body)


@operation
def filled_integers(_: Any, plan: Type, rows: Type, width: Type, number: Type) -> Typed:
    """Return a block with `number` in every lane."""
    block = IntegerBlockType(rows.literal_value, width.literal_value, plan.constants.lanes)

    def body(emit: Emitter, _plan: Value, _rows: Value, _width: Value, number: Value) -> list[Value]:
        return [emit.splat(emit.ir.trunc(number, I32), block.lanes)] * (block.rows * block.columns)

    return typed(block, (plan, rows, width, number), body)


@operation
def store_rows(_: Any, start: Type, gap: Type, block: Type) -> Typed:
    """Store the rows of a block `gap` integers apart."""

    def body(emit: Emitter, start: Value, gap: Value, vectors: list[Value]) -> None:
        for at, vector in enumerate(vectors):
            emit.store(_step(emit, start, gap, at // block.columns), at % block.columns, vector)

    return typed(types.void, (start, gap, block), body)


@operation
def store_low_bytes(_: Any, start: Type, at: Type, block: Type) -> Typed:
    """Store the lowest byte of each lane, end to end, from `at` bytes after `start`."""

    def body(emit: Emitter, start: Value, at: Value, vectors: list[Value]) -> None:
        joined = _joined(emit, vectors)
        narrow = emit.ir.trunc(joined, ir.VectorType(I8, joined.type.count))
        emit.store(emit.ir.gep(emit.pointer(start, 0, I8), [at]), 0, narrow)

    return typed(types.void, (start, at, block), body)


@operation
def store_fours(_: Any, start: Type, gap: Type, block: Type) -> Typed:
    """Store one vector in pieces of four lanes, which lie `gap` integers apart."""

    def body(emit: Emitter, start: Value, gap: Value, vectors: list[Value]) -> None:
        (vector,) = vectors
        for piece in range(block.lanes // 4):
            place = _step(emit, start, gap, piece)
            emit.store(place, 0, emit.shuffle(vector, vector, range(4 * piece, 4 * piece + 4)))

    return typed(types.void, (start, gap, block), body)


# --- Converting ---


@operation
def to_floats(_: Any, block: Type) -> Typed:
    def body(emit: Emitter, vectors: list[Value]) -> list[Value]:
        return [emit.ir.sitofp(vector, ir.VectorType(F32, block.lanes)) for vector in vectors]

    return typed(BlockType(block.rows, block.columns, block.lanes), (block,), body)


@operation
def to_integers(_: Any, block: Type) -> Typed:
    """Round a block of floats towards zero."""

    def body(emit: Emitter, vectors: list[Value]) -> list[Value]:
        return [_truncated(emit, vector) for vector in vectors]

    return typed(IntegerBlockType(block.rows, block.columns, block.lanes), (block,), body)


@operation
def to_bytes(_: Any, plan: Type, scale: Type, first: Type, second: Type, third: Type, fourth: Type) -> Typed:
    """Quantise one vector from each of four rows into one vector of bytes.

    A value x becomes round(x * scale), clipped to a signed byte. Lane 4i + r of the result holds the values 4i to
    4i + 3 of row r, which is the order that x86's packing instructions produce.
    """
    lanes = first.lanes

    def body(emit: Emitter, _plan: Value, scale: Value, *rows: list[Value]) -> list[Value]:
        # Converting rounds towards zero, so the values are first made positive, and a half is added.
        scales = emit.splat(scale, lanes)
        raised = [_truncated(emit, emit.fma(row, scales, _filled(scales.type, 128.5))) for (row,) in rows]
        instructions = _INSTRUCTIONS[plan.constants.instruction]
        pieces = [instructions.pack(emit, piece) for piece in _pieces(emit, instructions.lanes, raised)]
        packed = _joined(emit, pieces)
        return [_as_lanes(emit, emit.ir.xor(packed, _filled(packed.type, -128)))]

    return typed(IntegerBlockType(1, 1, lanes), (plan, scale, first, second, third, fourth), body)


@operation
def clip_bytes(_: Any, block: Type, offset: Type) -> Typed:
    """Limit signed bytes to a magnitude of LARGEST_SIGNED, and then add `offset` to each."""

    def body(emit: Emitter, vectors: list[Value], offset: Value) -> list[Value]:
        offsets = emit.splat(emit.ir.trunc(offset, I8), 4 * block.lanes)
        clipped = [_clipped(emit, _as_bytes(emit, vector), -LARGEST_SIGNED, LARGEST_SIGNED) for vector in vectors]
        return [_as_lanes(emit, emit.ir.add(vector, offsets)) for vector in clipped]

    return typed(block, (block, offset), body)


# --- Rearranging bytes ---


@operation
def transpose_bytes(_: Any, block: Type) -> Typed:
    """Treat every four lanes as a 4 x 4 matrix of bytes, and transpose it."""
    order = [start + 4 * j + i for start in range(0, 4 * block.lanes, 16) for i in range(4) for j in range(4)]

    def body(emit: Emitter, vectors: list[Value]) -> list[Value]:
        as_bytes = [_as_bytes(emit, vector) for vector in vectors]
        return [_as_lanes(emit, emit.shuffle(vector, vector, order)) for vector in as_bytes]

    return typed(block, (block,), body)


@operation
def join_bytes(_: Any, block: Type) -> Typed:
    """Turn four rows of numbers under 256 into one row, whose lanes each hold a byte from every row."""

    def body(emit: Emitter, vectors: list[Value]) -> list[Value]:
        columns = [vectors[j :: block.columns] for j in range(block.columns)]
        shifted = [[emit.ir.shl(row, _filled(row.type, 8 * i)) for i, row in enumerate(rows)] for rows in columns]
        return [functools.reduce(emit.ir.or_, rows) for rows in shifted]

    return typed(IntegerBlockType(1, block.columns, block.lanes), (block,), body)


@operation
def skew_bytes(_: Any, block: Type, before: Type) -> Typed:
    """Move the bytes of lane i up by i % 4 places, and fill the gap with the highest bytes of `before`."""
    shifts = ir.Constant(ir.VectorType(I32, block.lanes), [8 * (lane % 4) for lane in range(block.lanes)])

    def body(emit: Emitter, highs: list[Value], lows: list[Value]) -> list[Value]:
        name = f"llvm.fshl.v{block.lanes}i32"
        return [_call(emit, name, high.type, high, low, shifts) for high, low in zip(highs, lows, strict=True)]

    return typed(block, (block, before), body)


# --- Comparing ---


@operation
def where_equal(_: Any, left: Type, right: Type, value: Type) -> Typed:
    """Return floats that are `value` in the lanes where two integer blocks agree, and 0 elsewhere.

    `value` is a scalar or a block.
    """

    def body(emit: Emitter, left: list[Value], right: list[Value], value: Any) -> list[Value]:
        values = value if isinstance(value, list) else [emit.splat(value, left[0].type.count)] * len(left)
        return [
            emit.ir.select(emit.ir.icmp_signed("==", one, other), chosen, _filled(chosen.type, 0))
            for one, other, chosen in zip(left, right, values, strict=True)
        ]

    return typed(BlockType(left.rows, left.columns, left.lanes), (left, right, value), body)


@operation
def farther_bytes(_: Any, magnitudes: Type, block: Type) -> Typed:
    """Return the larger of an unsigned byte of `magnitudes` and the magnitude of a signed byte of `block`, for each."""

    def body(emit: Emitter, magnitudes: list[Value], vectors: list[Value]) -> list[Value]:
        so_far, new = _as_bytes(emit, *magnitudes), _as_bytes(emit, *vectors)
        size = _call(emit, f"llvm.abs.v{new.type.count}i8", new.type, new, ir.IntType(1)(0))
        return [_as_lanes(emit, _call(emit, f"llvm.umax.v{new.type.count}i8", new.type, so_far, size))]

    return typed(magnitudes, (magnitudes, block), body)


@operation
def largest_byte(_: Any, block: Type) -> Typed:
    """Return the largest of the unsigned bytes in one vector."""

    def body(emit: Emitter, vectors: list[Value]) -> Value:
        values = _as_bytes(emit, *vectors)
        return emit.ir.zext(_call(emit, f"llvm.vector.reduce.umax.v{values.type.count}i8", I8, values), I64)

    return typed(types.int64, (block,), body)


# --- Dot products of bytes ---


@operation
def add_dots(_: Any, plan: Type, sums: Type, unsigned: Type, signed: Type) -> Typed:
    """Add to each lane of `sums` the dot product of the bytes in that lane of `unsigned` and of `signed`.

    `sums` is one row, and the dot product runs over the one or two rows of the others. `unsigned` may be a single
    column, which then serves every column of `signed`.
    """

    def body(emit: Emitter, _plan: Value, totals: list[Value], left: list[Value], right: list[Value]) -> list[Value]:
        width = sums.columns
        return [
            _dot(emit, plan, total, left if unsigned.columns == 1 else left[j::width], right[j::width])
            for j, total in enumerate(totals)
        ]

    return typed(sums, (plan, sums, unsigned, signed), body)


@operation
def add_byte_product(_: Any, plan: Type, sums: Type, unsigned: Type, signed: Type) -> Typed:
    """Return sums + unsigned @ signed, where two vectors are multiplied as in `add_dots`. `signed` has two rows."""

    def body(emit: Emitter, _plan: Value, totals: list[Value], left: list[Value], right: list[Value]) -> list[Value]:
        width, depth = sums.columns, unsigned.columns
        for j in range(width):
            for i in range(sums.rows):
                at = i * width + j
                totals[at] = _dot(emit, plan, totals[at], left[i * depth : (i + 1) * depth], right[j::width])
        return totals

    return typed(sums, (plan, sums, unsigned, signed), body)


def _dot(emit: Emitter, plan: Type, total: Value, unsigned: list[Value], signed: list[Value]) -> Value:
    """Add the dot products of some vectors of bytes to `total`, with the instruction `plan.instruction`."""
    instructions = _INSTRUCTIONS[plan.constants.instruction]
    results = []
    for own_total, *factors in _pieces(emit, instructions.lanes, [total, *unsigned, *signed]):
        pairs = list(zip(factors[: len(unsigned)], factors[len(unsigned) :], strict=True))
        results.append(instructions.multiply(emit, own_total, pairs))
    return _joined(emit, results)


def _pieces(emit: Emitter, lanes: int, vectors: list[Value]) -> list[list[Value]]:
    """Cut vectors into pieces of `lanes` lanes, and return the first piece of each, then the second, and so on."""
    starts = range(0, vectors[0].type.count, lanes)
    return [[emit.shuffle(vector, vector, range(start, start + lanes)) for vector in vectors] for start in starts]


# --- The instructions of each CPU ---

Pairs = list[tuple[Value, Value]]  # Each pair is a vector of unsigned bytes and one of signed bytes.


def _pack_plainly(emit: Emitter, rows: list[Value]) -> Value:
    """Clip four vectors of four lanes to unsigned bytes, and join them."""
    return emit.ir.trunc(_clipped(emit, _joined(emit, rows), 0, 255), ir.VectorType(I8, 16))


def _pack_on_x86(to_halves: str, to_bytes: str, emit: Emitter, rows: list[Value]) -> Value:
    """Do the same within every four lanes of wider vectors. LLVM does not find these instructions by itself."""
    lanes = rows[0].type.count
    halves = [_call(emit, to_halves, ir.VectorType(I16, 2 * lanes), *pair) for pair in (rows[:2], rows[2:])]
    return _call(emit, to_bytes, ir.VectorType(I8, 4 * lanes), *halves)


def _with_plain_arithmetic(emit: Emitter, total: Value, pairs: Pairs) -> Value:
    """Multiply the even and the odd bytes as 16-bit numbers, which every vector unit can do."""
    halves = ir.VectorType(I16, 2 * total.type.count)
    eight = _filled(halves, 8)
    products = []
    for unsigned, signed in pairs:
        left, right = emit.ir.bitcast(unsigned, halves), emit.ir.bitcast(signed, halves)
        low_right = emit.ir.ashr(emit.ir.shl(right, eight), eight)
        products.append(emit.ir.mul(emit.ir.and_(left, _filled(halves, 0xFF)), low_right))
        products.append(emit.ir.mul(emit.ir.lshr(left, eight), emit.ir.ashr(right, eight)))
    both = emit.ir.bitcast(functools.reduce(emit.ir.add, products), total.type)
    sixteen = _filled(total.type, 16)
    low, high = emit.ir.ashr(emit.ir.shl(both, sixteen), sixteen), emit.ir.ashr(both, sixteen)
    return emit.ir.add(total, emit.ir.add(low, high))


def _with_madd(bytes_name: str, halves_name: str, emit: Emitter, total: Value, pairs: Pairs) -> Value:
    """Use `vpmaddubsw`, which sums pairs of products in 16 bits, and widen once for all rows with `vpmaddwd`."""
    halves = ir.VectorType(I16, 2 * total.type.count)
    products = [_call(emit, bytes_name, halves, _as_bytes(emit, left), _as_bytes(emit, right)) for left, right in pairs]
    summed = functools.reduce(emit.ir.add, products)
    return emit.ir.add(total, _call(emit, halves_name, total.type, summed, _filled(halves, 1)))


def _with_vnni(emit: Emitter, total: Value, pairs: Pairs) -> Value:
    for unsigned, signed in pairs:
        total = _call(emit, f"llvm.x86.avx512.vpdpbusd.{32 * total.type.count}", total.type, total, unsigned, signed)
    return total


def _with_sdot(emit: Emitter, total: Value, pairs: Pairs) -> Value:
    """Use Arm's signed dot product. Unsigned bytes under 128 are valid signed ones."""
    for unsigned, signed in pairs:
        factors = _as_bytes(emit, unsigned), _as_bytes(emit, signed)
        total = _call(emit, "llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, *factors)
    return total


class _Instructions(NamedTuple):
    """The way that one kind of CPU works on bytes."""

    lanes: int  # Its instructions take this many lanes, so wider vectors are cut into pieces.
    pack: Callable[[Emitter, list[Value]], Value]
    multiply: Callable[[Emitter, Value, Pairs], Value]


_PACK_256 = functools.partial(_pack_on_x86, "llvm.x86.avx2.packssdw", "llvm.x86.avx2.packuswb")
_PACK_512 = functools.partial(_pack_on_x86, "llvm.x86.avx512.packssdw.512", "llvm.x86.avx512.packuswb.512")
_MADD_128 = functools.partial(_with_madd, "llvm.x86.ssse3.pmadd.ub.sw.128", "llvm.x86.sse2.pmadd.wd")
_MADD_256 = functools.partial(_with_madd, "llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd")
_MADD_512 = functools.partial(_with_madd, "llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512")
_INSTRUCTIONS = {
    PORTABLE: _Instructions(4, _pack_plainly, _with_plain_arithmetic),
    MADD_128: _Instructions(4, _pack_plainly, _MADD_128),
    MADD_256: _Instructions(8, _PACK_256, _MADD_256),
    MADD_512: _Instructions(16, _PACK_512, _MADD_512),
    VNNI_256: _Instructions(8, _PACK_256, _with_vnni),
    VNNI_512: _Instructions(16, _PACK_512, _with_vnni),
    SDOT: _Instructions(4, _pack_plainly, _with_sdot),
}


def usable_instructions() -> list[int]:
    """Return the ways that this CPU has to multiply bytes, quickest first. Using any other would abort the process."""
    features = cpu_features()
    wide = vector_lanes() == 16 and "avx512bw" in features
    usable = {
        VNNI_512: wide and "avx512vnni" in features,
        VNNI_256: "avx2" in features and ("avxvnni" in features or {"avx512vnni", "avx512vl"} <= features),
        MADD_512: wide,
        MADD_256: "avx2" in features,
        MADD_128: "ssse3" in features,
        SDOT: "dotprod" in features,
        PORTABLE: True,
    }
    return [instruction for instruction, is_usable in usable.items() if is_usable]
