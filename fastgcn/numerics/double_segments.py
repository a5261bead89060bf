"""gfx950's f64 reciprocal and roots: the cubics of `segments.py` on more of the operand, and not rounded."""

import math

from fastgcn.ir.values import I32, U64, Bit, halves, pack, select
from fastgcn.numerics import segments
from fastgcn.numerics.elementary import to_nearest
from fastgcn.numerics.float_parts import normalised
from fastgcn.numerics.floats import F64, without_denormals

_FRACTION, _ONE = (1 << F64.fraction_bits) - 1, F64.bias << F64.fraction_bits


def _leading(x: F64, count: int) -> I32:
    """So many bits of the fraction, below the lowest of the exponent."""
    return I32(halves(x.bits - _ONE >> F64.fraction_bits - count)[0]) & (2 << count) - 1


def _sum(terms: segments.Terms, has_half: Bit) -> F64:
    """Most segments' constants have one more bit than the table, which is set."""
    line = terms.line + (I32(has_half) << 2)
    total = F64.from_integer(terms.curvature).fma(2.0**-terms.places, F64.from_integer(line))
    return total * 2.0**-28


def _where_positive(x: F64, is_zero: Bit, result: F64, at_zero: float, at_infinity: float) -> F64:
    positive = select(x.bits == F64.infinity_bits, at_infinity, result)
    other = select(x.sign(), F64.default_nan(), positive)
    return segments.unless_nan(x, select(is_zero, F64(at_zero).with_sign_of(x), other))


def reciprocal(x: F64) -> F64:
    """Right beside a power of two, the result is the number beside that one's reciprocal."""
    normal, field, is_zero = normalised(x)
    operand, fraction = _leading(normal, 29) & (1 << 29) - 1, normal.bits & _FRACTION
    is_after, is_before = operand == 0, fraction == _FRACTION
    with without_denormals():
        cubic = _sum(segments.reciprocal_terms(operand), operand >> 24 != 0)
    with to_nearest(F64, flush_outputs=False):
        scaled = select(is_after, 2.0, select(is_before, 1.0, cubic)).ldexp(F64.bias - 1 - field)
    stepped = scaled.bits + U64(is_before) - U64(is_after & (fraction != 0))
    finite = select(scaled.bits == F64.infinity_bits, scaled, F64.from_bits(stepped))
    magnitude = select(is_zero, math.inf, select(abs(x).bits == F64.infinity_bits, 0.0, finite))
    flushed = magnitude.flushed() if F64.rules().flush_outputs else magnitude
    return segments.unless_nan(x, flushed.with_sign_of(x))


def reciprocal_root(x: F64) -> F64:
    normal, field, is_zero = normalised(x)
    operand = _leading(normal, 29)
    segment = operand >> 24 & 31
    with without_denormals():
        terms = segments.reciprocal_root_terms(operand, unseen=select(segment == 31, I32(0x30), 0))
        cubic = _sum(terms, segment != 0)
        step = -I32(normal.bits & _FRACTION != 0)
        beside_two = F64(pack(step, F64(2.0).top + step))  # in halves, as the JIT looks for it
        result = select(operand == 0, beside_two, cubic) * F64.power_of_two(~(field - F64.bias >> 1))
    return _where_positive(x, is_zero, result, math.inf, 0.0)


def square_root(x: F64) -> F64:
    normal, field, is_zero = normalised(x)
    operand = _leading(normal, 28)
    with without_denormals():
        cubic = _sum(segments.square_root_terms(operand), operand >> 24 & 15 != 15)
        result = cubic * F64.power_of_two(field - F64.bias >> 1)
    return _where_positive(x, is_zero, result, 0.0, math.inf)
