"""Operations that hardware approximates: any result within the manual's error is right."""

import math
from fractions import Fraction
from functools import cache

import mpmath

from tests.semantics.valu.ieee import DOWN, F32, FORMATS, NEAREST, UP, Mode, binade
from tests.semantics.valu.model.lane import MODELS, define, derive, flushes, obeys_mode
from tests.semantics.valu.model.outcomes import between, either, mapped

ULPS = {16: Fraction(51, 100), 32: 1, 64: 2**29}
# The manuals give no bound for sine and cosine. These are OpenCL's for sinpi and cospi.
TRIGONOMETRIC_ULPS = {16: 2, 32: 4}

_exact = mpmath.mp.clone()
_exact.prec = 120


INVALID = None
"""For an operand outside the domain, the manual's examples name the negative quiet NaN."""


def _near(format_, exact, ulps, directed, saturates):
    if exact is INVALID:
        return format_.sign | format_.nan
    if isinstance(exact, float):
        return format_.bits(exact)
    if not exact:
        return either(0, format_.sign)
    size = Fraction(int(abs(exact).man)) * Fraction(2) ** int(exact.exp)
    exponent = max(binade(*size.as_integer_ratio()), 1 - format_.bias)
    error = max(ulps, directed) * Fraction(2) ** (exponent - format_.fraction_bits)
    low = format_.bits(max(0, size - error), Mode(UP, UP))
    high = max(format_.bits(size + error, Mode(DOWN, DOWN)), format_.bits(size))
    if directed or saturates:
        low = min(low, format_.infinity - 1)
    sign = format_.sign * (exact < 0)
    return between(sign | low, sign | high)


def _rcp(a):
    if a == 0:
        return math.copysign(math.inf, a)
    return 1 / _exact.mpf(a) if math.isfinite(a) else 1 / a


def _sqrt(a):
    return _exact.sqrt(a) if 0 < a < math.inf else INVALID if a < 0 else a


def _rsq(a):
    return 1 / _exact.sqrt(a) if 0 < a < math.inf else INVALID if a < 0 else _rcp(a)


def _log(a):
    return _exact.log(a, 2) if 0 < a < math.inf else -math.inf if a == 0 else INVALID if a < 0 else a


def _exp(a):
    return _exact.power(2, max(-999, min(999, a))) if math.isfinite(a) else 0.0 if a < 0 else a


def _sin(a):
    return INVALID if math.isinf(a) else _exact.sinpi(2 * _exact.mpf(a)) if abs(a) > 0 else a


def _cos(a):
    return INVALID if math.isinf(a) else a if math.isnan(a) else _exact.cospi(2 * _exact.mpf(a))


def _approximate(name, T, function, ulps, **traits):
    format_ = FORMATS[T]

    def rows(random):
        spreads = (0.01, 1, 30, 150, 300)
        values = [centre + random.uniform(-spread, spread) for spread in spreads for centre in (0, 1) * 16]
        return [(format_.bits(each),) for each in [*values, -127, -126, -24, -14, 16, 128, 256, 256.25]]

    @cache
    def near(bits, directed, saturates):
        return _near(format_, function(format_.value(bits)), ulps[format_.width], directed, saturates)

    def approximated(c, bits):
        if format_.is_nan(bits):
            return bits | format_.quiet
        if function in (_sin, _cos) and c.generation < 9 and 256 < abs(format_.value(bits)) < math.inf:
            return format_.one if function is _cos else 0
        outcome = near(bits, format_.rounding(c.mode) != NEAREST, T == "f16" and c.mode.f16_saturates)
        return mapped(lambda each: format_.as_output(each, c.mode), outcome)

    define(f"v_{name}_{T}", f"{T} = {T}", approximated, raw=True, rows=rows, **traits)


for T in FORMATS:
    for name, exact in (("rcp", _rcp), ("sqrt", _sqrt), ("rsq", _rsq), ("log", _log), ("exp", _exp)):
        _approximate(name, T, exact, ULPS, modes=flushes if T == "f32" else obeys_mode)
for T in ("f16", "f32"):
    _approximate("sin", T, _sin, TRIGONOMETRIC_ULPS, varies=True)
    _approximate("cos", T, _cos, TRIGONOMETRIC_ULPS, varies=True)

derive("v_rcp_iflag_f32", "v_rcp_f32")
derive("v_exp_legacy_f32", "v_exp_f32")
derive("v_log_legacy_f32", "v_log_f32")


def _without_infinity(name, original, replacement):
    """`replacement` takes the format and the bits of an infinite result."""
    model = MODELS[original]
    format_ = FORMATS[model.result]

    def replaced(bits):
        return replacement(format_, bits) if bits & ~format_.sign == format_.infinity else bits

    derive(name, original, function=lambda c, a: mapped(replaced, model.function(c, a)))


for stem in ("rcp", "rsq"):
    _without_infinity(f"v_{stem}_legacy_f32", f"v_{stem}_f32", lambda format_, bits: bits & format_.sign)
    for T in ("f32", "f64"):
        _without_infinity(f"v_{stem}_clamp_{T}", f"v_{stem}_{T}", lambda format_, bits: bits - 1)
# CLRX speaks only of the negative infinity.
_without_infinity(
    "v_log_clamp_f32", "v_log_f32", lambda _, bits: bits - 1 if bits & F32.sign else either(bits, bits - 1)
)
