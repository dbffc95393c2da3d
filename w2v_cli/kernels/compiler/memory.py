"""Operations on memory: copying runs of ids, prefetching, and atomic integers. Nothing here checks bounds."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from w2v_cli.kernels.compiler.llvm import (
    I8,
    I32,
    I64,
    Emitter,
    Type,
    Typed,
    Value,
    operation,
    typed,
)

LINE_FLOATS = 16  # A cache line holds this many floats.
ID_RUN = 8  # The operations on ids write this many at once.


@operation
def copy_ids(_: Any, target: Type, source: Type) -> Typed:
    """Copy ID_RUN ids from `source` to `target`."""

    def body(emit: Emitter, target: Value, source: Value) -> None:
        emit.store(target, 0, emit.load(source, 0, ID_RUN, I32))

    return typed(types.void, (target, source), body)


@operation
def list_rows(_: Any, target: Type, source: Type, plus: Type) -> Typed:
    """Write 2 * id + plus to `target` for each of ID_RUN word ids in `source`.

    Input and output rows alternate, so that is the word's input row if `plus` is 0, and its output row if it is 1.
    """

    def body(emit: Emitter, target: Value, source: Value, plus: Value) -> None:
        ids = emit.load(source, 0, ID_RUN, I32)
        emit.store(target, 0, emit.ir.add(emit.ir.add(ids, ids), emit.splat(emit.ir.trunc(plus, I32), ID_RUN)))

    return typed(types.void, (target, source, plus), body)


@operation
def fill_ids(_: Any, target: Type, word: Type) -> Typed:
    """Write ID_RUN copies of `word` to `target`."""

    def body(emit: Emitter, target: Value, word: Value) -> None:
        emit.store(target, 0, emit.splat(emit.ir.trunc(word, I32), ID_RUN))

    return typed(types.void, (target, word), body)


@operation
def eight_bytes(_: Any, data: Type, at: Type) -> Typed:
    """Return data[at : at + 8] as a little-endian integer."""

    def body(emit: Emitter, data: Value, at: Value) -> Value:
        value = emit.ir.load(emit.pointer(emit.ir.gep(data, [at]), 0, I64), align=1)
        return value if sys.byteorder == "little" else emit.ir.bswap(value)

    return typed(types.uint64, (data, at), body)


def _emit_prefetch(emit: Emitter, array: Value, at: Value, to_write: bool, locality: int) -> None:
    """Emit LLVM's prefetch of data. Locality 3 is the first-level cache, and 2 the second."""
    address = emit.pointer(emit.ir.gep(array, [at]), 0, I8)
    kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
    function = cgutils.get_or_insert_function(emit.ir.module, kind, "llvm.prefetch.p0")
    emit.ir.call(function, [address, I32(int(to_write)), I32(locality), I32(1)])


@operation
def prefetch(_: Any, array: Type, at: Type, to_write: Type) -> Typed:
    """Start bringing array[at] into the cache. A line fetched to be written is taken away from the other cores."""

    def body(emit: Emitter, array: Value, at: Value, _: Value) -> None:
        _emit_prefetch(emit, array, at, to_write.literal_value, 3)

    return typed(types.void, (array, at, to_write), body)


@operation
def prefetch_far(_: Any, array: Type, at: Type) -> Typed:
    """Start bringing array[at] into the second-level cache, for a use that is too far off for the first to keep it."""
    return typed(types.void, (array, at), lambda emit, array, at: _emit_prefetch(emit, array, at, False, 2))


# --- Atomic operations. A thread that reads a number also sees all that was written before it. ---


@operation
def peek(_: Any, number: Type) -> Typed:
    """Return the int64 that `number` points to, by an atomic load."""
    return typed(types.int64, (number,), lambda emit, place: emit.ir.load_atomic(place, "acquire", 8))


@operation
def publish(_: Any, number: Type, value: Type) -> Typed:
    """Set the int64 that `number` points to, by an atomic store."""
    return typed(types.void, (number, value), lambda emit, place, new: emit.ir.store_atomic(new, place, "release", 8))


@operation
def claim(_: Any, number: Type, expected: Type, value: Type) -> Typed:
    """Compare and swap: set the number to `value` if it still is `expected`, and return whether it was."""

    def body(emit: Emitter, place: Value, old: Value, new: Value) -> Value:
        return emit.ir.extract_value(emit.ir.cmpxchg(place, old, new, "acq_rel", "acquire"), 1)

    return typed(types.boolean, (number, expected, value), body)


@operation
def add_atomically(_: Any, numbers: Type, at: Type, value: Type) -> Typed:
    """Add `value` to the int64 numbers[at]. Unlike the others, this orders no other reads or writes."""

    def body(emit: Emitter, numbers: Value, at: Value, value: Value) -> None:
        emit.ir.atomic_rmw("add", emit.ir.gep(numbers, [at]), value, "monotonic")

    return typed(types.void, (numbers, at, value), body)
