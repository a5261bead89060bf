"""Symbolic f16: 16 bits in a dword whose upper half is zero.

Arithmetic is done in f32, or for FMA in f64. Those are wide enough that rounding their result again
gives what a single rounding would.
"""

from __future__ import annotations

from typing import Any, Self

from fastgcn.ir import ops
from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Op
from fastgcn.ir.values import I32, U32, Bit, select
from fastgcn.numerics.floats import F32, F64, Float, without_denormals


class F16(Float):
    __slots__ = ()
    width, size, fraction_bits, _format, _integer = 32, 16, 10, "<e", U32

    def _widened(self) -> F32:
        """A signalling NaN stays one."""
        moved = self.flushed_input()._magnitude() << (F32.fraction_bits - self.fraction_bits)
        as_normal = F32(moved + ((F32.bias - self.bias) << F32.fraction_bits))
        with without_denormals(F32.rules().rounding):
            # This is the smaller of the two exactly where the exponent field is zero.
            as_denormal = abs(as_normal.fma(2.0, -(2.0**-14)))
        finite = as_normal.bits.min(as_denormal.bits)
        magnitude = select(I32(moved) < 0x1F << F32.fraction_bits, finite, moved | F32.infinity_bits)
        return F32(magnitude | (self.top & F32.sign_bit))

    def to_f32(self) -> F32:
        single = self._widened()
        with without_denormals(F32.rules().rounding):
            return single * 1.0

    @classmethod
    def rounded(cls, value: Float) -> Self:
        """An f32 or f64, rounded and flushed by the f16 rules."""
        rules, wide = cls.rules(), type(value)
        if rules.rounding in (Rounding.UP, Rounding.DOWN):
            value = value.flushed_input()
        # Flushing depends on how the binade below the normal numbers would round at full precision.
        lowest = 1 - cls.bias - rules.flush_outputs
        exponent = (value.exponent_field() - wide.bias).max(lowest).min(cls.bias + 1)
        # The last bit of the anchor weighs as much as the result's, so the sum does the rounding.
        anchor = wide.power_of_two(exponent + (wide.fraction_bits - cls.fraction_bits)).with_sign_of(value)
        with without_denormals(rules.rounding):
            significand = I32(((value + anchor).bits - anchor.bits).min(cls.sign_bit))
        magnitude = ((exponent + (cls.bias - 1)) << cls.fraction_bits) + significand
        if rules.flush_outputs:
            magnitude = select(magnitude < 1 << cls.fraction_bits, 0, magnitude)
        magnitude = magnitude.min(I32(cls.overflowed(value.sign())))
        if rules.saturates or rules.rounding != Rounding.NEAREST_EVEN:
            magnitude = select(value.exponent_field() > 2 * wide.bias, cls.infinity_bits, magnitude)
        payload = U32(value.top).field(
            wide.fraction_bits + 32 - wide.size - cls.fraction_bits, cls.fraction_bits
        )
        unsigned = select(value.is_nan(), payload | cls.infinity_bits | cls.quiet_bit, U32(magnitude))
        return cls(unsigned | ((U32(value.top) >> 16) & cls.sign_bit)).known_quiet()

    @classmethod
    def fma_of_singles(cls, a: F32, b: F32, c: F32) -> Self:
        """a * b + c, rounded once."""
        x, y, addend, rounding = a.to_f64(), b.to_f64(), c.to_f64(), cls.rules().rounding
        with without_denormals(rounding):
            total = x.fma(y, addend)
            if rounding != Rounding.NEAREST_EVEN:
                return cls.rounded(total)
            # The product is exact. An inexact sum is made odd, so that it cannot pass for a tie.
            product = x * y
            part = total - product
            error = (product - (total - part)) + (addend - part)
            odd = select(error.sign() ^ total.sign(), total.bits - 1, total.bits) | 1
            return cls.rounded(select(abs(error) > 0.0, F64.from_bits(odd), total))

    def _raw(self, op: Op, *operands: Any) -> Node:
        singles = [F16(operand)._widened() for operand in operands]
        with without_denormals(self.rules().rounding):
            return singles[0]._raw(op, *singles)

    def _arithmetic(self, op: Op, *operands: Any) -> Self:
        singles = [F16(operand)._widened() for operand in operands]
        with without_denormals(self.rules().rounding):
            wide = [single.to_f64() if op is ops.FMA else single for single in singles]
            return self.rounded(wide[0]._arithmetic(op, *wide))

    def __neg__(self) -> Self:
        return self.from_bits(self.bits ^ self.sign_bit)

    def __abs__(self) -> Self:
        return self.from_bits(self.bits & (self.sign_bit - 1))

    def unordered(self, other: Self) -> Bit:
        return (I32(abs(self)) > self.infinity_bits) | (I32(abs(other)) > self.infinity_bits)

    def to_i32(self) -> I32:
        return self._widened().to_i32()

    def to_u32(self) -> U32:
        return self._widened().to_u32()
