"""Taking floats apart and scaling them by powers of two."""

from typing import TypeVar

from fastgcn.ir.float_parts import limited, normalised, scaled_f64, significand_of
from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.floats import F32, F64, Float, float_rules, without_denormals
from fastgcn.ir.half import F16
from fastgcn.ir.values import I32, U32, select
from fastgcn.semantics.step import Step
from fastgcn.semantics.valu.frame import valu
from fastgcn.semantics.valu.tables import TWO_OVER_PI, dwords_at

F = TypeVar("F", bound=Float)


@valu()
def v_ldexp_f16(a: F16, exponent: I32) -> F16:
    single = a.to_f32()
    with without_denormals(F16.rules().rounding):
        return F16.rounded(single * F32.power_of_two(limited(exponent, 64)))


@valu()
def v_ldexp_f32(a: F32, exponent: I32) -> F32:
    if limited(exponent, F32.bias - 1).node is exponent.node:
        return a * F32.power_of_two(exponent)
    double = a.to_f64()
    with without_denormals(F32.rules().rounding):
        scaled = double * F64.power_of_two(limited(exponent, 512))
    return scaled.to_f32()


valu("v_ldexp_f64")(scaled_f64)


@valu("v_frexp_mant_f16", "v_frexp_mant_f32", "v_frexp_mant_f64")
def significand(step: Step, a: F) -> F:
    kind = type(a)
    _, field, _ = normalised(a)
    nan = kind.from_bits(kind.infinity_bits | kind.quiet_bit)
    other = select(a.is_nan(), a.quieted(), -nan if step.target.generation == 6 else a)
    return select(field > 2 * kind.bias, other, significand_of(a))


@valu("v_frexp_exp_i16_f16", "v_frexp_exp_i32_f32", "v_frexp_exp_i32_f64")
def exponent_of(step: Step, a: Float) -> I32:
    _, field, zero = normalised(a)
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
        return scaled_f64(whole, select(field >= 1968, I32(128), 0) - 53 - skipped)
