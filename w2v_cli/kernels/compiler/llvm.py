"""What `simd` and `memory` write their LLVM code with. None of it names an instruction set."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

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


def lowering(body: Callable[..., Any]) -> Callable[..., Value]:
    def lower(context: Any, builder: Any, signature: Any, values: Sequence[Value]) -> Value:
        emit = Emitter(context, builder)
        result = body(emit, *map(emit.decode, signature.args, values))
        if isinstance(signature.return_type, BlockType):
            return cgutils.pack_array(builder, result)
        return context.get_dummy_value() if signature.return_type == types.void else result

    return lower


def typed(result: Type, arguments: Sequence[Type], body: Callable[..., Any]) -> Typed:
    return result(*arguments), lowering(body)
