"""Symbolic integers and bits. Computing with them records IR in the current builder.

`U32(x)` makes a constant from an int, keeps the bits of a value of the same width, truncates a wider
one, and extends a narrower one by that one's own signedness. Operators take a value of the same width
or a Python number, and the left operand's class decides signedness.
"""

from __future__ import annotations

from typing import Any, ClassVar, NoReturn, Self, TypeVar

from fastgcn.ir import ops, simplify
from fastgcn.ir.builder import current
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Op


class Value:
    __slots__ = ("node",)
    width: ClassVar[int]
    node: Node

    def __init__(self, source: Any) -> None:
        self.node = self._operand(source)

    @classmethod
    def of(cls, node: Node) -> Self:
        value = object.__new__(cls)
        value.node = node
        return value

    @classmethod
    def _operand(cls, other: Any) -> Node:
        if isinstance(other, Value):
            assert other.width == cls.width, f"{cls.__name__} does not mix with {type(other).__name__}"
            return other.node
        return current().const(cls.width, other)

    def _binary(self, op: Op, other: Any) -> Self:
        return self.of(current().apply(op, self.node, self._operand(other)))

    @property
    def constant(self) -> int | None:
        """The bits, if they are known while translating."""
        return self.node.imm if self.node.op is ops.CONST else None

    @property
    def uniform(self) -> bool:
        """Whether all lanes are known to agree."""
        return not self.node.varying

    def under(self, mask: Bit) -> Self:
        """The same value in the lanes of `mask` and any value elsewhere, which is often cheaper."""
        return self.of(simplify.under(mask.node, self.node))

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbolic value cannot steer Python; use select()")


class _Bits(Value):
    __slots__ = ()

    def __and__(self, other: _Bits | int) -> Self:
        return self._binary(ops.AND, other)

    def __or__(self, other: _Bits | int) -> Self:
        return self._binary(ops.OR, other)

    def __xor__(self, other: _Bits | int) -> Self:
        return self._binary(ops.XOR, other)

    def __invert__(self) -> Self:
        return self._binary(ops.XOR, -1)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


class Bit(_Bits):
    __slots__ = ()
    width = 1


class Integer(_Bits):
    __slots__ = ()
    signed: ClassVar[bool]

    def __init__(self, source: Value | int) -> None:
        if not isinstance(source, Value) or source.width == self.width:
            self.node = self._operand(source)
        elif source.width == 1:
            self.node = type(self)(U32.of(current().apply(ops.FROM_BIT, source.node))).node
        elif source.width == 64:
            self.node = current().apply(ops.LOW, source.node)
        else:
            extend = ops.SIGN_EXTEND if isinstance(source, I32) else ops.ZERO_EXTEND
            self.node = current().apply(extend, source.node)

    def __add__(self, other: Integer | int) -> Self:
        return self._binary(ops.ADD, other)

    def __sub__(self, other: Integer | int) -> Self:
        return self._binary(ops.SUB, other)

    def __rsub__(self, other: int) -> Self:
        return type(self)(other) - self

    def __mul__(self, other: Integer | int) -> Self:
        return self._binary(ops.MUL, other)

    def __neg__(self) -> Self:
        return 0 - self

    __radd__, __rmul__ = __add__, __mul__

    def __lshift__(self, count: Integer | int) -> Self:
        """Like `>>`, takes the count modulo the width."""
        return self.of(current().apply(ops.SHL, self.node, U32(count).node))

    def __rshift__(self, count: Integer | int) -> Self:
        return self.of(current().apply(ops.ASHR if self.signed else ops.LSHR, self.node, U32(count).node))

    def _compare(self, op: Op, left: Any, right: Any) -> Bit:
        return Bit.of(current().apply(op, self._operand(left), self._operand(right)))

    def __eq__(self, other: Integer | int) -> Bit:  # type: ignore[override]
        return self._compare(ops.EQ, self, other)

    def __ne__(self, other: Integer | int) -> Bit:  # type: ignore[override]
        return self._compare(ops.NE, self, other)

    def __lt__(self, other: Integer | int) -> Bit:
        return self._compare(ops.SLT if self.signed else ops.ULT, self, other)

    def __le__(self, other: Integer | int) -> Bit:
        return self._compare(ops.SLE if self.signed else ops.ULE, self, other)

    def __gt__(self, other: Integer | int) -> Bit:
        return self._compare(ops.SLT if self.signed else ops.ULT, other, self)

    def __ge__(self, other: Integer | int) -> Bit:
        return self._compare(ops.SLE if self.signed else ops.ULE, other, self)

    def min(self, other: Integer | int) -> Self:
        return self._binary(ops.SMIN if self.signed else ops.UMIN, other)

    def max(self, other: Integer | int) -> Self:
        return self._binary(ops.SMAX if self.signed else ops.UMAX, other)

    def bit(self, index: Integer | int) -> Bit:
        return (self >> index) & 1 != 0

    def field(self, offset: int, bits: int) -> Self:
        """`bits` bits from `offset` up, extended by this class's signedness."""
        if self.signed:
            return self << (self.width - offset - bits) >> (self.width - bits)
        return self >> offset if offset + bits == self.width else (self >> offset) & ((1 << bits) - 1)

    def popcount(self) -> U32:
        return U32.of(current().apply(ops.POPCOUNT, self.node))

    def leading_zeros(self) -> U32:
        return U32.of(current().apply(ops.LEADING_ZEROS, self.node))

    def trailing_zeros(self) -> U32:
        return U32.of(current().apply(ops.TRAILING_ZEROS, self.node))

    def reversed(self) -> Self:
        return self.of(current().apply(ops.BIT_REVERSE, self.node))


class U32(Integer):
    __slots__ = ()
    width, signed = 32, False


class I32(Integer):
    __slots__ = ()
    width, signed = 32, True


class U64(Integer):
    __slots__ = ()
    width, signed = 64, False


class I64(Integer):
    __slots__ = ()
    width, signed = 64, True


V = TypeVar("V", bound=Value)


def select(condition: Bit, if_true: V | float, if_false: V | float) -> V:
    """One of the two must be symbolic; the result has its class."""
    like: Any = if_true if isinstance(if_true, Value) else if_false
    return like.of(
        current().apply(ops.SELECT, condition.node, like._operand(if_true), like._operand(if_false))
    )


def pack(low: Value | int, high: Value | int) -> U64:
    return U64.of(current().apply(ops.PACK, U32._operand(low), U32._operand(high)))


def halves(value: Value) -> tuple[U32, U32]:
    build = current()
    return U32.of(build.apply(ops.LOW, value.node)), U32.of(build.apply(ops.HIGH, value.node))


def add_with_carry(a: U32, b: U32, carry_in: Bit | None = None) -> tuple[U32, Bit]:
    """Memory operations recognise a 64-bit address that two of these made, so prefer it to a U64 sum."""
    total, carry = a + b, Bit.of(current().apply(ops.CARRY, a.node, b.node))
    if carry_in is None:
        return total, carry
    return total + U32(carry_in), carry | (carry_in & (total == -1))


def lane_id() -> U32:
    return U32.of(current().apply(ops.LANE_ID))


def lanes(mask: U64) -> Bit:
    return Bit.of(current().apply(ops.LANES, mask.node))


def ballot(bit: Bit) -> U64:
    return U64.of(current().apply(ops.BALLOT, bit.node))


def read_lane(value: U32, lane: U32) -> U32:
    return U32.of(current().apply(ops.READ_LANE, value.node, lane.node))


def permute(value: U32, source_lane: U32) -> U32:
    return U32.of(current().apply(ops.PERMUTE, value.node, source_lane.node))


def scatter(value: U32, target_lane: U32, mask: Bit) -> U32:
    """Lanes that receive nothing get 0, and of several senders the highest wins."""
    return U32.of(current().apply(ops.SCATTER, value.node, target_lane.node, mask.node))
