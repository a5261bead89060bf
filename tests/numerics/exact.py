"""IEEE 754 from its definition, in rational arithmetic, and values that try it."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

NEAREST, UP, DOWN, TOWARD_ZERO = ROUNDINGS = range(4)
FLUSH, KEEP_INPUTS, KEEP_OUTPUTS, KEEP = DENORMAL_MODES = range(4)


class Rules(NamedTuple):
    rounding: int = NEAREST
    denormals: int = KEEP
    saturates: bool = False

    @property
    def mode(self):
        """The MODE register, with the same rules for every width, and IEEE and DX10_CLAMP on."""
        return 5 * self.rounding | 0x50 * self.denormals | 0x300 | self.saturates << 23

    def __str__(self):
        return f"mode={self.mode:#x}"


def flushed(values):
    with np.errstate(invalid="ignore"):
        tiny = np.abs(values) < np.finfo(values.dtype).smallest_normal
    return np.where(tiny, np.copysign(0, values).astype(values.dtype), values)


def rounded(value, dtype, rules):
    """A nonzero Fraction as a Python float that `dtype` holds."""
    info, magnitude = np.finfo(dtype), abs(value)
    outwards = rules.rounding == (DOWN if value < 0 else UP)
    to_whole = round if rules.rounding == NEAREST else math.ceil if outwards else math.floor
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    exponent -= magnitude < Fraction(2) ** exponent
    if rules.denormals & KEEP_OUTPUTS:
        exponent = max(exponent, info.minexp)
    unit = Fraction(2) ** (exponent - info.nmant)
    magnitude = to_whole(magnitude / unit) * unit
    if magnitude > float(info.max):
        infinite = (rules.rounding == NEAREST or outwards) and not rules.saturates
        magnitude = math.inf if infinite else info.max
    elif magnitude < float(info.smallest_normal) and not rules.denormals & KEEP_OUTPUTS:
        magnitude = 0
    return -float(magnitude) if value < 0 else float(magnitude)


def fma(a, b, c, dtype, rules, scale=1):
    """`(a * b + c) * scale` for Python floats."""
    if not all(map(math.isfinite, (a, b))):
        return a * b + c
    if not math.isfinite(c):
        return c
    if total := Fraction(a) * Fraction(b) + Fraction(c):
        return rounded(total * scale, dtype, rules)
    product_sign, addend_sign = math.copysign(1, a) * math.copysign(1, b), math.copysign(1, c)
    if product_sign == addend_sign:
        return addend_sign * 0.0
    return -0.0 if rules.rounding == DOWN else 0.0


def scaled(a, factor, dtype, rules):
    """`a` times a positive Fraction, or times a nonzero finite float."""
    if a == 0 or not math.isfinite(a):
        return -a if factor < 0 else a
    return rounded(Fraction(a) * Fraction(factor), dtype, rules)


def product(a, b, dtype, rules):
    return scaled(a, b, dtype, rules) if b != 0 and math.isfinite(b) else a * b


def each(function, operands, dtype, rules):
    """`function` of every row of float or integer arrays, with inputs flushed as the rules say."""
    keeps = rules.denormals & KEEP_INPUTS
    columns = [(each if keeps or each.dtype.kind != "f" else flushed(each)).tolist() for each in operands]
    return np.array([function(*row, dtype, rules) for row in zip(*columns, strict=True)], dtype)


def bits(values):
    return values.view(f"u{values.itemsize}")


def edges(dtype):
    """Zeros, infinities, a NaN, and numbers at and beside the ends of the ranges, with both signs."""
    info = np.finfo(dtype)
    centres = [info.smallest_subnormal * 2, info.smallest_normal, info.smallest_normal * 2, 0.5, 1, 2, 3]
    centres = bits(np.array([*centres, 1 / info.smallest_normal], dtype))
    near = np.concatenate([centres - 1, centres, centres + 1]).view(dtype)
    positive = np.concatenate([near, np.array([0, info.max, np.inf, np.nan], dtype)])
    return np.concatenate([positive, -positive])


def random_floats(rng, dtype, count):
    """Any bits. Half have a short significand, which makes exact results and ties common."""
    size = np.dtype(dtype).itemsize
    words = np.frombuffer(rng.bytes(size * count), f"u{size}")
    cleared = (rng.integers(0, np.finfo(dtype).nmant + 1, count) * rng.integers(0, 2, count)).astype(
        words.dtype
    )
    return (words >> cleared << cleared).view(dtype)


def operands(dtype, arity, count, seed):
    """Columns of `count` rows: a third edges, a third random, a third whose product is close to underflow."""
    rng, info = np.random.default_rng(seed), np.finfo(dtype)
    third = count // 3
    columns = [[rng.choice(edges(dtype), third), random_floats(rng, dtype, third)] for _ in range(arity)]
    rest = count - 2 * third
    factor = rng.uniform(0.25, 1, rest).astype(dtype)
    partner = bits(info.smallest_normal / factor) + rng.integers(0, 3, rest).astype(bits(factor).dtype) - 1
    addend = rng.choice(np.array([0, 0, 1, -1], dtype), rest) * info.smallest_normal
    boundary = [partner.view(dtype), factor, addend]
    return [np.concatenate([*column, last]) for column, last in zip(columns, boundary, strict=False)]


def assert_same(got, expected, inputs, label=""):
    """Bit for bit, but any NaN for a NaN."""
    wrong = np.flatnonzero((bits(got) != bits(expected)) & ~(np.isnan(got) & np.isnan(expected)))
    rows = [
        f"{[hex(bits(each)[at]) for each in inputs]} gave {bits(got)[at]:#x}, not {bits(expected)[at]:#x}"
        for at in wrong[:5]
    ]
    assert not rows, "\n".join([f"{label}: {len(wrong)} of {len(got)} are wrong", *rows])
