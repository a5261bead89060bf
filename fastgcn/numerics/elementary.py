"""Elementary functions, as GCN and AMD IL both approximate them. They always round to nearest.

The polynomials are minimax fits of relative error; `docs/fidelity.md` has the measured errors.
"""

import math
from collections.abc import Sequence
from functools import partial

from fastgcn.ir.effects import approximates
from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.values import I32, select
from fastgcn.numerics.floats import F32, F64, F, float_rules, without_denormals

# Adding this rounds a small f32 to a whole number, which is then the difference of the bits.
ROUNDER = 1.5 * 2.0**23
_SMALLEST_NORMAL = 2.0**-126
_ROOT_OF_HALF = 0x3F3504F3

# 2**x on [-1/2, 1/2].
_EXP2 = (1.0, 0.693147182, 0.240226477, 0.0555035956, 0.00961849932, 0.00133909704, 0.000153293106)
# log2(1 + x) / x, less the f32 nearest to log2(e), for 1 + x between the roots of 1/2 and 2.
_LOG2 = (
    *(1.92000957e-08, -0.721347332, 0.480898231, -0.36069867, 0.28856954),
    *(-0.239565969, 0.204523623, -0.191440627, 0.186860666, -0.109843537),
)
# sin(2 pi x) / x in powers of x squared, on [-1/4, 1/4].
_SINE = (
    *(6.283185307047225, -41.34170209709404, 81.60522370485427),
    *(-76.7041707802911, 42.007805447252764, -14.381438433444004),
)

to_nearest = partial(float_rules, rounding=Rounding.NEAREST_EVEN)


def polynomial(x: F, coefficients: Sequence[float]) -> F:
    total = type(x)(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.fma(x, coefficient)
    return total


def _never_denormal(value: F32) -> F32:
    rules = F32.rules()
    return value if rules.flush_inputs and rules.flush_outputs else value.flushed()


def reciprocal(x: F32) -> F32:
    approximates()
    with to_nearest(F32):
        return _never_denormal(1.0 / _never_denormal(x)).known_quiet()


def square_root(x: F32) -> F32:
    approximates()
    with to_nearest(F32):
        return _never_denormal(x).sqrt()


def reciprocal_root(x: F32) -> F32:
    """Taking the root last halves the division's error; the other order would be off by up to 1.5 ULP.

    The 4 keeps the quotient normal, and makes it overflow for denormals and the smallest normal number.
    """
    approximates()
    with without_denormals():
        root = (4.0 / abs(x)).sqrt() * 0.5
        root = select(x == _SMALLEST_NORMAL, _SMALLEST_NORMAL**-0.5, root)
        return select(x <= -_SMALLEST_NORMAL, math.nan, root).with_sign_of(x)


def exponential(x: F32) -> F32:
    approximates()
    with without_denormals():
        whole = x + ROUNDER
        power = polynomial(x - (whole - ROUNDER), _EXP2)
        scaled = F32(power.bits + (whole.bits << F32.fraction_bits))
        return select(x < 128.0, select(x < -126.0, 0.0, scaled), x + math.inf)


def logarithm(x: F32) -> F32:
    approximates()
    bits = I32(x)
    exponent = (bits - _ROOT_OF_HALF) >> F32.fraction_bits
    with without_denormals():
        offset = F32(bits - (exponent << F32.fraction_bits)) - 1.0
        fraction = offset.fma(1 / math.log(2), offset * polynomial(offset, _LOG2))
        finite = fraction + F32.from_integer(exponent)
        positive = select(x < math.inf, finite, x + math.inf)
        negative = select(x > -_SMALLEST_NORMAL, -math.inf, F32.default_nan())
        return select(x < _SMALLEST_NORMAL, negative, positive)


def _folded_sine(angle: F64) -> F64:
    approximates()
    return angle * polynomial(angle * angle, _SINE)


def sine_of_turns(turns: F64) -> F64:
    """Good to the precision of an f32, like the cosine."""
    with without_denormals():
        angle = turns - turns.round_even()
        return _folded_sine(select(abs(angle) > 0.25, F64(0.5).with_sign_of(angle) - angle, angle))


def cosine_of_turns(turns: F64) -> F64:
    with without_denormals():
        return _folded_sine(0.25 - abs(turns - turns.round_even()))
