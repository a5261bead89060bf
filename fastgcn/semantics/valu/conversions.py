"""Conversions between number formats, and packing."""

from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.values import I32, I64, U32, Integer, select
from fastgcn.numerics.elementary import ROUNDER
from fastgcn.numerics.floats import F32, F64, Float, float_rules, without_denormals
from fastgcn.numerics.half import F16
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import valu

valu("v_cvt_f32_i32", "v_cvt_f32_u32")(F32.from_integer)
valu("v_cvt_f64_i32", "v_cvt_f64_u32")(F64.from_integer)
valu("v_cvt_i32_f32", "v_cvt_i32_f64")(Float.to_i32)
valu("v_cvt_u32_f32", "v_cvt_u32_f64")(Float.to_u32)
valu("v_cvt_f64_f32")(F32.to_f64)
valu("v_cvt_f32_f64")(F64.to_f32)
valu("v_cvt_f32_f16")(F16.to_f32)


@valu("v_cvt_f16_i16", "v_cvt_f16_u16")
def integer_to_f16(a: Integer) -> F16:
    return F16.rounded(F32.from_integer(I32(a)))


def _byte_to_f32(index: int) -> None:
    valu(f"v_cvt_f32_ubyte{index}")(lambda a: F32.from_integer(I32(a.field(8 * index, 8))))


for _index in range(4):
    _byte_to_f32(_index)


@valu()
def v_cvt_off_f32_i4(a: I32) -> F32:
    return F32.from_integer(a.field(0, 4)) * (1 / 16)


@valu("v_cvt_i16_f16", "v_cvt_u16_f16")
def to_16_bits(a: F16) -> I64:
    return I64(a.to_i32())


def _saturating_nan(a: F32, whole: I32) -> I32:
    """A NaN counts as the infinity of its sign."""
    return select(a.is_nan(), (I32(a) >> 31) ^ 0x7FFFFFFF, whole)


@valu()
def v_cvt_flr_i32_f32(a: F32) -> I32:
    return _saturating_nan(a, a.floor().to_i32())


@valu()
def v_cvt_rpi_i32_f32(a: F32) -> I32:
    below = a.floor()
    return _saturating_nan(a, below.to_i32() + I32(a - below >= 0.5))


@valu()
def v_cvt_f16_f32(a: F32) -> F16:
    return F16.rounded(a)


@valu()
def v_cvt_pkrtz_f16_f32(low: F32, high: F32) -> list[F16]:
    with float_rules(F16, rounding=Rounding.TOWARD_ZERO):
        return [F16.rounded(low), F16.rounded(high)]


@valu()
def v_cvt_pk_f16_f32(*values: F32) -> list[F16]:
    return [F16.rounded(value) for value in values]


@valu()
def v_pack_b32_f16(ctx: LiftContext, low: F16, high: F16) -> Integer:
    if ctx.mode.ieee and ctx.target.has("cdna3"):
        low, high = (select(half.is_signalling(), half.quieted(), half) for half in (low, high))
    return low.flushed_input().bits | (high.flushed_input().bits << 16)


@valu("v_cvt_pk_i16_i32", "v_cvt_pk_u16_u32")
def pack_saturated(low: Integer, high: Integer) -> list[I64]:
    return [I64(low), I64(high)]


def _saturated_bytes(low: I32, high: I32, lowest: int) -> I32:
    low, high = (each.max(lowest).min(lowest + 0xFF) & 0xFF for each in (low, high))
    return low | (high << 8)


@valu()
def v_sat_pk_u8_i16(a: U32) -> I32:
    return _saturated_bytes(I32(a).field(0, 16), I32(a).field(16, 16), 0)


@valu()
def v_ashr_pk_u8_i32(low: I32, high: I32, count: U32) -> I32:
    return _saturated_bytes(low >> count, high >> count, 0)


@valu()
def v_ashr_pk_i8_i32(low: I32, high: I32, count: U32) -> I32:
    return _saturated_bytes(low >> count, high >> count, -128)


def _scaled_whole(a: F32, lowest: float, highest: float, scale: float) -> I32:
    """`a` limited, scaled and rounded once. NaN gives 0."""
    limited = select(a.is_nan(), 0.0, select(a < lowest, lowest, select(a > highest, highest, a)))
    return I32(limited.fma(scale, ROUNDER)) - I32(F32(ROUNDER))


def _normalised(a: F16 | F32, lowest: float, scale: float) -> I32:
    single = a.to_f32() if isinstance(a, F16) else a
    with without_denormals():
        return _scaled_whole(single, lowest, 1.0, scale)


@valu("v_cvt_norm_i16_f16")
def signed_norm(a: F16 | F32) -> I32:
    return _normalised(a, -1.0, 32767.0)


@valu("v_cvt_norm_u16_f16")
def unsigned_norm(a: F16 | F32) -> I32:
    return _normalised(a, 0.0, 65535.0)


@valu("v_cvt_pknorm_i16_f16", "v_cvt_pknorm_i16_f32")
def pack_signed_norms(low: F16 | F32, high: F16 | F32) -> list[I32]:
    return [signed_norm(low), signed_norm(high)]


@valu("v_cvt_pknorm_u16_f16", "v_cvt_pknorm_u16_f32")
def pack_unsigned_norms(low: F16 | F32, high: F16 | F32) -> list[I32]:
    return [unsigned_norm(low), unsigned_norm(high)]


@valu("v_cvt_pk_u8_f32", "v_cvt_pkaccum_u8_f32")
def insert_byte(a: F32, index: U32, others: U32) -> U32:
    offset = index << 3
    return (others & ~(U32(0xFF) << offset)) | (_scaled_whole(a, 0.0, 255.0, 1.0) << offset)
