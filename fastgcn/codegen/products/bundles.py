"""LLVM vectors with Python's operators, and arrays of their elements on the stack."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir

from fastgcn.native.llvm import (
    I32,
    I64,
    LaneBuilder,
    call,
    constant,
    like,
    suffix,
    vector_of,
    verbatim,
)

HALF, SINGLE, DOUBLE = ir.HalfType(), ir.FloatType(), ir.DoubleType()
_BITS = {"half": 16, "float": 32, "double": 64}


def bits_in(element: Any) -> int:
    return _BITS.get(str(element)) or element.width


def _operator(for_integers: str, for_floats: str = "") -> Callable[[Bundle, Operand], Bundle]:
    def apply(self: Bundle, other: Operand) -> Bundle:
        return self.apply(getattr(self.build, for_floats if self.is_float else for_integers), other)

    return apply


def _comparison(relation: str) -> Callable[[Bundle, Operand], Bundle]:
    def apply(self: Bundle, other: Operand) -> Bundle:
        compare = self.build.fcmp_ordered if self.is_float else self.build.icmp_signed
        return self.apply(partial(compare, relation), other)

    return apply


class Bundle:
    """A few vectors of one type that go through each operation in turn, so that their latencies overlap.

    A Python number stands for itself in every lane. Integers compare as signed, and `>>` shifts in zeros.
    """

    def __init__(self, build: LaneBuilder, vectors: list[Any]) -> None:
        self.build, self.vectors = build, vectors
        self.element, self.lanes = vectors[0].type.element, vectors[0].type.count
        self.is_float = str(self.element) in _BITS

    def filled(self, value: Operand) -> Bundle:
        if isinstance(value, Bundle):
            return value
        return Bundle(self.build, [constant(vector.type, value) for vector in self.vectors])

    def apply(self, emit: Callable[..., Any], *others: Operand) -> Bundle:
        columns = zip(self.vectors, *(self.filled(other).vectors for other in others), strict=True)
        return Bundle(self.build, [emit(*column) for column in columns])

    def intrinsic(self, name: str, *others: Operand) -> Bundle:
        return self.apply(partial(self.build.intrinsic, name), *others)

    def converted(self, instruction: str, element: Any) -> Bundle:
        if element == self.element:
            return self
        return self.apply(lambda vector: getattr(self.build, instruction)(vector, like(vector, element)))

    def viewed(self, element: Any) -> Bundle:
        kind = vector_of(element, self.lanes * bits_in(self.element) // bits_in(element))
        return self.apply(lambda vector: self.build.bitcast(vector, kind))

    def choose(self, chosen: Bundle, other: Operand) -> Bundle:
        """For a condition."""
        return self.apply(self.build.select, chosen, chosen.filled(other))

    def is_nan(self) -> Bundle:
        return self.apply(lambda vector: self.build.fcmp_unordered("uno", vector, vector))

    def fma(self, factor: Operand, addend: Operand) -> Bundle:
        return self.intrinsic("fma", factor, addend)

    def two_sum(self, other: Bundle) -> tuple[Bundle, Bundle]:
        """The rounded sum, and what it lacks."""
        total = self + other
        part = total - self
        return total, (self - (total - part)) + (other - part)

    def max(self, other: Operand) -> Bundle:
        """A NaN gives `other`, which takes one instruction on x86."""
        return (self > other).choose(self, other)

    def min(self, other: Operand) -> Bundle:
        return (self < other).choose(self, other)

    def binade(self) -> Bundle:
        """A float without its sign and fraction."""
        integer, exponent = (I32, 0xFF << 23) if self.element == SINGLE else (I64, 0x7FF << 52)
        return (self.viewed(integer) & exponent).viewed(self.element)

    def truncated(self) -> Bundle:
        """An f32 as an i32. One that does not fit gives any."""
        integers = self.converted("fptosi", I32)
        return integers.apply(lambda vector: verbatim(self.build, vector.type, "freeze {0}", vector))

    def reduced(self, name: str) -> Any:
        """The lanes of its only vector, joined by one of LLVM's reductions."""
        (vector,) = self.vectors
        return call(self.build, f"llvm.vector.reduce.{name}.{suffix(vector.type)}", self.element, vector)

    def __abs__(self) -> Bundle:
        return self.intrinsic("fabs")

    __add__, __sub__, __mul__ = _operator("add", "fadd"), _operator("sub", "fsub"), _operator("mul", "fmul")
    __truediv__ = _operator("", "fdiv")
    __and__, __or__, __xor__ = map(_operator, ("and_", "or_", "xor"))
    __lshift__, __rshift__, signed_shift = map(_operator, ("shl", "lshr", "ashr"))
    __lt__, __le__, __gt__, __ge__, equals = map(_comparison, ("<", "<=", ">", ">=", "=="))


Operand = Bundle | float


class Array:
    def __init__(self, build: LaneBuilder, element: Any, length: int) -> None:
        self._build, self.element = build, element
        self._first = build.variable(ir.ArrayType(element, length))
        self._first.align = 64

    def at(self, start: Any, offset: int, kind: Any) -> Any:
        """A pointer to a `kind` at element `start + offset`, of which the first is an LLVM value."""
        build = self._build
        first = build.gep(build.pointer(self._first, 0, self.element), [start])
        return build.pointer(first, offset * bits_in(self.element) // 8, kind)

    def load(self, start: Any, offset: int, lanes: int) -> Any:
        return self._build.load(self.at(start, offset, vector_of(self.element, lanes)), align=1)

    def store(self, bundle: Bundle, start: Any, offset: int = 0) -> None:
        (vector,) = bundle.vectors
        self._build.store(vector, self.at(start, offset, vector.type), align=1)


class Variable:
    """A vector that lasts from one pass of a loop to the next."""

    def __init__(self, build: LaneBuilder, element: Any, lanes: int, initial: float) -> None:
        self._build, self._place = build, build.variable(vector_of(element, lanes))
        build.store(constant(vector_of(element, lanes), initial), self._place)

    @property
    def value(self) -> Bundle:
        return Bundle(self._build, [self._build.load(self._place)])

    @value.setter
    def value(self, bundle: Bundle) -> None:
        self._build.store(bundle.vectors[0], self._place)
