"""Float operations whose results are exactly defined."""

import math
import operator

from tests.semantics.valu.ieee import (
    DOWN,
    F32,
    FORMATS,
    NEAREST,
    TO_ZERO,
    UP,
    fused_total,
    product,
    scaled,
    to_integer,
    total,
    with_first_nan,
)
from tests.semantics.valu.model.lane import define, derive, flushes, keeps, may_keep, obeys_mode
from tests.semantics.valu.samples import random_float

MAX_F32 = F32.value(F32.infinity - 1)


def legacy_product(a, b):
    return 0.0 if a == 0 or b == 0 else product(a, b)


def fused(format_):
    return lambda c, a, b, addend: fused_total(a, b, addend, format_.rounding(c.mode))


def unfused(format_):
    def function(c, a, b, addend):
        return total(format_.rounded(product(a, b), c.mode), addend, format_.rounding(c.mode))

    return function


def cancelling(format_):
    """Rows in which the addend is nearly minus the product, and rows whose product is nearly a tie."""

    def rows(random):
        for _ in range(128):
            a, b = random_float(random, format_), random_float(random, format_)
            near = format_.bits(product(format_.value(a), format_.value(b))) ^ format_.sign
            yield a, b, near ^ random.getrandbits(2)
            yield (
                format_.one + (random.getrandbits(8) | 1),
                format_.bits(1.5),
                random.choice([1, format_.sign | 1]),
            )

    return rows


def _basic(T, format_):
    def add(c, a, b):
        return total(a, b, format_.rounding(c.mode))

    def exponents(random):
        reach = 2 * format_.bias + 2 * format_.fraction_bits
        for _ in range(256):
            bits = random_float(random, format_)
            to_denormal = -format_.exponent(bits) - random.randint(-2, format_.fraction_bits + 2)
            for exponent in (to_denormal, random.randint(-reach, reach)):
                yield bits, exponent % 2 ** min(format_.width, 32)

    define(f"v_add_{T}", f"{T} = {T} {T}", add)
    define(f"v_sub_{T}", f"{T} = {T} {T}", lambda c, a, b: with_first_nan(add(c, a, -b), a, b))
    define(f"v_subrev_{T}", f"{T} = {T} {T}", lambda c, a, b: with_first_nan(add(c, b, -a), b, a))
    define(f"v_mul_{T}", f"{T} = {T} {T}", lambda c, a, b: product(a, b))
    define(f"v_fma_{T}", f"{T} = {T} {T} {T}", fused(format_), rows=cancelling(format_))
    define(
        f"v_ldexp_{T}", f"{T} = {T} i{min(format_.width, 32)}", lambda c, a, n: scaled(a, n), rows=exponents
    )


def _whole(a, rounding):
    return math.copysign(to_integer(a, rounding), a) if math.isfinite(a) else a


def _parts(T, format_):
    def fract(c, a):
        bits = format_.bits(total(a, -_whole(a, DOWN), format_.rounding(c.mode)), c.mode)
        if bits != format_.one:
            return bits
        # LLVM notes that the first generations can return 1.0.
        return [bits - 1, bits] if c.generation < 8 else bits - 1

    def mantissa(c, bits):
        a = format_.value(bits)
        if math.isnan(a):
            return bits | format_.quiet
        return format_.sign | format_.nan if math.isinf(a) and c.generation == 6 else math.frexp(a)[0]

    def exponent(c, a):
        return math.frexp(a)[1] if math.isfinite(a) else -(c.generation == 6)

    for name, rounding in (("trunc", TO_ZERO), ("ceil", UP), ("floor", DOWN), ("rndne", NEAREST)):
        define(f"v_{name}_{T}", f"{T} = {T}", lambda c, a, way=rounding: _whole(a, way))
    integer = f"i{min(format_.width, 32)}"
    define(f"v_fract_{T}", f"{T} = {T}", fract, varies=True)
    define(f"v_frexp_mant_{T}", f"{T} = {T}", mantissa, raw=True, varies=True)
    define(f"v_frexp_exp_{integer}_{T}", f"{integer} = {T}", exponent, varies=True)


def _extremes(T, format_):
    def order(bits):
        return -1 - (bits ^ format_.sign) if bits & format_.sign else bits

    def choose(pick, c, a, b):
        for each in (a, b):
            if c.mode.ieee and format_.is_nan(each) and not each & format_.quiet:
                return each | format_.quiet
        return b if format_.is_nan(a) else a if format_.is_nan(b) else pick(a, b, key=order)

    def of_three(pick, c, a, b, third):
        return choose(pick, c, choose(pick, c, a, b), third)

    def median(c, a, b, third):
        if any(map(format_.is_nan, (a, b, third))):
            return of_three(min, c, a, b, third)
        largest = format_.value(of_three(max, c, a, b, third))
        rest = (
            (b, third)
            if largest == format_.value(a)
            else (a, third)
            if largest == format_.value(b)
            else (a, b)
        )
        return choose(max, c, *rest)

    def selects(name, count, function):
        half = T == "f16" and count == 3
        define(
            f"v_{name}_{T}",
            f"{T} = " + f"{T} " * count,
            lambda c, *sources: format_.as_output(function(c, *sources), c.mode),
            modes=lambda c: obeys_mode(c) if c.generation >= 9 else keeps(c),
            varies=True,
            raw=True,
            op_sel=half,
            preserves=half,
        )

    selects("min", 2, lambda *arguments: choose(min, *arguments))
    selects("max", 2, lambda *arguments: choose(max, *arguments))
    selects("min3", 3, lambda *arguments: of_three(min, *arguments))
    selects("max3", 3, lambda *arguments: of_three(max, *arguments))
    selects("med3", 3, median)


for name_of_type, its_format in FORMATS.items():
    _basic(name_of_type, its_format)
    _parts(name_of_type, its_format)
    _extremes(name_of_type, its_format)

for T in ("f16", "f32"):
    define(
        f"v_mad_{T}", f"{T} = {T} {T} {T}", unfused(FORMATS[T]), modes=flushes, rows=cancelling(FORMATS[T])
    )
    derive(f"v_mac_{T}", f"v_mad_{T}", accumulates=True, preserves=True)
    derive(f"v_madmk_{T}", f"v_mad_{T}", literal=1, preserves=True)
    derive(f"v_madak_{T}", f"v_mad_{T}", literal=2, preserves=True)
for stem in ("mad", "fma"):
    derive(f"v_{stem}_legacy_f16", f"v_{stem}_f16")
    derive(f"v_{stem}_f16", f"v_{stem}_f16", op_sel=True, preserves=True)
derive("v_fmac_f32", "v_fma_f32", accumulates=True)
derive("v_fmac_f64", "v_fma_f64", accumulates=True)
derive("v_fmamk_f32", "v_fma_f32", literal=1)
derive("v_fmaak_f32", "v_fma_f32", literal=2)


def _mad_legacy(c, a, b, addend):
    if a == 0 or b == 0:
        # AMD adds a zero product and CLRX returns the addend, which differs for a zero addend.
        return [total(0.0, addend, c.mode.round32), addend]
    return unfused(F32)(c, a, b, addend)


def _mullit(c, a, b, limit):
    if not limit > 0:
        return -MAX_F32
    # The RDNA3 manual also rejects these values of the second factor; CLRX does not.
    return legacy_product(a, b) if b > -MAX_F32 else [legacy_product(a, b), -MAX_F32]


def _legacy_choice(keeps_first):
    def choose(c, a, b):
        """No source says whether the comparison or the result sees denormals flushed."""
        chosen = a if keeps_first(*(F32.value(F32.as_input(each, c.mode)) for each in (a, b))) else b
        return [chosen, F32.as_output(F32.as_input(chosen, c.mode), c.mode)]

    return choose


define("v_mul_legacy_f32", "f32 = f32 f32", lambda c, a, b: legacy_product(a, b))
define("v_mad_legacy_f32", "f32 = f32 f32 f32", _mad_legacy, modes=flushes, rows=cancelling(F32))
derive("v_mac_legacy_f32", "v_mad_legacy_f32", accumulates=True)
define("v_mullit_f32", "f32 = f32 f32 f32", _mullit)
for stem, test in (("min", operator.lt), ("max", operator.ge)):
    choice = _legacy_choice(test)
    define(f"v_{stem}_legacy_f32", "f32 = f32 f32", choice, raw=True, flushes_sources=False, modes=may_keep)


def _cube(*sources):
    """The face's number and the major axis, and as bits the two coordinates on that face."""
    x, y, z = (F32.value(bits if bits & F32.infinity else bits & F32.sign) for bits in sources)
    bits_x, bits_y, bits_z = sources
    if abs(z) >= abs(x) and abs(z) >= abs(y):
        return 4.0 + (z < 0), z, bits_x ^ F32.sign * (z < 0), bits_y ^ F32.sign
    if abs(y) >= abs(x):
        return 2.0 + (y < 0), y, bits_x, bits_z ^ F32.sign * (y < 0)
    return 0.0 + (x < 0), x, bits_z ^ F32.sign * (not x < 0), bits_y ^ F32.sign


def _coordinate(c, bits):
    return [bits, bits | F32.quiet, F32.nan] if F32.is_nan(bits) else bits


for stem, part in {
    "id": lambda c, *sources: _cube(*sources)[0],
    "ma": lambda c, *sources: product(2.0, _cube(*sources)[1]),
    "sc": lambda c, *sources: _coordinate(c, _cube(*sources)[2]),
    "tc": lambda c, *sources: _coordinate(c, _cube(*sources)[3]),
}.items():
    define(f"v_cube{stem}_f32", "f32 = f32 f32 f32", part, raw=True, flushes_sources=False)
