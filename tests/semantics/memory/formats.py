"""Buffer data formats and number formats, as CLRX and the Vega manual describe them."""

import math
from fractions import Fraction

import numpy as np

from tests.semantics.integers import mask, signed
from tests.semantics.memory.atomics import float_bits, real

# By code, the components' widths from the lowest bit.
WIDTHS = {
    1: (8,),
    2: (16,),
    3: (8, 8),
    4: (32,),
    5: (16, 16),
    6: (11, 11, 10),
    7: (10, 11, 11),
    8: (2, 10, 10, 10),
    9: (10, 10, 10, 2),
    10: (8, 8, 8, 8),
    11: (32, 32),
    12: (16, 16, 16, 16),
    13: (32, 32, 32),
    14: (32, 32, 32, 32),
}
UNORM, SNORM, USCALED, SSCALED, UINT, SINT, SNORM_OGL, FLOAT = range(8)
INTEGERS = (UINT, SINT)


def pairs(generation, stores):
    """The data and number formats that go together."""
    fixed = [UNORM, SNORM] if stores else [UNORM, SNORM, USCALED, SSCALED, *[SNORM_OGL] * (generation < 8)]
    for code, widths in WIDTHS.items():
        floats = [FLOAT] * (widths[0] >= 16 or (11 in widths and not stores))
        for kind in [*INTEGERS, *floats, *(fixed if widths[0] < 32 else [])]:
            yield code, kind


def _small_float(field, width):
    if width == 32:
        return real(field, 32)
    # Floats of 10 and 11 bits are halves without the sign and the last bits.
    return float(np.uint16(field if width == 16 else field << 15 - width).view(np.float16))


def decoded(field, width, kind):
    """An int for the integer formats, and otherwise a float."""
    integer = signed(field, width) if kind in (SNORM, SSCALED, SINT, SNORM_OGL) else field
    if kind in INTEGERS:
        return integer
    if kind == FLOAT:
        return _small_float(field, width)
    return {
        UNORM: integer / mask(width),
        SNORM: max(integer / mask(width - 1), -1.0),
        SNORM_OGL: (2 * integer + 1) / mask(width),
    }.get(kind, float(integer))


def encoded(value, width, kind):
    if kind in INTEGERS:
        return value & mask(width)
    if kind == FLOAT:
        return in_register(value, kind, width)
    lowest, scale = (0, mask(width)) if kind == UNORM else (-1, mask(width - 1))
    return 0 if math.isnan(value) else round(Fraction(min(max(value, lowest), 1)) * scale) & mask(width)


def in_register(value, kind, bits):
    if kind in INTEGERS:
        return int(value) & mask(bits)
    with np.errstate(over="ignore"):
        return float_bits(value, 32) if bits == 32 else int(np.float16(value).view(np.uint16))


def some_fields(rng, width, kind, bits):
    """Edge and random contents for a component that passes through `bits` of a register.

    Left out, because no manual settles them: NaNs, and values that a narrower register cannot hold.
    """
    if kind == FLOAT and width > bits:
        return [float_bits(_small_float(each, 16), 32) for each in some_fields(rng, 16, kind, bits)]
    if width > bits:
        narrow = some_fields(rng, bits, kind, bits)
        return [signed(each, bits) & mask(width) for each in narrow] if kind == SINT else narrow
    top = 1 << width - 1
    fields = [0, 1, top - 1, top, top + 1, mask(width), *(rng.getrandbits(width) for _ in range(10))]
    if kind == FLOAT:
        infinity = {32: 0x7F800000, 16: 0x7C00}.get(width, 31 << width - 5)
        fields = [each for each in [*fields, infinity] if not math.isnan(_small_float(each, width))]
    return fields


def some_values(rng, width, kind, bits):
    """What to store. Integers and floats fit; normalised formats clamp, round to even and store NaN as 0."""
    if kind in (UNORM, SNORM):
        values = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, -7.0, math.inf, -math.inf, math.nan]
        return values + [rng.randrange(-64, 64) / 64 for _ in range(10)]
    return [decoded(field, width, kind) for field in some_fields(rng, width, kind, bits)]
