"""Taking floats apart and scaling them by powers of two."""

from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.state import rarely
from fastgcn.ir.values import I32, U32, Bit, select
from fastgcn.numerics.float_parts import (
    limited,
    normalised,
    significand_of,
    with_exponent_of_half,
)
from fastgcn.numerics.floats import F32, F64, F, Float, float_rules, without_denormals
from fastgcn.numerics.half import F16
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import valu
from fastgcn.semantics.valu.tables import TWO_OVER_PI, dwords_at


@valu()
def v_ldexp_f16(a: F16, exponent: I32) -> F16:
    single = a.to_f32()
    with without_denormals(F16.rules().rounding):
        return F16.rounded(single * F32.power_of_two(limited(exponent, 64)))


valu("v_ldexp_f32", "v_ldexp_f64")(Float.ldexp)


def _is_zero(a: Float) -> Bit:
    return abs(a).bits == 0


def _is_special(a: Float) -> Bit:
    """Denormal, infinite or NaN."""
    return rarely(((a.exponent_field() + 1) & 2 * a.bias == 0) & ~_is_zero(a))


@valu("v_frexp_mant_f16", "v_frexp_mant_f32", "v_frexp_mant_f64")
def significand(ctx: LiftContext, a: F) -> F:
    kind = type(a)
    _, field, _ = normalised(a)
    nan = kind.from_bits(kind.infinity_bits | kind.quiet_bit)
    # Setting the bits that they have anyway shows that these are no denormals.
    infinite = kind.default_nan() if ctx.target.generation == 6 else a.from_bits(a.bits | a.infinity_bits)
    other = select(a.is_nan(), a.from_bits(a.bits | nan.bits), infinite)
    special = select(field > 2 * kind.bias, other, significand_of(a))
    usual = select(_is_zero(a), kind(0.0).with_sign_of(a), with_exponent_of_half(a))
    return select(_is_special(a), special, usual)


@valu("v_frexp_exp_i16_f16", "v_frexp_exp_i32_f32", "v_frexp_exp_i32_f64")
def exponent_of(ctx: LiftContext, a: Float) -> I32:
    _, field, zero = normalised(a)
    other = -1 if ctx.target.generation == 6 else 0
    special = select(field > 2 * a.bias, other, select(zero, 0, field - (a.bias - 1)))
    usual = select(_is_zero(a), 0, a.exponent_field() - (a.bias - 1))
    return select(_is_special(a), special, usual)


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
        return whole.ldexp(select(field >= 1968, I32(128), 0) - 53 - skipped)
