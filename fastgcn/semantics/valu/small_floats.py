"""Conversions from and to bf16, and the floats of 8, 6 and 4 bits. gfx950's can scale by a power of two."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, repeat

from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.values import U32, Bit, select
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.isa.targets import Target
from fastgcn.machine.formats import FORMATS
from fastgcn.numerics.bitwise import packed, unpacked
from fastgcn.numerics.floats import F32, Float, float_rules
from fastgcn.numerics.half import F16
from fastgcn.numerics.small_floats import narrowed, widened
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.registry import Meaning, family
from fastgcn.semantics.valu.bits import v_prng_b32
from fastgcn.semantics.valu.conversions import v_cvt_pk_f16_f32
from fastgcn.semantics.valu.per_lane import per_lane, valu

_OCP_FORMATS = {"fp8": "e4m3", "bf8": "e5m2", "fp6": "e2m3", "bf6": "e3m2", "fp4": "e2m1"}
_NAN_SCALE = 0xFF


def format_name(name: str, target: Target) -> str:
    """For what an opcode calls a format. Before gfx950, the 8-bit floats are not OCP's."""
    if name not in _OCP_FORMATS:
        return name
    return _OCP_FORMATS[name] + ("" if target.has("cdna4") else "fnuz")


def _widened(ctx: LiftContext, name: str, dwords: list[U32], count: int, place: int = 0) -> list[F32]:
    format = FORMATS[format_name(name, ctx.target)]
    return [widened(format, code) for code in unpacked(dwords, format.bits)[count * place :][:count]]


def _narrowed(
    ctx: LiftContext, name: str, values: list[F32], noise: U32 | None = None, source: str = "f32"
) -> U32 | list[U32]:
    """What is less than a dword goes where `op_sel` says, and the rest of `vdst` stays."""
    format, saturates = FORMATS[format_name(name, ctx.target)], Bit(ctx.mode.fp16_overflow)
    dropped = FORMATS[source].fraction_bits - format.fraction_bits
    noises: Iterable[U32 | None] = repeat(None) if noise is None else _series(noise, dropped)
    codes = [narrowed(format, value, saturates, each) for value, each in zip(values, noises, strict=False)]
    dwords, width = packed(codes, format.bits), format.bits * len(codes)
    if width > 32:
        return dwords
    offset = 8 * (ctx.fields["op_sel"] >> 2) & -width
    return ctx.read("vdst") & ~((1 << width) - 1 << offset) | dwords[0] << offset


def _series(noise: U32, bits: int) -> Iterator[U32]:
    """The top bits of each. Even a denormal result uses no more than a normal one drops."""
    while True:
        yield noise & -(1 << 32 - bits)
        noise = v_prng_b32(noise)


def _register_8_bits(name: str) -> None:
    valu(f"v_cvt_f32_{name}")(lambda ctx, byte: _widened(ctx, name, [byte], 1)[0])
    valu(f"v_cvt_pk_f32_{name}")(lambda ctx, pair: _widened(ctx, name, [pair], 2))
    valu(f"v_cvt_pk_{name}_f32")(lambda ctx, low, high: _narrowed(ctx, name, [low, high]))
    valu(f"v_cvt_sr_{name}_f32")(lambda ctx, value, noise: _narrowed(ctx, name, [value], noise))


_register_8_bits("fp8")
_register_8_bits("bf8")


def _to_16_bits(ctx: LiftContext, name: str, value: F32, noise: U32 | None = None) -> U32:
    """With noise, even an infinity saturates."""
    saturates = Bit(ctx.mode.fp16_overflow)
    if noise is None:
        saturates &= U32(abs(value)) != F32.infinity_bits
    return narrowed(FORMATS[name], value.flushed_input(), saturates, noise)


valu("v_cvt_sr_f16_f32")(lambda ctx, value, noise: _to_16_bits(ctx, "f16", value, noise))
valu("v_cvt_sr_bf16_f32")(lambda ctx, value, noise: _to_16_bits(ctx, "bf16", value, noise))


@valu()
def v_cvt_f32_bf16(a: F32) -> F32:
    """Flushes and quiets, as arithmetic does."""
    return a * 1.0


@valu()
def v_cvt_pk_bf16_f32(ctx: LiftContext, *values: F32) -> list[F32]:
    return [F32(_to_16_bits(ctx, "bf16", value) << 16) for value in values]


def _scaled(
    values: list[F32], scale: F32, direction: int, rounding: Rounding = Rounding.NEAREST_EVEN
) -> list[F32]:
    """Only the scale's exponent field counts."""
    field = scale.exponent_field()
    exponent = (field - F32.bias) * direction
    # A format without NaN gives its largest number, and there the sign shows.
    nans = [F32(math.nan).with_sign_of(value) if direction < 0 else F32.default_nan() for value in values]
    with float_rules(F32, rounding=rounding):
        return [
            select(field == _NAN_SCALE, nan, value.ldexp(exponent))
            for value, nan in zip(values, nans, strict=True)
        ]


def _widen_and_multiply(
    name: str, wide: str, count: int, ctx: LiftContext, codes: U32 | list[U32], scale: F32
) -> Float | list[Float]:
    dwords = codes if isinstance(codes, list) else [codes]
    places = 32 * len(dwords) // (count * FORMATS[format_name(name, ctx.target)].bits)
    # Only an overflow is inexact. Towards zero it stays finite, so that a 16-bit result can saturate.
    rounding = Rounding.TOWARD_ZERO if ctx.mode.fp16_overflow and wide != "f32" else Rounding.NEAREST_EVEN
    exact = _scaled(_widened(ctx, name, dwords, count, ctx.fields["op_sel"] % places), scale, 1, rounding)
    values: list[Float] = [*exact]
    if wide != "f32":
        with float_rules(F16, rounding=Rounding.NEAREST_EVEN):
            values = [*(v_cvt_pk_f16_f32(*exact) if wide == "f16" else v_cvt_pk_bf16_f32(ctx, *exact))]
    return values if count > 1 else values[0]


def _divide_and_narrow(
    name: str, wide: str, ctx: LiftContext, *sources: Float | U32 | list[Float]
) -> U32 | list[U32]:
    """Two sources of numbers take turns."""
    *given, scale = sources
    assert isinstance(scale, F32)
    noise = next((each for each in given if isinstance(each, U32)), None)
    numbers = [each if isinstance(each, list) else [each] for each in given if not isinstance(each, U32)]
    values = [
        each.to_f32() if isinstance(each, F16) else F32(each) for each in chain(*zip(*numbers, strict=True))
    ]
    return _narrowed(ctx, name, _scaled(values, scale, -1), noise, wide)


@family(Format.VOP3)
def _scaled_conversion(opcode: Opcode) -> Meaning | None:
    if not opcode.operation.startswith("v_cvt_scalef32_"):
        return None
    *_, result, source = opcode.operation.split("_")
    if result in _OCP_FORMATS:
        return per_lane(partial(_divide_and_narrow, result, source), takes_context=True)
    count = opcode.types["vdst"].elements
    return per_lane(partial(_widen_and_multiply, source, result, count), takes_context=True)
