"""Taking floats apart and scaling them by powers of two."""

from typing import TypeVar

from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.floats import F32, F64, Float, float_rules, without_denormals
from fastgcn.ir.half import F16
from fastgcn.ir.values import I32, U32, Bit, select
from fastgcn.semantics.step import Step
from fastgcn.semantics.valu.frame import valu
from fastgcn.semantics.valu.tables import TWO_OVER_PI, dwords_at

F = TypeVar("F", bound=Float)


def _limited(exponent: I32, limit: int) -> I32:
    return exponent.max(-limit).min(limit)


@valu()
def v_ldexp_f16(a: F16, exponent: I32) -> F16:
    single = a.to_f32()
    with without_denormals(F16.rules().rounding):
        return F16.rounded(single * F32.power_of_two(_limited(exponent, 64)))


@valu()
def v_ldexp_f32(a: F32, exponent: I32) -> F32:
    if _limited(exponent, F32.bias - 1).node is exponent.node:
        return a * F32.power_of_two(exponent)
    double = a.to_f64()
    with without_denormals(F32.rules().rounding):
        scaled = double * F64.power_of_two(_limited(exponent, 512))
    return scaled.to_f32()


@valu()
def v_ldexp_f64(a: F64, exponent: I32) -> F64:
    """The largest factor comes last, so an earlier product is inexact only far out of range."""
    last = _limited(exponent, F64.bias - 1)
    middle = _limited(exponent - last, F64.bias - 1)
    a = a.flushed_input()
    with float_rules(F64, flush_inputs=False):
        with float_rules(F64, flush_outputs=False):
            for part in (_limited(exponent - last - middle, F64.bias - 1), middle):
                if part.constant != 0:
                    a = a * F64.power_of_two(part)
        return a * F64.power_of_two(last)


def _normalised(a: F) -> tuple[F, I32, Bit]:
    """A normal number with the same significand, `a`'s exponent field if unbounded, and whether `a` is 0."""
    a, shift = a.any_nan(), a.fraction_bits
    denormal = a.exponent_field() == 0
    if a.rules().flush_inputs:
        return a, a.exponent_field(), denormal
    with float_rules(type(a), flush_outputs=False):
        normal = select(denormal, (a * 2.0**shift).any_nan(), a)
    field = normal.exponent_field()
    return normal, select(denormal, field - shift, field), field == 0


@valu("v_frexp_mant_f16", "v_frexp_mant_f32", "v_frexp_mant_f64")
def significand(step: Step, a: F) -> F:
    kind = type(a)
    normal, field, zero = _normalised(a)
    in_range = kind.from_bits((normal.bits & ~kind.infinity_bits) | kind(0.5).bits)
    finite = select(zero, kind(0.0).with_sign_of(normal), in_range)
    nan = kind.from_bits(kind.infinity_bits | kind.quiet_bit)
    other = select(a.is_nan(), a.quieted(), -nan if step.target.generation == 6 else a)
    return select(field > 2 * kind.bias, other, finite)


@valu("v_frexp_exp_i16_f16", "v_frexp_exp_i32_f32", "v_frexp_exp_i32_f64")
def exponent_of(step: Step, a: Float) -> I32:
    _, field, zero = _normalised(a)
    other = -1 if step.target.generation == 6 else 0
    return select(field > 2 * a.bias, other, select(zero, 0, field - (a.bias - 1)))


@valu()
def v_trig_preop_f64(a: F64, segment: U32) -> F64:
    """53 bits of 2/pi, after those that would make `a` times them a multiple of 4."""
    field = a.exponent_field()
    skipped = (field - 1077).max(0) + (segment & 31) * 53
    first, second, third = dwords_at(TWO_OVER_PI, U32(skipped >> 5), 3)
    high = (first << skipped) | (second >> 1 >> ~skipped)
    low = (second << skipped) | (third >> 1 >> ~skipped)
    with float_rules(F64, rounding=Rounding.TOWARD_ZERO):
        whole = F64.from_integer(high).fma(2.0**21, F64.from_integer(I32(low >> 11)))
        return v_ldexp_f64(whole, select(field >= 1968, I32(128), 0) - 53 - skipped)
