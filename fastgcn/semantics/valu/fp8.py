"""CDNA3's 8-bit floats. They have no infinities and no negative zero: that pattern is the only NaN."""

from collections.abc import Callable
from typing import NamedTuple

from fastgcn.ir.values import I32, U32, select
from fastgcn.numerics.floats import F32, without_denormals
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import valu

_NAN, _LARGEST = 0x80, 0x7F


class Float8(NamedTuple):
    fraction_bits: int
    bias: int

    @property
    def _dropped_bits(self) -> int:
        return F32.fraction_bits - self.fraction_bits

    @property
    def _rebias(self) -> int:
        return (F32.bias - self.bias) << F32.fraction_bits

    def widened(self, byte: U32) -> F32:
        """The bits above the byte are ignored."""
        magnitude = byte & _LARGEST
        with without_denormals(F32.rules().rounding):
            denormal = F32.from_integer(I32(magnitude)) * 2.0 ** (1 - self.bias - self.fraction_bits)
        normal = (magnitude << self._dropped_bits) + self._rebias
        bits = select(magnitude < 1 << self.fraction_bits, U32(denormal.any_nan()), normal)
        signed = bits | (byte << 24 & F32.sign_bit)
        return F32(select(signed == F32.sign_bit, F32.infinity_bits | F32.quiet_bit, signed))

    def narrowed(self, value: F32, saturates: bool, noise: U32 | None = None) -> U32:
        """Rounds to nearest, or else adds the top bits of `noise` to those that it then cuts off."""
        bits, dropped = U32(abs(value.any_nan())), self._dropped_bits
        # Below the normal numbers, the significand moves right to where their last bit is.
        shift = U32((F32.bias + 1 - self.bias - value.any_nan().exponent_field()).max(0).min(31))
        significand = bits.field(0, F32.fraction_bits) | 1 << F32.fraction_bits
        aligned = select(shift == 0, bits - self._rebias, significand >> shift)
        if noise is None:
            breaks_ties_up = aligned.bit(dropped) | (significand & (U32(1) << shift) - 1 != 0)
            increment = U32(breaks_ties_up) + ((1 << dropped - 1) - 1)
        else:
            increment = noise >> 32 - dropped
        magnitude = aligned + increment >> dropped
        byte = select(magnitude == 0, 0, magnitude.min(_LARGEST) | U32(value.any_nan()) >> 24 & 0x80)
        return select(value.is_nan() if saturates else magnitude > _LARGEST, _NAN, byte)


FORMATS = {"fp8": Float8(3, 8), "bf8": Float8(2, 16)}


def _inserted(ctx: LiftContext, bits: U32, width: int, place: int) -> U32:
    return ctx.read("vdst") & ~((1 << width) - 1 << width * place) | bits << width * place


def _conversions(format: Float8) -> dict[str, Callable[..., object]]:
    def pack(ctx: LiftContext, low: F32, high: F32) -> U32:
        low_byte, high_byte = (format.narrowed(each, ctx.mode.fp16_overflow) for each in (low, high))
        return _inserted(ctx, low_byte | high_byte << 8, 16, ctx.fields["op_sel"] >> 3)

    def round_stochastically(ctx: LiftContext, value: F32, noise: U32) -> U32:
        byte = format.narrowed(value, ctx.mode.fp16_overflow, noise)
        return _inserted(ctx, byte, 8, ctx.fields["op_sel"] >> 2)

    return {
        "v_cvt_f32_{}": lambda byte: format.widened(byte),
        "v_cvt_pk_f32_{}": lambda pair: [format.widened(pair), format.widened(pair >> 8)],
        "v_cvt_pk_{}_f32": pack,
        "v_cvt_sr_{}_f32": round_stochastically,
    }


for _name, _format in FORMATS.items():
    for _operation, _body in _conversions(_format).items():
        valu(_operation.format(_name))(_body)
