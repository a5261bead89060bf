"""The operations that hardware approximates. They always round to nearest."""

import math
from collections.abc import Callable

from fastgcn.ir.effects import approximates
from fastgcn.ir.values import select
from fastgcn.numerics import double_segments, elementary, segments
from fastgcn.numerics.elementary import cosine_of_turns, sine_of_turns, to_nearest
from fastgcn.numerics.floats import F32, F64, F
from fastgcn.numerics.half import F16
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import valu

# AMD allows f64 results an error of 2**29 ULPs. Where none were measured they get that, so that a missing
# Newton step shows. The lowest bits stay, since no such step finds a reciprocal just above a power of two.
_LOST_BITS = (1 << 29) - (1 << 8)
_NEAR_TIE = 2.0**-41  # in ULPs; LLVM's steps from a coarse estimate leave a root up to 2**-46 off

_Function = Callable[[LiftContext, F32], F32]


def _is_measured(ctx: LiftContext) -> bool:
    return ctx.target.has("cdna4")


def _with_measured_nan(ctx: LiftContext, x: F, result: F) -> F:
    """Outside IEEE mode, a signalling NaN stays one."""
    return result if ctx.mode.ieee else select(x.is_nan(), x, result)


def _either(
    measured: Callable[[F], F], bounded: Callable[[F], F], *operations: str
) -> Callable[[LiftContext, F], F]:
    @valu(*operations)
    def function(ctx: LiftContext, x: F) -> F:
        return _with_measured_nan(ctx, x, measured(x)) if _is_measured(ctx) else bounded(x)

    return function


reciprocal = _either(segments.reciprocal, elementary.reciprocal, "v_rcp_f32", "v_rcp_iflag_f32")
square_root = _either(segments.square_root, elementary.square_root, "v_sqrt_f32")
reciprocal_root = _either(segments.reciprocal_root, elementary.reciprocal_root, "v_rsq_f32")
_either(segments.exponential, elementary.exponential, "v_exp_f32", "v_exp_legacy_f32")
logarithm = _either(segments.logarithm, elementary.logarithm, "v_log_f32", "v_log_legacy_f32")


def _wave(ctx: LiftContext, turns: F32, function: Callable[[F64], F64], at_zero: F32) -> F32:
    wave = function(turns.to_f64())
    with to_nearest(F32):
        result = wave.to_f32()
    if ctx.target.generation in (6, 7, 8):
        result = select(abs(turns) > 256.0, at_zero, result)
    return select(abs(turns) < math.inf, result, turns - turns)


@valu("v_sin_f32")
def sine(ctx: LiftContext, turns: F32) -> F32:
    if _is_measured(ctx):
        return _with_measured_nan(ctx, turns, segments.sine(turns))
    return select(turns == 0.0, F32(0.0).with_sign_of(turns), _wave(ctx, turns, sine_of_turns, F32(0.0)))


@valu("v_cos_f32")
def cosine(ctx: LiftContext, turns: F32) -> F32:
    if _is_measured(ctx):
        return _with_measured_nan(ctx, turns, segments.cosine(turns))
    return _wave(ctx, turns, cosine_of_turns, F32(1.0))


def _coarse(function: Callable[[], F64]) -> F64:
    approximates()
    with to_nearest(F64):
        result = function()
    return select(result.is_nan(), result, F64.from_bits(result.bits & ~_LOST_BITS)).known_quiet()


def _coarse_reciprocal(x: F64) -> F64:
    return _coarse(lambda: 1.0 / x)


def _coarse_root(x: F64) -> F64:
    return _coarse(x.sqrt)


def coarse_reciprocal_root(x: F64) -> F64:
    """It keeps all bits where the root is next to a tie, so that LLVM's steps round every root correctly."""
    with to_nearest(F64):
        root = x.sqrt()
        inverse = 1.0 / root
        residue = (-root).fma(root, x)
        is_clear_of_tie = residue.fma(inverse * (0.5 + _NEAR_TIE), root) == root
    return select(is_clear_of_tie, _coarse(lambda: inverse), inverse).known_quiet()


double_reciprocal = _either(double_segments.reciprocal, _coarse_reciprocal, "v_rcp_f64")
_either(double_segments.square_root, _coarse_root, "v_sqrt_f64")
_either(double_segments.reciprocal_root, coarse_reciprocal_root, "v_rsq_f64")


def _for_halves(operation: str, function: _Function) -> None:
    @valu(operation)
    def through_f32(ctx: LiftContext, x: F16) -> F16:
        result = function(ctx, x.to_f32())
        with to_nearest(F16):
            half = F16.rounded(result)
        if not _is_measured(ctx):
            return half
        if F16.rules().saturates:  # even the infinity that a zero gives
            is_pole = (x == 0.0) & (abs(half) == math.inf)
            half = select(is_pole, F16.from_bits(half.bits - 1), half)
        return _with_measured_nan(ctx, x, half)


def _finite_exponential(ctx: LiftContext, x: F32) -> F32:
    """An overflow of f32 would pass for a true infinity, which FP16_OVFL keeps."""
    x = select((x > 16.0) & (x < math.inf), 16.0, x)
    return segments.exponential(x, to_odd=True) if _is_measured(ctx) else elementary.exponential(x)


_for_halves("v_rcp_f16", reciprocal)
_for_halves("v_sqrt_f16", square_root)
_for_halves("v_rsq_f16", reciprocal_root)
_for_halves("v_exp_f16", _finite_exponential)
_for_halves("v_log_f16", logarithm)
_for_halves("v_sin_f16", sine)
_for_halves("v_cos_f16", cosine)


def _replacing_infinity(operation: str, function: Callable[[F], F], magnitude: int) -> None:
    @valu(operation)
    def replaced(x: F) -> F:
        result = function(x)
        return select(abs(result) == math.inf, x.from_bits(magnitude).with_sign_of(result), result)


_replacing_infinity("v_rcp_clamp_f32", elementary.reciprocal, F32.infinity_bits - 1)
_replacing_infinity("v_rsq_clamp_f32", elementary.reciprocal_root, F32.infinity_bits - 1)
_replacing_infinity("v_rcp_clamp_f64", _coarse_reciprocal, F64.infinity_bits - 1)
_replacing_infinity("v_rsq_clamp_f64", coarse_reciprocal_root, F64.infinity_bits - 1)
_replacing_infinity("v_rcp_legacy_f32", elementary.reciprocal, 0)
_replacing_infinity("v_rsq_legacy_f32", elementary.reciprocal_root, 0)


@valu()
def v_log_clamp_f32(x: F32) -> F32:
    result = elementary.logarithm(x)
    return select(result == -math.inf, -F32.from_bits(F32.infinity_bits - 1), result)
