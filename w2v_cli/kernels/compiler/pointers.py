"""Bare pointers in place of arrays. They have no length and no negative indices, and `pointer + n` moves along one.

An array is seven machine words, and Numba writes out all of them wherever one is passed or indexed. That is most of
what a large kernel would spend on compiling.
"""

import operator
from typing import Any

from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable


@intrinsic
def with_pointers(_: Any, record: Any) -> Any:
    """Return the same named tuple, with a pointer in place of each array."""
    fields = [types.CPointer(field.dtype) if isinstance(field, types.Array) else field for field in record]
    result = types.NamedTuple(fields, record.instance_class)

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values = (builder.extract_value(arguments[0], i) for i in range(len(record)))
        bare = [
            context.make_array(field)(context, builder, value).data if isinstance(field, types.Array) else value
            for field, value in zip(record, values, strict=True)
        ]
        return context.make_tuple(builder, result, bare)

    return result(record), lower


@type_callable(operator.add)
def _type_of_sum(_: Any) -> Any:
    """Tell Numba that a pointer plus an integer is a pointer."""
    return lambda left, right: left if isinstance(left, types.CPointer) and isinstance(right, types.Integer) else None


@lower_builtin(operator.add, types.CPointer, types.Integer)
def _move(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Compile `pointer + n` to the address n elements further on."""
    return builder.gep(arguments[0], [context.cast(builder, arguments[1], signature.args[1], types.intp)])
