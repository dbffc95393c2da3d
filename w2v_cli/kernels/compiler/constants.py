"""Frozen dataclasses as compile-time arguments, whose attributes a kernel sees as literals.

The dataclass is part of the argument's Numba type, so nothing is passed at run time, and each value compiles a kernel
of its own.
"""

from typing import Any

from numba import types
from numba.extending import NativeValue, lower_getattr_generic, models, register_model, typeof_impl, unbox


class Constants:
    """The base of frozen dataclasses whose attributes are integers, booleans or further Constants."""


class ConstantsType(types.Type):
    """The Numba type of one particular Constants value."""

    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        super().__init__(repr(constants))


register_model(ConstantsType)(models.OpaqueModel)


def type_of(value: Any) -> types.Type:
    """Return the Numba type of an attribute of a Constants, which carries the attribute's value."""
    return ConstantsType(value) if isinstance(value, Constants) else types.literal(value)


@typeof_impl.register(Constants)
def _typeof(value: Constants, _: Any) -> types.Type:
    return ConstantsType(value)


@unbox(ConstantsType)
def _unbox(_: ConstantsType, __: Any, call: Any) -> NativeValue:
    """Pass a placeholder to the kernel, since the type holds all that there is to know."""
    return NativeValue(call.context.get_dummy_value())


@lower_getattr_generic(ConstantsType)
def _lower_attribute(context: Any, _: Any, owner: ConstantsType, __: Any, name: str) -> Any:
    """Compile the reading of an attribute to its value."""
    value = getattr(owner.constants, name)
    if isinstance(value, Constants):
        return context.get_dummy_value()
    return context.get_constant(type_of(value).literal_type, value)
