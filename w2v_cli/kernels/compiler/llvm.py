"""The tools with which `simd` and `memory` emit LLVM code. None of them names an instruction set."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

Type: TypeAlias = Any  # A Numba type.
Value: TypeAlias = Any  # An LLVM value.
Typed: TypeAlias = tuple[Any, Callable[..., Value]]  # A signature, and the function that emits its code.

F32, I8, I32, I64 = ir.FloatType(), ir.IntType(8), ir.IntType(32), ir.IntType(64)
# An operation takes a typing context and the types of its arguments, and returns the result of `typed`.
# Kernels call it without the context.
operation = intrinsic(prefer_literal=True)


class BlockType(types.Type):
    """The Numba type of a block: a matrix of `rows` by `columns` vectors, each of `lanes` floats."""

    def __init__(self, rows: int, columns: int, lanes: int) -> None:
        self.rows, self.columns, self.lanes = rows, columns, lanes
        super().__init__(f"Block({rows}x{columns}x{lanes})")


@register_model(BlockType)
class BlockModel(models.PrimitiveModel):
    """The LLVM form of a block, which is an array of its vectors in row-major order."""

    def __init__(self, manager: Any, block: BlockType) -> None:
        vector = ir.VectorType(F32, block.lanes)
        super().__init__(manager, block, ir.ArrayType(vector, block.rows * block.columns))


class Emitter:
    """A wrapper of LLVM's IR builder, with the instructions that several operations need."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.ir = context, builder

    def decode(self, kind: Type, value: Value) -> Any:
        """Convert an argument: a block to a list of vectors, an array to a pointer, a number to int64 or float32."""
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
        """Return the address of base[offset], as a pointer to `kind`."""
        return self.ir.bitcast(self.ir.gep(base, [I64(offset)]), kind.as_pointer())

    def id(self, ids: Value, i: int) -> Value:
        """Load ids[i] as a 64-bit integer."""
        return self.ir.zext(self.ir.load(self.ir.gep(ids, [I64(i)])), I64)

    def row(self, plan: Type, matrix: Value, ids: Value, i: int) -> Value:
        """Return the address of the matrix's row ids[i]."""
        return self.ir.gep(matrix, [self.ir.mul(self.id(ids, i), I64(plan.constants.pitch))])

    def hide(self, value: Value) -> Value:
        """Pass a value through empty inline assembly, which the optimiser cannot see into."""
        nothing = ir.InlineAsm(ir.FunctionType(value.type, [value.type]), "", "=r,0")
        return self.ir.call(nothing, [value], attrs=("readnone", "nounwind"))

    def load(self, base: Value, index: int, lanes: int, element: Any = F32) -> Value:
        """Load vector number `index` from `base`, which need not be aligned."""
        return self.ir.load(self.pointer(base, index * lanes, ir.VectorType(element, lanes)), align=4)

    def store(self, base: Value, index: int, vector: Value) -> None:
        """Store a vector as vector number `index` from `base`, which need not be aligned."""
        self.ir.store(vector, self.pointer(base, index * vector.type.count, vector.type), align=4)

    def shuffle(self, left: Value, right: Value, picks: Sequence[int]) -> Value:
        """Return a vector of the lanes `picks`, which are numbered through `left` and then `right`."""
        return self.ir.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, len(picks)), list(picks)))

    def splat(self, scalar: Value, lanes: int) -> Value:
        """Return a vector with `scalar` in every lane."""
        blank = ir.Constant(ir.VectorType(scalar.type, lanes), None)
        return self.shuffle(self.ir.insert_element(blank, scalar, I32(0)), blank, [0] * lanes)

    def fma(self, a: Value, b: Value, c: Value) -> Value:
        """Return a * b + c, as one fused instruction if the CPU has it."""
        name = f"llvm.fmuladd.v{a.type.count}f32"
        kind = ir.FunctionType(a.type, [a.type] * 3)
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, kind, name), [a, b, c])


def lowering(body: Callable[..., Any]) -> Callable[..., Value]:
    """Make a Numba lowering function from `body`, which takes an Emitter and the decoded arguments."""

    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Value]) -> Value:
        emit = Emitter(context, builder)
        result = body(emit, *map(emit.decode, signature.args, values))
        if isinstance(signature.return_type, BlockType):
            return cgutils.pack_array(builder, result)
        return context.get_dummy_value() if signature.return_type == types.void else result

    return lower


def typed(result: Type, arguments: Sequence[Type], body: Callable[..., Any]) -> Typed:
    """Return an operation's signature, and the lowering function that emits its code with `body`."""
    return result(*arguments), lowering(body)
