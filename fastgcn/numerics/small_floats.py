"""Converts between f32 and the float formats of 16 bits or fewer, whatever the rounding mode."""

from fastgcn.ir.values import I32, U32, Bit, select
from fastgcn.machine.formats import Format, Specials
from fastgcn.numerics.floats import F32, without_denormals


def _sign_bit(format: Format) -> int:
    return 1 << format.bits - 1


def _largest(format: Format) -> int:
    """The bits of the largest finite number."""
    reserved = {Specials.IEEE: 1 << format.fraction_bits, Specials.ALL_ONES: 1}
    return _sign_bit(format) - 1 - reserved.get(format.specials, 0)


def _rebias(format: Format) -> int:
    return (F32.bias - format.bias) << F32.fraction_bits


def widened(format: Format, code: U32) -> F32:
    """For 8 bits or fewer. The bits above the code are ignored."""
    magnitude, sign = code & _sign_bit(format) - 1, code << 32 - format.bits & F32.sign_bit
    with without_denormals(F32.rules().rounding):
        denormal = F32.from_integer(I32(magnitude)) * 2.0 ** (1 - format.bias - format.fraction_bits)
    normal = (magnitude << F32.fraction_bits - format.fraction_bits) + _rebias(format)
    bits = select(magnitude < 1 << format.fraction_bits, U32(denormal), normal) | sign
    match format.specials:
        case Specials.IEEE:
            bits = select(magnitude == _largest(format) + 1, sign | F32.infinity_bits, bits)
            is_nan = magnitude > _largest(format) + 1
        case Specials.ALL_ONES:
            is_nan = magnitude > _largest(format)
        case Specials.NEGATIVE_ZERO:
            is_nan = bits == F32.sign_bit
        case _:
            is_nan = Bit(0)
    return select(is_nan, F32.default_nan(), F32(bits))


def _rounded_magnitude(format: Format, value: F32, noise: U32 | None) -> U32:
    """As if the exponent had no upper bound."""
    aligned, dropped, is_inexact = U32(abs(value)), F32.fraction_bits - format.fraction_bits, Bit(0)
    if format.bias != F32.bias:
        # Below the normal numbers, the significand moves right to where their last bit is.
        shift = U32((F32.bias + 1 - format.bias - value.exponent_field()).max(0).min(31))
        significand = aligned.field(0, F32.fraction_bits) | 1 << F32.fraction_bits
        aligned = select(shift == 0, aligned - _rebias(format), significand >> shift)
        is_inexact = significand & (U32(1) << shift) - 1 != 0
    if noise is not None:
        return aligned + (noise >> 32 - dropped) >> dropped
    return aligned + U32(aligned.bit(dropped) | is_inexact) + ((1 << dropped - 1) - 1) >> dropped


def narrowed(format: Format, value: F32, saturates: Bit, noise: U32 | None = None) -> U32:
    """Rounds to nearest, or else adds the top bits of `noise` to those that it then cuts off.

    Unless it `saturates`, what is too large becomes infinite if it can, or else NaN if it can.
    """
    magnitude, largest = _rounded_magnitude(format, value, noise), _largest(format)
    sign = U32(value) >> 32 - format.bits & _sign_bit(format)
    if format.specials is Specials.NONE:
        return magnitude.min(largest) | sign
    limited = magnitude.min(U32(~saturates) + largest)
    if format.specials is Specials.NEGATIVE_ZERO:
        return select(value.is_nan(), largest + 1, select(limited & largest == 0, limited, limited | sign))
    if format.bits == 8:  # every NaN becomes the negative quiet one
        return select(value.is_nan(), format.default_nan_bits | largest + 1, limited | sign)
    payload = U32(value.quieted()).field(F32.fraction_bits - format.fraction_bits, format.fraction_bits)
    return select(value.is_nan(), payload | largest + 1, limited) | sign
