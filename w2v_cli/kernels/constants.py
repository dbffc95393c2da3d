"""Frozen dataclasses as compile-time arguments: a kernel sees their attributes as literals."""

from typing import Any

from numba import types
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox


class Constants:
    """Base for frozen dataclasses whose attributes are integers, booleans or further Constants."""


class ConstantsType(types.Type):
    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        super().__init__(repr(constants))


register_model(ConstantsType)(models.OpaqueModel)


def _type_of(value: Any) -> types.Type:
    return ConstantsType(value) if isinstance(value, Constants) else types.literal(value)


@typeof_impl.register(Constants)
def _typeof(value: Constants, _: Any) -> types.Type:
    return ConstantsType(value)


@unbox(ConstantsType)
def _unbox(_: ConstantsType, __: Any, call: Any) -> NativeValue:
    return NativeValue(call.context.get_dummy_value())


@infer_getattr
class _Attributes(AttributeTemplate):
    key = ConstantsType

    def generic_resolve(self, owner: ConstantsType, name: str) -> types.Type:
        return _type_of(getattr(owner.constants, name))


@lower_getattr_generic(ConstantsType)
def _lower_attribute(context: Any, _: Any, owner: ConstantsType, __: Any, name: str) -> Any:
    value = getattr(owner.constants, name)
    if isinstance(value, Constants):
        return context.get_dummy_value()
    return context.get_constant(_type_of(value).literal_type, value)
