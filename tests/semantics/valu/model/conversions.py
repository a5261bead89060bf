"""Conversions between types, and packing."""

import math
from fractions import Fraction

from tests.semantics.valu.ieee import DOWN, F16, F32, F64, FORMATS, NEAREST, TO_ZERO, product, to_integer
from tests.semantics.valu.model.lane import define, derive, may_keep, saturated, signed
from tests.semantics.valu.model.outcomes import either, joined


def _integer(number, type_, rounding):
    if isinstance(number, float) and not math.isfinite(number):
        return 0 if math.isnan(number) else saturated(2**64 if number > 0 else -(2**64), type_)
    return saturated(to_integer(number, rounding), type_)


def _quarters(format_):
    """Whole numbers, ties and their neighbours, up to where the integer types end."""

    def rows(random):
        centres = [n / 4 for n in range(-12, 12)] + [254.5, 255.5, 256.0]
        centres += [
            sign * (2.0**power - less)
            for sign in (1, -1)
            for power in (15, 16, 23, 31, 32)
            for less in (0, 0.5, 1)
        ]
        return [((format_.bits(each) + step) % 2**format_.width,) for each in centres for step in (-1, 0, 1)]

    return rows


for T, integer in (("f16", "16"), ("f32", "32"), ("f64", "32")):
    for whole in (f"i{integer}", f"u{integer}"):
        define(f"v_cvt_{T}_{whole}", f"{T} = {whole}", lambda c, n: Fraction(n))
        define(
            f"v_cvt_{whole}_{T}",
            f"{whole} = {T}",
            lambda c, a, type_=whole: _integer(a, type_, TO_ZERO),
            rows=_quarters(FORMATS[T]),
        )


def _floor_after_adding(addend):
    def floor(c, bits):
        a = F32.value(bits & (F32.sign | F32.infinity) if F32.is_nan(bits) else bits)
        return _integer(Fraction(a) + addend if math.isfinite(a) else a, "i32", DOWN)

    return floor


define("v_cvt_flr_i32_f32", "i32 = f32", _floor_after_adding(0), raw=True, rows=_quarters(F32))
define("v_cvt_rpi_i32_f32", "i32 = f32", _floor_after_adding(Fraction(1, 2)), raw=True, rows=_quarters(F32))
define("v_cvt_off_f32_i4", "f32 = u32", lambda c, n: Fraction(signed(n, 4), 16))
for byte in range(4):
    define(f"v_cvt_f32_ubyte{byte}", "f32 = u32", lambda c, n, shift=8 * byte: Fraction(n >> shift & 0xFF))


def _f16_modes(c):
    """Before gfx8, f16 has no mode of its own: it keeps denormals and rounds as f32 does (CLRX)."""
    return [c.mode if c.generation >= 8 else c.mode._replace(denormals64=3, round64=c.mode.round32)]


def _ties(wide, narrow):
    """Halfway between values of the narrow format, and just beside that."""

    def rows(random):
        belows = [0, 1, 2, narrow.min_normal - 1, narrow.min_normal, narrow.one, narrow.infinity - 2]
        for below in belows + [random.randrange(narrow.infinity - 1) for _ in range(16)]:
            gap = narrow.value(below + 1) - narrow.value(below)
            for fraction in (0.5, 0.75, 1.5):
                middle = wide.bits(narrow.value(below) + fraction * gap) | wide.sign * random.getrandbits(1)
                yield from ((middle + step,) for step in (-1, 0, 1))

    return rows


def _same(c, a):
    return a


def _pkrtz(c, a, b):
    return joined([F16.bits(each, c.mode._replace(round64=TO_ZERO)) for each in (a, b)], 16)


def _pairs_of_ties(random):
    values = [bits for (bits,) in _ties(F32, F16)(random)]
    return zip(values, reversed(values), strict=True)


define("v_cvt_f64_f32", "f64 = f32", _same)
define("v_cvt_f32_f64", "f32 = f64", _same, rows=_ties(F64, F32))
define("v_cvt_f32_f16", "f32 = f16", _same, modes=_f16_modes, varies=True)
define("v_cvt_f16_f32", "f16 = f32", _same, modes=_f16_modes, varies=True, rows=_ties(F32, F16))
define("v_cvt_pkrtz_f16_f32", "u32 = f32 f32", _pkrtz, modes=_f16_modes, varies=True, rows=_pairs_of_ties)


def _normalised(a, type_, roundings=(NEAREST,)):
    """CLRX rounds the product to f32 first; AMD gives the whole conversion half an ULP."""
    limit = saturated(2**16, type_)
    exact = product(a, float(limit))
    readings = [exact, F32.value(F32.bits(exact))]
    return either(
        *(max(-limit, _integer(each, type_, way)) % 2**16 for each in readings for way in roundings)
    )


def _norms(T):
    def pair(c, a, b):
        return joined([_normalised(a, T), _normalised(b, T)], 16)

    def in_range(format_):
        return lambda random: [[format_.bits(random.uniform(-1.1, 1.1)) for _ in "ab"] for _ in range(128)]

    define(f"v_cvt_pknorm_{T}_f32", "u32 = f32 f32", pair, rows=in_range(F32))
    define(f"v_cvt_pknorm_{T}_f16", "u32 = f16 f16", pair, rows=in_range(F16), op_sel=True)
    define(f"v_cvt_norm_{T}_f16", f"{T} = f16", lambda c, a: _normalised(a, T, (NEAREST, c.mode.round64)))
    define(
        f"v_cvt_pk_{T}_{T[0]}32",
        f"u32 = {T[0]}32 {T[0]}32",
        lambda c, a, b: joined([saturated(each, T) % 2**16 for each in (a, b)], 16),
    )


_norms("i16")
_norms("u16")


def _insert_byte(c, a, place, old):
    shift = place % 4 * 8
    return old & ~(0xFF << shift) | _integer(a, "u8", c.mode.round32) << shift


def _bytes_to_insert(random):
    return [(bits, random.getrandbits(3), random.getrandbits(32)) for (bits,) in _quarters(F32)(random)]


def _pack(c, *halves):
    """LLVM packs only canonical values with this, since it may flush and quieten."""
    return joined(
        [either(h, h | F16.quiet) if F16.is_nan(h) else F16.as_output(h, c.mode) for h in halves], 16
    )


define("v_cvt_pk_u8_f32", "u32 = f32 u32 u32", _insert_byte, rows=_bytes_to_insert)
derive("v_cvt_pkaccum_u8_f32", "v_cvt_pk_u8_f32", accumulates=True)
define("v_pack_b32_f16", "u32 = f16 f16", _pack, raw=True, modes=may_keep, op_sel=True)
