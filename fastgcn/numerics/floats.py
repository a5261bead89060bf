"""Symbolic floats, with the same bits on every host.

Arithmetic, comparisons and conversions follow the builder's rules for their width. They pass on their
first operand that is a NaN, quieted, or make the default one. `F32(x)` makes a constant from a Python
number, or keeps the bits of a symbolic value; negation, `abs` and `select` only move bits.

A result is flushed if, rounded with an unbounded exponent, it is below the smallest normal number.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self, TypeVar

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.float_rules import HOST_FLUSH, FloatRules, Rounding
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Op
from fastgcn.ir.values import I32, U32, U64, Bit, Integer, Value, halves, pack, select
from fastgcn.machine.formats import FORMATS
from fastgcn.numerics.magnitudes import can_be_denormal

# The operands to double in order to double the result, for operations that can round up to a normal.
_SCALED_OPERANDS = {ops.FMUL: (0,), ops.FDIV: (0,), ops.FMA: (0, 2)}


@contextmanager
def float_rules(kind: type[Float], **changes: Any) -> Iterator[None]:
    """Change fields of one width's FloatRules for a while."""
    rules = current().float_rules
    before = rules[kind.size]
    rules[kind.size] = before._replace(**changes)
    try:
        yield
    finally:
        rules[kind.size] = before


@contextmanager
def without_denormals(rounding: Rounding = Rounding.NEAREST_EVEN) -> Iterator[None]:
    """Rules for f32 and f64 arithmetic whose result does not depend on flushing.

    They leave the host's flushing as the f32 code around has it, since changing that is slow.
    """
    rules = current().float_rules
    before = rules[32], rules[64]
    flush = bool(_environment(before[0]) & HOST_FLUSH)
    rules[32] = rules[64] = FloatRules(rounding, flush, flush)
    try:
        yield
    finally:
        rules[32], rules[64] = before


def _environment(rules: FloatRules) -> int:
    by_host = rules.flush_inputs and rules.flush_outputs and current().host.flushes_denormals
    return rules.rounding | (HOST_FLUSH if by_host else 0)


class Float(Value):
    __slots__ = ()
    size: ClassVar[int]  # bits in the format
    fraction_bits: ClassVar[int]
    _format: ClassVar[str]
    _integer: ClassVar[type[Integer]]
    bias: ClassVar[int]
    sign_bit: ClassVar[int]
    quiet_bit: ClassVar[int]
    infinity_bits: ClassVar[int]
    default_nan_bits: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls.sign_bit = 1 << (cls.size - 1)
        cls.quiet_bit = 1 << (cls.fraction_bits - 1)
        cls.infinity_bits = cls.sign_bit - (1 << cls.fraction_bits)
        cls.default_nan_bits = FORMATS[f"f{cls.size}"].default_nan_bits
        cls.bias = cls.infinity_bits >> (cls.fraction_bits + 1)

    @classmethod
    def _operand(cls, other: Any) -> Node:
        if not isinstance(other, Value):
            other = int.from_bytes(struct.pack(cls._format, other), "little")
        return super()._operand(other)

    @classmethod
    def rules(cls) -> FloatRules:
        return current().float_rules[cls.size]

    @classmethod
    def from_bits(cls, bits: Integer | int) -> Self:
        return cls(cls._integer(bits))

    @classmethod
    def default_nan(cls) -> Self:
        return cls.from_bits(cls.default_nan_bits)

    @classmethod
    def from_top(cls, top: Integer) -> Self:
        """The number with this `top` and no lower bits."""
        return cls(pack(0, top) if cls.size == 64 else U32(top) >> (32 - cls.size))

    @classmethod
    def power_of_two(cls, exponent: I32) -> Self:
        """For the exponent of a normal number."""
        return cls.from_top((exponent + cls.bias) << (cls.fraction_bits + 32 - cls.size))

    @classmethod
    def overflowed(cls, negative: Bit) -> Self:
        """The magnitude of a result that is too large."""
        rules = cls.rules()
        if rules.saturates or rules.rounding == Rounding.TOWARD_ZERO:
            infinite = Bit(0)
        elif rules.rounding == Rounding.NEAREST_EVEN:
            infinite = Bit(1)
        else:
            infinite = negative if rules.rounding == Rounding.DOWN else ~negative
        return select(infinite, cls.from_bits(cls.infinity_bits), cls.from_bits(cls.infinity_bits - 1))

    @property
    def bits(self) -> Integer:
        return self._integer(self)

    @property
    def top(self) -> I32:
        """The 32 bits that start with the sign."""
        return I32(halves(self)[1] if self.size == 64 else U32(self) << (32 - self.size))

    def exponent_field(self) -> I32:
        return I32(
            U32(self.top).field(self.fraction_bits + 32 - self.size, self.size - 1 - self.fraction_bits)
        )

    def sign(self) -> Bit:
        return self.top < 0

    def with_sign_of(self, other: Self) -> Self:
        """For a value whose own sign bit is clear."""
        return self.from_bits(self.bits | (other.bits & self.sign_bit))

    def quieted(self) -> Self:
        """For a NaN."""
        return self.from_bits(self.bits | self.quiet_bit)

    def flushed_input(self) -> Self:
        return self.flushed() if self.rules().flush_inputs else self

    def flushed(self) -> Self:
        """A denormal becomes the zero of its sign, whatever the rules."""
        if self.size == 32 and not can_be_denormal(self.node):
            return self
        return self._zero_where(self.bits & self.infinity_bits == 0)

    def _magnitude(self) -> Integer:
        return self._integer(abs(self))

    def _zero_where(self, tiny: Bit) -> Self:
        return select(tiny, self.from_bits(self.bits & self.sign_bit), self)

    def _raw(self, op: Op, *operands: Any) -> Node:
        build, rules = current(), self.rules()
        environment = _environment(rules)
        nodes = [self._operand(operand) for operand in operands]
        if rules.flush_inputs and not environment & HOST_FLUSH:
            nodes = [self.of(node).flushed().node for node in nodes]
        return build.apply(op, *nodes, imm=environment)

    def _arithmetic(self, op: Op, *operands: Any) -> Self:
        result, rules = self.of(self._raw(op, *operands)), self.rules()
        if rules.flush_outputs and not _environment(rules) & HOST_FLUSH:
            tiny = result._magnitude() < 1 << self.fraction_bits
            if op in _SCALED_OPERANDS:
                scaled = [
                    self.of(self._raw(ops.FADD, operand, operand)) if at in _SCALED_OPERANDS[op] else operand
                    for at, operand in enumerate(operands)
                ]
                twice = self.of(self._raw(op, *scaled))._magnitude()
                tiny |= (result._magnitude() == 1 << self.fraction_bits) & (twice < 2 << self.fraction_bits)
            result = result._zero_where(tiny)
        return result.known_quiet()

    def __add__(self, other: Self | float) -> Self:
        return self._arithmetic(ops.FADD, self, other)

    def __sub__(self, other: Self | float) -> Self:
        return self._arithmetic(ops.FSUB, self, other)

    def __rsub__(self, other: float) -> Self:
        return self._arithmetic(ops.FSUB, other, self)

    def __mul__(self, other: Self | float) -> Self:
        return self._arithmetic(ops.FMUL, self, other)

    def __truediv__(self, other: Self | float) -> Self:
        return self._arithmetic(ops.FDIV, self, other)

    def __rtruediv__(self, other: float) -> Self:
        return self._arithmetic(ops.FDIV, other, self)

    __radd__, __rmul__ = __add__, __mul__

    def fma(self, factor: Self | float, addend: Self | float) -> Self:
        """self * factor + addend, rounded once."""
        return self._arithmetic(ops.FMA, self, factor, addend)

    def ldexp(self, exponent: I32) -> Self:
        """self * 2**exponent, rounded once."""
        if (U32(exponent + (self.bias - 1)) > 2 * (self.bias - 1)).constant == 0:
            return self * self.power_of_two(exponent)
        rules, value = self.rules(), self
        environment = _environment(rules)
        if rules.flush_inputs and not environment & HOST_FLUSH:
            value = value.flushed()
        result = self.of(current().apply(ops.LDEXP, value.node, exponent.node, imm=environment))
        if rules.flush_outputs and not environment & HOST_FLUSH:
            higher = exponent.min(1 << 30) + 1
            twice = self.of(current().apply(ops.LDEXP, value.node, higher.node, imm=environment))
            result = result._zero_where(twice._magnitude() < 2 << self.fraction_bits)
        return result.known_quiet()

    def sqrt(self) -> Self:
        return self._arithmetic(ops.SQRT, self)

    def floor(self) -> Self:
        return self._arithmetic(ops.FLOOR, self)

    def ceil(self) -> Self:
        return self._arithmetic(ops.CEIL, self)

    def trunc(self) -> Self:
        return self._arithmetic(ops.TRUNC, self)

    def round_even(self) -> Self:
        return self._arithmetic(ops.ROUND_EVEN, self)

    def __neg__(self) -> Self:
        return self.of(current().apply(ops.FNEG, self.node))

    def __abs__(self) -> Self:
        return self.of(current().apply(ops.FABS, self.node))

    # Comparisons are false for NaN, except `!=`.
    def __eq__(self, other: Self | float) -> Bit:  # type: ignore[override]
        return Bit.of(self._raw(ops.FEQ, self, other))

    def __ne__(self, other: Self | float) -> Bit:  # type: ignore[override]
        return ~(self == other)

    def __lt__(self, other: Self | float) -> Bit:
        return Bit.of(self._raw(ops.FLT, self, other))

    def __le__(self, other: Self | float) -> Bit:
        return Bit.of(self._raw(ops.FLE, self, other))

    def __gt__(self, other: Self | float) -> Bit:
        return Bit.of(self._raw(ops.FLT, other, self))

    def __ge__(self, other: Self | float) -> Bit:
        return Bit.of(self._raw(ops.FLE, other, self))

    def unordered(self, other: Self) -> Bit:
        return Bit.of(current().apply(ops.UNORDERED, self.node, other.node))

    def is_nan(self) -> Bit:
        return self.unordered(self)

    def is_signalling(self) -> Bit:
        node = self.node
        while node.op in (ops.FNEG, ops.FABS):
            node = node.args[0]
        if (self.size, node) in current().quiet:
            return Bit(0)
        return self.is_nan() & (self.bits & self.quiet_bit == 0)

    def known_quiet(self) -> Self:
        """Promises that this is no signalling NaN, which saves testing for one."""
        current().quiet.add((self.size, self.node))
        return self

    def to_i32(self) -> I32:
        """Like `to_u32`, truncates and saturates, and gives 0 for NaN."""
        return I32.of(current().apply(ops.TO_SIGNED, self.node))

    def to_u32(self) -> U32:
        return U32.of(current().apply(ops.TO_UNSIGNED, self.node))


F = TypeVar("F", bound=Float)


class F32(Float):
    __slots__ = ()
    width, size, fraction_bits, _format, _integer = 32, 32, 23, "<f", U32

    @staticmethod
    def from_integer(value: U32 | I32) -> F32:
        op = ops.F32_FROM_SIGNED if value.signed else ops.F32_FROM_UNSIGNED
        return F32.of(current().apply(op, value.node, imm=_environment(F32.rules())))

    def to_f64(self) -> F64:
        return F64.of(self._raw(ops.WIDEN, self)).known_quiet()


class F64(Float):
    __slots__ = ()
    width, size, fraction_bits, _format, _integer = 64, 64, 52, "<d", U64

    @staticmethod
    def from_integer(value: U32 | I32) -> F64:
        if value.signed:
            return F64.of(current().apply(ops.F64_FROM_SIGNED, value.node))
        return abs(F64.from_integer(I32(value ^ 1 << 31)) + 2.0**31)  # abs: rounding down gives -0

    def to_f32(self) -> F32:
        """Rounds and flushes its result by the f32 rules."""
        build, rules = current(), F32.rules()
        environment = _environment(rules)
        # An f64 denormal shows in the result only when it is rounded away from zero and kept.
        shows = rules.rounding in (Rounding.UP, Rounding.DOWN) and not rules.flush_outputs
        source = self.flushed_input() if shows else self
        result = F32.of(build.apply(ops.NARROW, source.node, imm=environment))
        if rules.flush_outputs and not environment & HOST_FLUSH:
            twice = F32.of(build.apply(ops.NARROW, self._raw(ops.FADD, self, self), imm=environment))
            result = result._zero_where(twice._magnitude() < 2 << F32.fraction_bits)
        return result.known_quiet()
