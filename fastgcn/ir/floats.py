"""Symbolic floats, with the same bits on every host.

Arithmetic, comparisons and conversions follow the builder's rules for their width, and any NaN that
they give is the positive quiet one. `F32(x)` makes a constant from a Python number, or keeps the bits
of a symbolic value; negation, `abs` and `select` only move bits.

A result is flushed if, rounded with an unbounded exponent, it is below the smallest normal number.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.float_rules import HOST_FLUSH, FloatRules
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Op
from fastgcn.ir.simplify import any_nan
from fastgcn.ir.values import I32, U32, U64, Bit, Integer, Value, select
from fastgcn.machine import host

# The operands to double in order to double the result, for operations that can round up to a normal.
_SCALED_OPERANDS = {ops.FMUL: (0,), ops.FDIV: (0,), ops.FMA: (0, 2)}


@contextmanager
def float_rules(kind: type[Float], **changes: Any) -> Iterator[None]:
    """Change fields of one width's FloatRules for a while."""
    rules = current().float_rules
    before = rules[kind.width]
    rules[kind.width] = before._replace(**changes)
    try:
        yield
    finally:
        rules[kind.width] = before


def _environment(rules: FloatRules) -> int:
    by_host = host.IS_X86 and rules.flush_inputs and rules.flush_outputs
    return rules.rounding | (HOST_FLUSH if by_host else 0)


class Float(Value):
    __slots__ = ()
    fraction_bits: ClassVar[int]
    _format: ClassVar[str]
    _integer: ClassVar[type[Integer]]

    @classmethod
    def _operand(cls, other: Any) -> Node:
        if not isinstance(other, Value):
            other = int.from_bytes(struct.pack(cls._format, other), "little")
        return super()._operand(other)

    @classmethod
    def rules(cls) -> FloatRules:
        return current().float_rules[cls.width]

    def flushed(self) -> Self:
        """A denormal becomes the zero of its sign, whatever the rules."""
        return self._zero_where(self._magnitude() < 1 << self.fraction_bits)

    def _magnitude(self) -> Integer:
        return self._integer(abs(self))

    def _zero_where(self, tiny: Bit) -> Self:
        return select(tiny, type(self)(self._integer(self) & 1 << (self.width - 1)), self)

    def _raw(self, op: Op, *operands: Any) -> Node:
        build, rules = current(), self.rules()
        environment = _environment(rules)
        nodes = [any_nan(build, self._operand(operand)) for operand in operands]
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
        return result.canonical()

    def canonical(self) -> Self:
        return self.of(current().apply(ops.CANONICAL, self.node))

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

    def _ignoring_payloads(self, op: Op, *operands: Float) -> Node:
        build = current()
        return build.apply(op, *(any_nan(build, operand.node) for operand in operands))

    def unordered(self, other: Self) -> Bit:
        return Bit.of(self._ignoring_payloads(ops.UNORDERED, self, other))

    def is_nan(self) -> Bit:
        return self.unordered(self)

    def to_i32(self) -> I32:
        """Like `to_u32`, truncates and saturates, and gives 0 for NaN."""
        return I32.of(self._ignoring_payloads(ops.TO_SIGNED, self))

    def to_u32(self) -> U32:
        return U32.of(self._ignoring_payloads(ops.TO_UNSIGNED, self))


class F32(Float):
    __slots__ = ()
    width, fraction_bits, _format, _integer = 32, 23, "<f", U32

    @staticmethod
    def from_integer(value: U32 | I32) -> F32:
        op = ops.F32_FROM_SIGNED if value.signed else ops.F32_FROM_UNSIGNED
        return F32.of(current().apply(op, value.node, imm=_environment(F32.rules())))

    def to_f64(self) -> F64:
        return F64.of(self._raw(ops.WIDEN, self)).canonical()


class F64(Float):
    __slots__ = ()
    width, fraction_bits, _format, _integer = 64, 52, "<d", U64

    @staticmethod
    def from_integer(value: U32 | I32) -> F64:
        if value.signed:
            return F64.of(current().apply(ops.F64_FROM_SIGNED, value.node))
        return abs(F64.from_integer(I32(value ^ 1 << 31)) + 2.0**31)  # abs: rounding down gives -0

    def to_f32(self) -> F32:
        """Rounds and flushes its result by the f32 rules."""
        build, rules = current(), F32.rules()
        source = self.flushed() if self.rules().flush_inputs else self
        result = F32.of(build.apply(ops.NARROW, any_nan(build, source.node), imm=int(rules.rounding)))
        if rules.flush_outputs:
            twice = F32.of(build.apply(ops.NARROW, self._raw(ops.FADD, self, self), imm=int(rules.rounding)))
            result = result._zero_where(twice._magnitude() < 2 << F32.fraction_bits)
        return result.canonical()
