"""Ordering, taking apart and scaling floats, for GCN and AMD IL alike."""

from fastgcn.ir.values import I32, I64, Bit, select
from fastgcn.numerics.floats import F32, F, float_rules


def in_order(a: F, b: F) -> tuple[F, F]:
    """The smaller and the larger of two numbers, with -0 below +0 and nothing flushed."""
    x, y = (I64(a), I64(b)) if a.size == 64 else (a.top, b.top)
    low, high = x.min(y), x.max(y)
    both_negative = high < 0 if a.sign().constant != 0 and b.sign().constant != 0 else Bit(0)
    rebuild = a.from_bits if a.size == 64 else a.from_top
    return rebuild(select(both_negative, high, low)), rebuild(select(both_negative, low, high))


def extreme(a: F, b: F, largest: bool) -> F:
    """The minimum or maximum, where a NaN loses to a number."""
    first = select(a.is_nan(), b, a)
    return in_order(first, select(b.is_nan(), first, b))[largest]


def legacy_factors(a: F32, b: F32) -> tuple[F32, F32]:
    """Zero times anything is +0."""
    zero = (a == 0.0) | (b == 0.0)
    return select(zero, 0.0, a), select(zero, 0.0, b)


def fraction_below_one(a: F) -> F:
    """`a - floor(a)`, which for a tiny negative number would round to 1."""
    result = a - a.floor()
    return select(result == 1.0, a.from_bits(type(a)(1.0).bits - 1), result)


def limited(exponent: I32, limit: int) -> I32:
    return exponent.max(-limit).min(limit)


def normalised(a: F) -> tuple[F, I32, Bit]:
    """A normal number with the same significand, `a`'s exponent field if unbounded, and whether `a` is 0."""
    shift = a.fraction_bits
    denormal = a.exponent_field() == 0
    if a.rules().flush_inputs:
        return a, a.exponent_field(), denormal
    with float_rules(type(a), flush_outputs=False):
        normal = select(denormal, a * 2.0**shift, a)
    field = normal.exponent_field()
    return normal, select(denormal, field - shift, field), field == 0


def significand_of(a: F) -> F:
    """Of a finite number: zero, or from 1/2 up to 1, with the sign."""
    normal, _, zero = normalised(a)
    return select(zero, type(a)(0.0).with_sign_of(normal), with_exponent_of_half(normal))


def with_exponent_of_half(a: F) -> F:
    return a.from_bits((a.bits & ~a.infinity_bits) | type(a)(0.5).bits)
