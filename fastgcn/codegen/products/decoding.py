"""Takes the items of a factor out of their dwords, as floats."""

import math

from llvmlite import ir

from fastgcn.codegen.products.bundles import DOUBLE, HALF, SINGLE, Bundle
from fastgcn.machine.formats import FORMATS, Format, Specials
from fastgcn.machine.host import HostTarget
from fastgcn.native.llvm import I32, I64

_F32 = FORMATS["f32"]


def decoded(dwords: list[Bundle], item: int, format: Format, host: HostTarget) -> Bundle:
    """An f64 for that format, and an f32 for any other."""
    if format.bits == 64:
        low, high = (dword.converted("zext", I64) for dword in dwords)
        return (low | high << 32).viewed(DOUBLE)
    row, offset = divmod(item * format.bits, 32)
    if format == FORMATS["f16"] and host.converts_halves:
        return (
            (dwords[row] >> offset).converted("trunc", ir.IntType(16)).viewed(HALF).converted("fpext", SINGLE)
        )
    spare = 32 - offset - format.bits
    top = dwords[row] << spare if spare >= 0 else dwords[row] >> -spare | dwords[row + 1] << 32 + spare
    if format.specials is Specials.INTEGER:
        return top.signed_shift(32 - format.bits).converted("sitofp", SINGLE)
    if format.bias == _F32.bias:
        return (top & -1 << _F32.fraction_bits - format.fraction_bits).viewed(SINGLE)
    return _widened(top, format)


def _widened(top: Bundle, format: Format) -> Bundle:
    """From the item at the top of a dword. No step sees a denormal, which some hosts are slow with."""
    largest, fraction = (1 << format.bits - 1) - 1, (1 << format.fraction_bits) - 1
    magnitude = top >> 32 - format.bits & largest
    moved = magnitude << _F32.fraction_bits - format.fraction_bits
    normal = (moved + (_F32.bias - format.bias << _F32.fraction_bits)).viewed(SINGLE)
    denormal = magnitude.converted("sitofp", SINGLE) * (format.smallest_normal / (fraction + 1))
    value = (magnitude > fraction).choose(normal, denormal)
    match format.specials:
        case Specials.IEEE:
            special = (moved | 0xFF << _F32.fraction_bits).viewed(SINGLE)
            value = (magnitude >= largest - fraction).choose(special, value)
        case Specials.ALL_ONES:
            value = magnitude.equals(largest).choose(value.filled(math.nan), value)
        case Specials.NEGATIVE_ZERO:
            value = (top >> 32 - format.bits).equals(largest + 1).choose(value.filled(math.nan), value)
    return (value.viewed(I32) | top & 1 << 31).viewed(SINGLE)


def decoded_scale(dword: Bundle) -> Bundle:
    """The lowest byte is an f32's exponent, except that 0 is not special, and 255 is NaN."""
    byte = dword & 0xFF
    power = (byte << _F32.fraction_bits).max(1 << _F32.fraction_bits - 1).viewed(SINGLE)
    return byte.equals(0xFF).choose(power.filled(math.nan), power)
