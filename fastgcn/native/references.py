"""Lets native functions use the structures of `machine/` by reference. All their integers are int64."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import register_model

from fastgcn.machine.structs import Struct, Word, size_of
from fastgcn.native.intrinsics import AddressModel, Intrinsic
from fastgcn.native.llvm import I64


class Reference(types.Type):
    def __init__(self, struct: type[Struct]) -> None:
        self.struct = struct
        super().__init__(f"Reference({struct.__module__}.{struct.__name__})")


class Elements(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Elements({element})")


register_model(Reference)(AddressModel)
register_model(Elements)(AddressModel)


def numba_type(annotation: Any) -> Any:
    if annotation is type(None) or isinstance(annotation, types.Type):
        return types.none if annotation is type(None) else annotation
    return types.int64 if annotation in (int, Word) else Reference(annotation)


def _pointer(builder: Any, address: Any, element: Any) -> Any:
    return builder.inttoptr(address, ir.IntType(32 if element == Word else 64).as_pointer())


def _read(builder: Any, address: Any, element: Any) -> Any:
    return builder.zext(builder.load(_pointer(builder, address, element)), I64)


def _write(builder: Any, address: Any, element: Any, value: Any) -> None:
    pointer = _pointer(builder, address, element)
    builder.store(builder.trunc(value, pointer.type.pointee), pointer)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        field = reference.struct.layout[name]
        return numba_type(field.element) if field.length is None else Elements(field.element)


@lower_getattr_generic(Reference)
def _get_field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    field = reference.struct.layout[name]
    address = builder.add(address, I64(field.offset))
    return _read(builder, address, field.element) if field.length is None else address


@lower_setattr_generic(Reference)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field = signature.args[0].struct.layout[name]
    value = context.cast(builder, args[1], signature.args[1], numba_type(field.element))
    _write(builder, builder.add(args[0], I64(field.offset)), field.element, value)


@infer_global(operator.getitem)
class _GetElement(AbstractTemplate):
    def generic(self, args: Any, _keywords: Any) -> Any:
        return numba_type(args[0].element)(args[0], types.int64) if isinstance(args[0], Elements) else None


@infer_global(operator.setitem)
class _SetElement(AbstractTemplate):
    def generic(self, args: Any, _keywords: Any) -> Any:
        return types.none(args[0], types.int64, types.int64) if isinstance(args[0], Elements) else None


def _element_address(builder: Any, signature: Any, args: Any) -> Any:
    return builder.add(args[0], builder.mul(args[1], I64(size_of(signature.args[0].element))))


@lower_builtin(operator.getitem, Elements, types.int64)
def _get_element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address, element = _element_address(builder, signature, args), signature.args[0].element
    return _read(builder, address, element) if element in (int, Word) else address


@lower_builtin(operator.setitem, Elements, types.int64, types.int64)
def _set_element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    _write(builder, _element_address(builder, signature, args), signature.args[0].element, args[2])
    return context.get_dummy_value()


def _unchanged(_context: Any, _builder: Any, value: Any) -> Any:
    return value


address: Any = Intrinsic(types.int64, _unchanged)


def viewer(kind: Any) -> Any:
    """A native function that sees an address as a reference to a Struct, or as Elements."""
    return Intrinsic(kind if isinstance(kind, Elements) else Reference(kind), _unchanged)
