"""Converts one component between a number format and a dword. `width` is its bits in memory.

32-bit components are never converted. Stores saturate, and round to nearest, except that the unsigned 10-
and 11-bit floats are truncated. The kernel's float mode has no say.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastgcn.ir.builder import current
from fastgcn.ir.float_rules import FloatRules, Rounding
from fastgcn.ir.values import I32, U32, Bit, Value, select
from fastgcn.machine.elements import Number
from fastgcn.numerics.floats import F32, F64, float_rules
from fastgcn.numerics.half import F16

_Choices = dict[Number, Callable[[], Value]]


@contextmanager
def exact_rules() -> Iterator[None]:
    """The conversions below run inside this."""
    build = current()
    before, build.float_rules = build.float_rules, dict.fromkeys((16, 32, 64), FloatRules())
    try:
        yield
    finally:
        build.float_rules = before


def _is_integer(number: U32) -> Bit:
    return (number == Number.UINT) | (number == Number.SINT)


def _chosen(number: U32, choices: _Choices) -> U32:
    result = U32(0)
    for code, value in choices.items():
        if (number == code).constant != 0:
            result = select(number == code, U32(value()), result)
    return result


def _largest(width: U32) -> U32:
    return select(width == 32, -1, (U32(1) << width) - 1)


def one(number: U32) -> U32:
    return select(_is_integer(number), 1, U32(F32(1.0)))


def decoded(bits: U32, width: U32, number: U32) -> U32:
    """Only the lowest `width` of the bits count."""
    if width.constant == 32:
        return bits
    top = _largest(width)
    unsigned, signed = bits & top, I32(bits) << 32 - width >> 32 - width
    real = F32.from_integer
    choices: _Choices = {
        Number.UNORM: lambda: real(unsigned) / real(top),
        Number.SNORM: lambda: real(signed.max(-I32(top >> 1))) / real(top >> 1),
        Number.USCALED: lambda: real(unsigned),
        Number.SSCALED: lambda: real(signed),
        Number.UINT: lambda: unsigned,
        Number.SINT: lambda: signed,
        Number.SNORM_OGL: lambda: real(signed * 2 + 1) / real(top),
        Number.FLOAT: lambda: F16(select(width == 16, unsigned, unsigned << 15 - width)).to_f32(),
    }
    return select(width == 32, bits, _chosen(number, choices))


def _small_float(value: F32, width: U32) -> U32:
    with float_rules(F16, rounding=Rounding.TOWARD_ZERO):
        truncated = U32(F16.rounded(value))
    return select(width == 16, U32(F16.rounded(value)), select(truncated.bit(15), 0, truncated >> 15 - width))


def encoded(dword: U32, width: U32, number: U32) -> U32:
    if width.constant == 32:
        return dword
    top, value = _largest(width), F32(dword)
    limit, wide = I32(top >> 1), value.to_f64()
    scaled = (wide * F64.from_integer(limit)).round_even().to_i32()
    choices: _Choices = {
        Number.UNORM: lambda: (wide * F64.from_integer(top)).round_even().to_u32().min(top),
        Number.SNORM: lambda: scaled.min(limit).max(-limit),
        Number.USCALED: lambda: value.to_u32().min(top),
        Number.SSCALED: lambda: value.to_i32().min(limit).max(~limit),
        Number.UINT: lambda: dword.min(top),
        Number.SINT: lambda: I32(dword).min(limit).max(~limit),
        Number.SNORM_OGL: lambda: (
            (wide * F64.from_integer(top) * 0.5).floor().to_i32().min(limit).max(~limit)
        ),
        Number.FLOAT: lambda: _small_float(value, width),
    }
    return select(width == 32, dword, _chosen(number, choices) & top)


def narrowed(dword: U32, number: U32) -> U32:
    """For a d16 load. A float is truncated and the other formats round to nearest, says the RDNA3 manual."""
    with float_rules(F16, rounding=Rounding.TOWARD_ZERO):
        truncated = U32(F16.rounded(F32(dword)))
    half = select(number == Number.FLOAT, truncated, U32(F16.rounded(F32(dword))))
    return select(_is_integer(number), dword & 0xFFFF, half)


def widened(word: U32, number: U32) -> U32:
    """For a d16 store."""
    integer = select(number == Number.SINT, U32(I32(word).field(0, 16)), word)
    return select(_is_integer(number), integer, U32(F16(word).to_f32()))
