"""Float sums, products and rounding to whole numbers."""

from fastgcn.ir.values import select
from fastgcn.numerics.float_parts import fraction_below_one, legacy_factors
from fastgcn.numerics.floats import F32, F, Float, float_rules
from fastgcn.numerics.half import F16
from fastgcn.numerics.magnitudes import can_be_denormal
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import valu


@valu("v_add_f16", "v_add_f32", "v_add_f64", "v_pk_add_f16", "v_pk_add_f32")
def add(a: F, b: F) -> F:
    return a + b


@valu("v_sub_f16", "v_sub_f32")
def subtract(ctx: LiftContext, a: F, b: F) -> F:
    """The two ways differ only in the sign of a NaN from `b`."""
    return a + -b if a.size == 16 and ctx.target.has("cdna4") else a - b


@valu("v_subrev_f16", "v_subrev_f32")
def subtract_reversed(ctx: LiftContext, a: F, b: F) -> F:
    return subtract(ctx, b, a)


@valu("v_mul_f16", "v_mul_f32", "v_mul_f64", "v_pk_mul_f16", "v_pk_mul_f32")
def multiply(a: F, b: F) -> F:
    return a * b


@valu("v_fma_f16", "v_fma_legacy_f16", "v_pk_fma_f16", "v_pk_fmac_f16")
@valu("v_fma_f32", "v_fmac_f32", "v_fmamk_f32", "v_fmaak_f32", "v_pk_fma_f32", "v_fma_mix_f32")
@valu("v_fma_f64", "v_fmac_f64")
def fused_multiply_add(a: F, b: F, c: F) -> F:
    return a.fma(b, c)


@valu("v_mad_f16", "v_mad_legacy_f16", "v_mac_f16", "v_madmk_f16", "v_madak_f16")
def multiply_add_f16(a: F16, b: F16, c: F16) -> F16:
    with float_rules(F16, flush_inputs=True, flush_outputs=True):
        return a * b + c


@valu("v_mad_f32", "v_mac_f32", "v_madmk_f32", "v_madak_f32", "v_mad_mix_f32")
def multiply_add(a: F32, b: F32, c: F32) -> F32:
    """Rounds twice, and flushes denormals whatever the mode."""
    rules = F32.rules()
    if rules.flush_inputs and rules.flush_outputs:
        return a * b + c
    # By hand, since changing the host's mode and back takes longer.
    a, b, c = (operand.flushed() for operand in (a, b, c))
    product = a * b
    if can_be_denormal(product.node):
        tiny = abs((a + a) * b) < 2.0**-125
        product = select(tiny, F32(0.0).with_sign_of(product), product)
    return (product + c).flushed().known_quiet()


@valu("v_fma_mixlo_f16", "v_fma_mixhi_f16")
def fused_multiply_add_to_f16(ctx: LiftContext, a: F32, b: F32, c: F32) -> F16:
    return F16.fma_of_singles(a, b, c) if ctx.target.has("cdna4") else F16.rounded(a.fma(b, c))


@valu("v_mad_mixlo_f16", "v_mad_mixhi_f16")
def multiply_add_to_f16(a: F32, b: F32, c: F32) -> F16:
    with float_rules(F16, flush_outputs=True):
        return F16.rounded(multiply_add(a, b, c))


@valu()
def v_mul_legacy_f32(a: F32, b: F32) -> F32:
    return multiply(*legacy_factors(a, b))


@valu("v_mad_legacy_f32", "v_mac_legacy_f32")
def legacy_multiply_add(a: F32, b: F32, c: F32) -> F32:
    return multiply_add(*legacy_factors(a.flushed(), b.flushed()), c)


@valu()
def v_mullit_f32(a: F32, b: F32, c: F32) -> F32:
    lowest = -F32.from_bits(F32.infinity_bits - 1)
    return select((b > lowest) & (c > 0.0), v_mul_legacy_f32(a, b), lowest)


valu("v_floor_f16", "v_floor_f32", "v_floor_f64")(Float.floor)
valu("v_ceil_f16", "v_ceil_f32", "v_ceil_f64")(Float.ceil)
valu("v_trunc_f16", "v_trunc_f32", "v_trunc_f64")(Float.trunc)
valu("v_rndne_f16", "v_rndne_f32", "v_rndne_f64")(Float.round_even)


@valu("v_fract_f16", "v_fract_f32", "v_fract_f64")
def fraction(ctx: LiftContext, a: F) -> F:
    return a - a.floor() if ctx.target.generation == 6 else fraction_below_one(a)
