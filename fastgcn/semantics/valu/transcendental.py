"""The operations that hardware approximates. They always round to nearest.

The polynomials are minimax fits of relative error; `docs/fidelity.md` has the measured errors.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.floats import F32, F64, Float, float_rules, without_denormals
from fastgcn.ir.half import F16
from fastgcn.ir.values import I32, select
from fastgcn.semantics.step import Step
from fastgcn.semantics.valu.conversions import ROUNDER
from fastgcn.semantics.valu.frame import valu

F = TypeVar("F", bound=Float)

_SMALLEST_NORMAL = 2.0**-126
_NEGATIVE_NAN = 0xFFC00000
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

_to_nearest = partial(float_rules, rounding=Rounding.NEAREST_EVEN)


def _polynomial(x: F, coefficients: Sequence[float]) -> F:
    total = type(x)(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.fma(x, coefficient)
    return total


def _never_denormal(value: F32) -> F32:
    rules = F32.rules()
    return value if rules.flush_inputs and rules.flush_outputs else value.any_nan().flushed().canonical()


@valu("v_rcp_f32", "v_rcp_iflag_f32")
def reciprocal(x: F32) -> F32:
    with _to_nearest(F32):
        return _never_denormal(1.0 / _never_denormal(x))


@valu("v_sqrt_f32")
def square_root(x: F32) -> F32:
    with _to_nearest(F32):
        return abs(_never_denormal(x).sqrt()).with_sign_of(x)


@valu("v_rsq_f32")
def reciprocal_root(x: F32) -> F32:
    """Taking the root last halves the division's error; the other order would be off by up to 1.5 ULP.

    The 4 keeps the quotient normal, and makes it overflow for denormals and the smallest normal number.
    """
    with without_denormals():
        root = ((4.0 / abs(x)).sqrt() * 0.5).any_nan()
        root = select(x == _SMALLEST_NORMAL, _SMALLEST_NORMAL**-0.5, root)
        return select(x > -_SMALLEST_NORMAL, root, math.nan).with_sign_of(x)


@valu("v_exp_f32", "v_exp_legacy_f32")
def exponential(x: F32) -> F32:
    with without_denormals():
        whole = (x + ROUNDER).any_nan()
        power = _polynomial(x - (whole - ROUNDER), _EXP2).any_nan()
        scaled = F32(power.bits + (whole.bits << F32.fraction_bits))
        return select(x < 128.0, select(x < -126.0, 0.0, scaled), x + math.inf)


@valu("v_log_f32", "v_log_legacy_f32")
def logarithm(x: F32) -> F32:
    bits = I32(x.any_nan())
    exponent = (bits - _ROOT_OF_HALF) >> F32.fraction_bits
    with without_denormals():
        offset = F32(bits - (exponent << F32.fraction_bits)) - 1.0
        fraction = offset.fma(1 / math.log(2), offset * _polynomial(offset, _LOG2))
        finite = (fraction + F32.from_integer(exponent)).any_nan()
        positive = select(x < math.inf, finite, x.any_nan().canonical())
        negative = select(x > -_SMALLEST_NORMAL, -math.inf, F32.from_bits(_NEGATIVE_NAN))
        return select(x < _SMALLEST_NORMAL, negative, positive)


def _wave(step: Step, turns: F32, fold: Callable[[F64], F64], at_zero: F32) -> F32:
    """`fold` takes an angle in [-1/2, 1/2] to the one in [-1/4, 1/4] whose sine is the result."""
    angle = turns.to_f64()
    with without_denormals():
        angle = fold(angle - angle.round_even())
        wave = angle * _polynomial(angle * angle, _SINE)
    with _to_nearest(F32):
        result = wave.to_f32()
    if step.target.generation < 9:
        result = select(abs(turns) > 256.0, at_zero, result)
    return select(abs(turns) == math.inf, F32.from_bits(_NEGATIVE_NAN), result)


@valu("v_sin_f32")
def sine(step: Step, turns: F32) -> F32:
    def fold(angle: F64) -> F64:
        return select(abs(angle) > 0.25, F64(0.5).with_sign_of(angle) - angle, angle)

    return select(turns == 0.0, F32(0.0).with_sign_of(turns), _wave(step, turns, fold, F32(0.0)))


@valu("v_cos_f32")
def cosine(step: Step, turns: F32) -> F32:
    return _wave(step, turns, lambda angle: 0.25 - abs(angle), F32(1.0))


@valu()
def v_rcp_f64(x: F64) -> F64:
    with _to_nearest(F64):
        return 1.0 / x


@valu()
def v_sqrt_f64(x: F64) -> F64:
    with _to_nearest(F64):
        return abs(x.sqrt()).with_sign_of(x)


@valu()
def v_rsq_f64(x: F64) -> F64:
    with _to_nearest(F64):
        return abs(1.0 / x.sqrt()).with_sign_of(x)


def _for_halves(operation: str, function: Callable[[Step, F32], F32]) -> None:
    @valu(operation)
    def through_f32(step: Step, x: F16) -> F16:
        result = function(step, x.to_f32())
        with _to_nearest(F16):
            return abs(F16.rounded(result)).with_sign_of(F16.from_top(result.top))


def _finite_exponential(x: F32) -> F32:
    """An overflow of f32 would pass for a true infinity, which FP16_OVFL keeps."""
    return exponential(select((x > 16.0) & (x < math.inf), 16.0, x))


_for_halves("v_rcp_f16", lambda step, x: reciprocal(x))
_for_halves("v_sqrt_f16", lambda step, x: square_root(x))
_for_halves("v_rsq_f16", lambda step, x: reciprocal_root(x))
_for_halves("v_exp_f16", lambda step, x: _finite_exponential(x))
_for_halves("v_log_f16", lambda step, x: logarithm(x))
_for_halves("v_sin_f16", sine)
_for_halves("v_cos_f16", cosine)


def _replacing_infinity(operation: str, function: Callable[[F], F], magnitude: int) -> None:
    @valu(operation)
    def replaced(x: F) -> F:
        result = function(x)
        return select(abs(result) == math.inf, x.from_bits(magnitude).with_sign_of(result), result)


_replacing_infinity("v_rcp_clamp_f32", reciprocal, F32.infinity_bits - 1)
_replacing_infinity("v_rsq_clamp_f32", reciprocal_root, F32.infinity_bits - 1)
_replacing_infinity("v_rcp_clamp_f64", v_rcp_f64, F64.infinity_bits - 1)
_replacing_infinity("v_rsq_clamp_f64", v_rsq_f64, F64.infinity_bits - 1)
_replacing_infinity("v_rcp_legacy_f32", reciprocal, 0)
_replacing_infinity("v_rsq_legacy_f32", reciprocal_root, 0)


@valu()
def v_log_clamp_f32(x: F32) -> F32:
    result = logarithm(x)
    return select(result == -math.inf, -F32.from_bits(F32.infinity_bits - 1), result)
