"""Structures that ctypes and native code both read, declared once by their annotations.

An `int` is 64 bits. A field whose type is another Struct holds its address, and is an int in Python.
`Annotated[Array[T], n]` is n elements in place, aligned for vector access.
"""

import ctypes
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar, get_args, get_origin

T = TypeVar("T")
Word = Annotated[int, 32]
ALIGNMENT = 64


class Array(Generic[T]):
    """For annotations only."""

    def __getitem__(self, index: Any) -> T:
        raise NotImplementedError

    def __setitem__(self, index: Any, value: T) -> None:
        raise NotImplementedError


class Field(NamedTuple):
    offset: int
    element: Any  # int, Word or a Struct
    length: int | None = None


def size_of(element: Any) -> int:
    return ctypes.sizeof(_in_place(element))


def _in_place(element: Any) -> Any:
    return {int: ctypes.c_int64, Word: ctypes.c_uint32}.get(element, element)


def aligned(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment


class Struct(ctypes.Structure):
    layout: ClassVar[dict[str, Field]]


S = TypeVar("S", bound=Struct)


def laid_out(cls: type[S]) -> type[S]:
    cls.layout, fields, offset = {}, [], 0
    for name, annotation in cls.__annotations__.items():
        if get_origin(annotation) is Annotated:
            array, length = get_args(annotation)
            (element,) = get_args(array)
            fields.append((f"_before_{name}", ctypes.c_char * (aligned(offset) - offset)))
            offset, ctype = aligned(offset), _in_place(element) * length
        else:
            element, length, ctype = annotation, None, ctypes.c_int64
        cls.layout[name] = Field(offset, element, length)
        fields.append((name, ctype))
        offset += ctypes.sizeof(ctype)
    cls._fields_ = fields
    return cls


def pointer_to(struct: Any) -> Any:
    """What to assign to a field that refers to `struct`."""
    return ctypes.addressof(struct)
