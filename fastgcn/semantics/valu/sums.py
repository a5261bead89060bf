"""Sums over the parts of a dword: absolute differences, averages and dot products."""

from collections.abc import Callable

from fastgcn.ir.effects import approximates
from fastgcn.ir.values import U32, U64, Integer, pack, select
from fastgcn.numerics.bitwise import average_bytes, distance, sum_of
from fastgcn.numerics.floats import F32, float_rules, without_denormals
from fastgcn.numerics.half import F16
from fastgcn.numerics.matrix import aligned_dot
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import exact, saturates, valu


def _masked_distance(a: U32, reference: U32) -> U32:
    return select(reference == 0, 0, distance(a, reference))


@valu()
def v_sad_u32(ctx: LiftContext, a: U32, b: U32, c: U32) -> Integer:
    return exact(ctx, distance(a, b)) + exact(ctx, c)


@valu()
def v_sad_u16(ctx: LiftContext, a: U32, b: U32, c: U32) -> Integer:
    return exact(ctx, sum_of(distance, a, b, 16)) + exact(ctx, c)


@valu()
def v_sad_u8(ctx: LiftContext, a: U32, b: U32, c: U32) -> Integer:
    return exact(ctx, sum_of(distance, a, b)) + exact(ctx, c)


@valu()
def v_sad_hi_u8(ctx: LiftContext, a: U32, b: U32, c: U32) -> Integer:
    return exact(ctx, sum_of(distance, a, b) << 16) + exact(ctx, c)


@valu()
def v_msad_u8(ctx: LiftContext, a: U32, b: U32, c: U32) -> Integer:
    return exact(ctx, sum_of(_masked_distance, a, b)) + exact(ctx, c)


def _four_windows(ctx: LiftContext, term: Callable[[U32, U32], U32], a: U64, b: U32, c: U64) -> U64:
    words = []
    for window in range(4):
        total = sum_of(term, U32(a >> 8 * window), b) + U32(c.field(16 * window, 16))
        words.append(total.min(0xFFFF) if saturates(ctx) else total & 0xFFFF)
    return pack(words[0] | words[1] << 16, words[2] | words[3] << 16)


@valu()
def v_qsad_pk_u16_u8(ctx: LiftContext, a: U64, b: U32, c: U64) -> U64:
    return _four_windows(ctx, distance, a, b, c)


@valu()
def v_mqsad_pk_u16_u8(ctx: LiftContext, a: U64, b: U32, c: U64) -> U64:
    return _four_windows(ctx, _masked_distance, a, b, c)


@valu()
def v_mqsad_u32_u8(ctx: LiftContext, a: U64, b: U32, totals: list[U32]) -> list[Integer]:
    return [v_msad_u8(ctx, U32(a >> 8 * window), b, total) for window, total in enumerate(totals)]


valu("v_lerp_u8")(average_bytes)


@valu("v_dot2_i32_i16", "v_dot4_i32_i8", "v_dot8_i32_i4", "v_dot2_u32_u16", "v_dot4_u32_u8", "v_dot8_u32_u4")
@valu("v_dot2c_i32_i16", "v_dot4c_i32_i8", "v_dot8c_i32_i4")
def integer_dot(ctx: LiftContext, a: list[Integer], b: list[Integer], c: Integer) -> Integer:
    return sum((exact(ctx, x) * exact(ctx, y) for x, y in zip(a, b, strict=True)), exact(ctx, c))


@valu("v_dot2_f32_f16", "v_dot2c_f32_f16")
def float_dot(ctx: LiftContext, a: list[F16], b: list[F16], c: F32) -> F32:
    """It ignores the f32 modes. Products of halves are too coarse to leave a denormal in an FMA."""
    if ctx.target.has("cdna4"):
        with float_rules(F16, flush_inputs=False):
            return aligned_dot([each.to_f32() for each in a], [each.to_f32() for each in b], c, 1 - F16.bias)
    approximates()
    if ctx.target.name == "gfx90a":
        a, b = ([half.flushed() for half in pair] for pair in (a, b))
    total = c.flushed()
    with without_denormals():
        for x, y in zip(a, b, strict=True):
            total = x.to_f32().fma(y.to_f32(), total)
    return total


@valu("v_dot2_f32_bf16", "v_dot2c_f32_bf16")
def bfloat_dot(a: list[F32], b: list[F32], c: F32) -> F32:
    return aligned_dot(a, b, c, 1 - F32.bias)
