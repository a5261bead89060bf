"""Binary floating-point formats and the MODE register, with rounding done on exact fractions.

A number is a Python float, which holds every value of every format, or a Fraction that awaits rounding.
"""

import math
import struct
from fractions import Fraction
from functools import cache
from typing import NamedTuple

NEAREST, UP, DOWN, TO_ZERO = range(4)
KEEPS_INPUTS, KEEPS_OUTPUTS = 1, 2


class Mode(NamedTuple):
    """The fields that end in 64 also govern f16."""

    round32: int = NEAREST
    round64: int = NEAREST
    denormals32: int = 3
    denormals64: int = 3
    dx10_clamp: int = 1
    ieee: int = 1
    f16_saturates: int = 0

    @property
    def bits(self):
        return sum(value << shift for value, shift in zip(self, (0, 2, 4, 6, 8, 9, 23), strict=True))


DEFAULT_MODE = Mode()
INVALID = -math.nan  # what an invalid operation gives


def rounded_quotient(numerator, denominator, rounding):
    floor, rest = divmod(numerator, denominator)
    if rounding == NEAREST:
        return floor + (2 * rest > denominator or (2 * rest == denominator and floor % 2))
    return floor + (rest > 0 and (rounding == UP or (rounding == TO_ZERO and numerator < 0)))


def to_integer(number, rounding):
    return rounded_quotient(*number.as_integer_ratio(), rounding)


def binade(numerator, denominator):
    """The largest e for which 2**e is at most the positive quotient."""
    guess = numerator.bit_length() - denominator.bit_length()
    return guess - (numerator << max(0, -guess) < denominator << max(0, guess))


class Format:
    def __init__(self, width, fraction_bits, letter):
        self.width = width
        self.fraction_bits = fraction_bits
        self.bias = 2 ** (width - fraction_bits - 2) - 1
        self.sign = 1 << width - 1
        self.min_normal = 1 << fraction_bits
        self.one = self.bias << fraction_bits
        self.infinity = self.sign - self.min_normal
        self.quiet = self.min_normal >> 1
        self.nan = self.infinity | self.quiet
        self._struct = struct.Struct(f"<{letter}")

    def value(self, bits):
        if self.is_nan(bits) and self.width < 64:
            payload = (bits & self.min_normal - 1) << 52 - self.fraction_bits
            return F64.value(F64.sign * (bits >= self.sign) | F64.nan | payload)
        return self._struct.unpack(bits.to_bytes(self.width // 8, "little"))[0]

    def exponent(self, bits):
        return (bits & self.infinity) >> self.fraction_bits

    def is_nan(self, bits):
        return bits & ~self.sign > self.infinity

    def flushed(self, bits):
        return bits if bits & self.infinity else bits & self.sign

    def rounding(self, mode):
        return mode.round32 if self.width == 32 else mode.round64

    def denormals(self, mode):
        return mode.denormals32 if self.width == 32 else mode.denormals64

    def as_input(self, bits, mode):
        return bits if self.denormals(mode) & KEEPS_INPUTS else self.flushed(bits)

    def as_output(self, bits, mode):
        return bits if self.denormals(mode) & KEEPS_OUTPUTS else self.flushed(bits)

    def bits(self, number, mode=DEFAULT_MODE):
        """The number rounded and flushed as the mode says. A NaN keeps its leading bits, and is quieted."""
        if isinstance(number, float) and not (math.isfinite(number) and number):
            sign = self.sign * (math.copysign(1, number) < 0)
            fraction = int.from_bytes(struct.pack("<d", number), "little") % 2**52 >> 52 - self.fraction_bits
            return sign | (self.nan | fraction if math.isnan(number) else self.infinity if number else 0)
        numerator, denominator = number.as_integer_ratio()
        if not numerator:
            return 0
        rounding, sign = self.rounding(mode), self.sign * (numerator < 0)
        keeps = self.denormals(mode) & KEEPS_OUTPUTS
        exponent = binade(abs(numerator), denominator)
        exponent = max(exponent, 1 - self.bias) if keeps else exponent
        shift = self.fraction_bits - exponent
        significand = rounded_quotient(numerator << max(0, shift), denominator << max(0, -shift), rounding)
        # The leading bit lands in the exponent field, so a carry out of the fraction needs no care.
        magnitude = (exponent + self.bias - 1 << self.fraction_bits) + abs(significand)
        if magnitude >= self.infinity:
            saturates = self.width == 16 and mode.f16_saturates
            return sign | self.infinity - (saturates or rounding not in (NEAREST, DOWN if sign else UP))
        return sign | (magnitude if keeps or magnitude >= self.min_normal else 0)

    def rounded(self, number, mode):
        return self.value(self.bits(number, mode))


F16, F32, F64 = Format(16, 10, "e"), Format(32, 23, "f"), Format(64, 52, "d")
FORMATS = {"f16": F16, "f32": F32, "f64": F64}


@cache
def width_of(type_):
    return int(type_[1:]) if type_[1:].isdecimal() else 1


def _is_ordinary(number):
    return not isinstance(number, float) or (math.isfinite(number) and number != 0)


def product(a, b):
    if _is_ordinary(a) and _is_ordinary(b):
        (p, q), (r, s) = a.as_integer_ratio(), b.as_integer_ratio()
        return Fraction(p * r, q * s)
    return with_first_nan(_coarse(a) * _coarse(b), a, b)


def total(a, b, rounding):
    if _is_ordinary(a) and _is_ordinary(b):
        (p, q), (r, s) = a.as_integer_ratio(), b.as_integer_ratio()
        return Fraction(p * s + r * q, q * s) or (-0.0 if rounding == DOWN else 0.0)
    if a == 0 and b == 0:
        return -(-a + -b) if rounding == DOWN else a + b
    return b if a == 0 else a if b == 0 else with_first_nan(_coarse(a) + _coarse(b), a, b)


def with_first_nan(result, *operands):
    return next((each for each in operands if each != each), INVALID) if result != result else result


def fused_total(a, b, addend, rounding):
    return with_first_nan(total(product(a, b), addend, rounding), a, b, addend)


def _coarse(number):
    """Beside a zero, an infinity or a NaN, only the sign of an ordinary number matters."""
    return (-1.0 if number < 0 else 1.0) if _is_ordinary(number) else number


def scaled(number, exponent):
    return product(number, Fraction(2) ** max(-3000, min(3000, exponent)))
