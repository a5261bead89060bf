"""The published rules by which matrix instructions sum, in exact fractions, and operands that try them."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np

DEFAULT_NAN = np.uint32(0xFFC00000).view(np.float32)
KINDS = "normal", "spread", "ties", "beside_large", "beside_power", "mostly_zero", "special", "any"
TWO = Fraction(2)


def _exponent(x, least=-126):
    """Of a float, or a fraction whose denominator is a power of two."""
    x = abs(Fraction(x))
    return max(x.numerator.bit_length() - x.denominator.bit_length(), least) if x else least


def _whole(function, x, bit):
    return function(Fraction(x) / TWO**bit) * TWO**bit


def _rounded(x):
    rounded = _whole(round, x, _exponent(x) - 23)
    return math.copysign(math.inf if abs(rounded) >= 2**128 else rounded, -1 if x < 0 else 1)


def _exact(terms, c):
    rough = sum((a * b for a, b, _ in terms), c)
    return (
        _rounded(sum(Fraction(a * b) for a, b, _ in terms) + Fraction(c)) if math.isfinite(rough) else rough
    )


def _fused(terms, c):
    """Unlike an exact sum, it keeps the sign of two negative zeros."""
    ((a, b, _),) = terms
    return a * b + c and _exact(terms, c)


def _aligned(terms, c, parts=None, bits=24, overflow=2**128):
    rough = sum((a * b if abs(a * b) < overflow else a * b * math.inf for a, b, _ in terms), c)
    if not math.isfinite(rough):
        return rough
    sums = []
    for part in parts or [terms]:
        top = max((exponent for a, b, exponent in part if a * b), default=-999)
        sums.append((top, sum(_whole(math.trunc, a * b, top - bits) for a, b, _ in part)))
    top = max(top for top, _ in sums)
    total = sum(_whole(math.floor, each, top - 24) for _, each in sums)
    top = max(top, _exponent(c))
    is_dropped = parts and _exponent(c) < top - 25
    total = _whole(math.floor, total, top - 32) + _whole(math.floor, 0 if is_dropped else c, top - 24)
    return _rounded(_whole(math.floor, total, _exponent(total) - 31)) + 0.0


def _pairwise(terms, c):
    def flushed(x):
        x = float(np.float32(x))
        return x * 0 if abs(x) < 2**-126 else x

    sums = [flushed(a * b) for a, b, _ in terms]
    while len(sums) > 1:
        sums = [flushed(x + y) for x, y in zip(sums[::2], sums[1::2], strict=True)]
    return flushed(c + sums[0])


_STEPS = {
    "fused": _fused,
    "exact": _exact,
    "pairwise": _pairwise,
    "aligned": _aligned,
    "interleaved": lambda terms, c: _aligned(terms, c, [terms[::2], terms[1::2]]),
    "coarse": lambda terms, c: _aligned(
        terms, c, [terms[first : first + 8] for first in range(0, len(terms), 8)], 13, math.inf
    ),
}


@np.errstate(all="ignore")
def dot(summing, group, a, b, c, a_scales=0, b_scales=0, saturating=False):
    """The f32 for a row and a column of their own types, each item times 2 to the power of its scale."""
    factors = []
    for items, scales in ((a, a_scales), (b, b_scales)):
        least, values = ml_dtypes.finfo(items.dtype).minexp, items.astype(float)
        if summing == "pairwise":
            values[abs(values) < 2.0**least] = 0
        exponents = [_exponent(x, least) if math.isfinite(x) else 0 for x in values] + np.int64(scales)
        factors.append(zip(np.ldexp(values, scales).tolist(), exponents.tolist(), strict=True))
    terms = [(x, y, e + f) for (x, e), (y, f) in zip(*factors, strict=True)]
    total = 0.0 if summing == "pairwise" and abs(c) < 2**-126 else float(c)
    for first in range(0, len(terms), group):
        total = _STEPS[summing](terms[first : first + group], total)
        if saturating:
            total = float(np.nan_to_num(np.float32(total)))
    return DEFAULT_NAN if math.isnan(total) else np.float32(total)


@np.errstate(all="ignore")
def numbers(rng, kind, dtype, shape, is_addend=False):
    """Random operands of one of the KINDS."""
    info, values = ml_dtypes.finfo(dtype), rng.standard_normal(shape)
    match kind:
        case "spread":
            values *= 2.0 ** rng.integers(max(info.minexp - 4, -45), min(info.maxexp - 2, 10), shape)
        case "ties":
            values = rng.choice([0, 1, 1.5, 2**-12, 2**-6, 2**-16, 1 + info.eps], shape) * np.sign(values)
            if is_addend:
                values *= 2.0 ** rng.integers(-2, 26, shape)
        case "beside_large" if is_addend:
            values *= 2.0 ** rng.integers(0, 32, shape)
        case "beside_power" if is_addend:
            values = (
                np.sign(values)
                * 2.0 ** rng.integers(4, 30, shape)
                * (1 + rng.integers(-3, 3, shape) * 2.0**-24)
            )
        case "mostly_zero" if not is_addend:
            values *= rng.random(shape) < 0.3
        case "mostly_zero" | "special":
            odd = [math.inf, math.nan, 0, info.max, info.smallest_subnormal, info.smallest_normal]
            chosen = rng.choice(np.float64(odd), shape) * np.sign(values)
            values = np.where(rng.random(shape) < (0.3 if is_addend else 0.03), chosen, values)
        case "any":
            return rng.integers(2**info.bits, size=shape, dtype=f"u{np.dtype(dtype).itemsize}").view(dtype)
    return values.astype(dtype)
