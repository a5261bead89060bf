"""The steps of division and of trigonometric range reduction, as measured on hardware."""

import math
from fractions import Fraction

import mpmath

from tests.semantics.valu.ieee import F16, F32, F64, TO_ZERO, scaled
from tests.semantics.valu.model.arithmetic import cancelling, fused
from tests.semantics.valu.model.lane import define, derive
from tests.semantics.valu.samples import edges, random_float


def _scaling(T, format_, step, gap, tiny):
    def plan(denominator, numerator):
        """The exponents added to the denominator and the numerator, and the flag."""
        d, n = format_.exponent(denominator), format_.exponent(numerator)
        if n - d >= gap:
            return step, 0, True
        if d == 0:
            return step, step, False
        if d >= 2 * format_.bias - 1:
            return (-step, 0, True) if n - d <= -gap else (-step, -step, False)
        if n - d <= -gap:
            return 0, step, True
        return (step, step, False) if n <= tiny else (0, 0, False)

    def has_zero(*operands):
        return 0 in map(format_.value, operands)

    def scale(c, chosen, denominator, numerator):
        if has_zero(denominator, numerator):
            return format_.sign | format_.nan
        if format_.is_nan(chosen):
            return chosen | format_.quiet
        return scaled(format_.value(chosen), plan(denominator, numerator)[chosen != denominator])

    def flag(c, chosen, denominator, numerator):
        # With a zero, AMD's pseudocode clears the flag and later hardware does not.
        return None if has_zero(denominator, numerator) else plan(denominator, numerator)[2]

    def rows(random):
        top = 2 * format_.bias
        exponents = [
            0,
            1,
            tiny,
            tiny + 1,
            gap - 1,
            gap,
            gap + 1,
            top - gap - 1,
            top - gap,
            top - 2,
            top - 1,
            top,
        ]
        values = [
            each << format_.fraction_bits | random.getrandbits(format_.fraction_bits) for each in exponents
        ]
        values += [*edges(T)[:10], format_.bits(-3.0)]
        return [(each, d, n) for d in values for n in values for each in (d, n)]

    def fmas(c, a, b, addend, flagged):
        return scaled(fused(format_)(c, a, b, addend), (-step if abs(addend) < 2 else step) * flagged)

    def to_denormals(random):
        for a, b, addend in cancelling(format_)(random):
            yield a, b, addend, random.getrandbits(1)
            exponent = step - random.randint(-2, format_.fraction_bits + 2)
            small = exponent << format_.fraction_bits | random.getrandbits(format_.fraction_bits)
            yield (
                small - (random.randint(1, 8) << format_.fraction_bits),
                b >> 2 & ~format_.infinity | format_.one,
                small,
                1,
            )

    def keeps_inputs(c):
        return [c.mode._replace(denormals32=c.mode.denormals32 | 1, denormals64=c.mode.denormals64 | 1)]

    define(f"v_div_scale_{T}", f"{T} = {T} {T} {T}", scale, flag=flag, raw=True, rows=rows, only_rows=True)
    define(f"v_div_fmas_{T}", f"{T} = {T} {T} {T} vcc", fmas, modes=keeps_inputs, rows=to_denormals)


def _fixup(T, format_):
    def fixup(c, quotient, denominator, numerator):
        for each in (numerator, denominator):
            if format_.is_nan(each):
                return each | format_.quiet
        d, n = abs(format_.value(denominator)), abs(format_.value(numerator))
        sign = (denominator ^ numerator) & format_.sign
        if d == n and d in (0, math.inf):
            return format_.sign | format_.nan
        if d == 0 or n == math.inf:
            return sign | format_.infinity
        if n == 0 or d == math.inf:
            return sign
        beyond_range = Fraction(-(2**2000) if sign else 2**2000)
        gap = format_.exponent(numerator) - format_.exponent(denominator)
        if T != "f16" and gap < -format_.bias - format_.fraction_bits:
            return 1 / beyond_range
        return (
            beyond_range
            if quotient & format_.infinity == format_.infinity
            else sign | quotient & ~format_.sign
        )

    def with_raw_quotient(c, quotient, *operands):
        """The quotient is never flushed on the way in."""
        result = fixup(c, quotient, *(format_.as_input(each, c.mode) for each in operands))
        return [result, format_.as_output(result, c.mode)] if isinstance(result, int) else result

    def rows(random):
        least = format_.bias + format_.fraction_bits
        for gap in range(least - 1, least + 3):
            yield random_float(random, format_), gap + 1 << format_.fraction_bits, format_.min_normal

    define(
        f"v_div_fixup_{T}",
        f"{T} = {T} {T} {T}",
        with_raw_quotient,
        raw=True,
        flushes_sources=False,
        rows=rows,
    )


_scaling("f32", F32, step=64, gap=96, tiny=24)
_scaling("f64", F64, step=128, gap=768, tiny=53)
for name_of_type, its_format in (("f16", F16), ("f32", F32), ("f64", F64)):
    _fixup(name_of_type, its_format)
derive("v_div_fixup_legacy_f16", "v_div_fixup_f16")
derive("v_div_fixup_f16", "v_div_fixup_f16", op_sel=True, preserves=True)

_TABLE_BITS = 1201
with mpmath.workprec(_TABLE_BITS + 100):
    _TWO_OVER_PI = int(mpmath.floor(mpmath.ldexp(2 / mpmath.pi, _TABLE_BITS)))


def _trig_preop(c, bits, segment):
    exponent = F64.exponent(bits)
    skipped = 53 * (segment % 32) + max(0, exponent - 1077)
    piece = (_TWO_OVER_PI << skipped + 53 >> _TABLE_BITS) % 2**53
    return F64.bits(
        Fraction(piece << 128 * (exponent >= 1968), 2 ** (53 + skipped)), c.mode._replace(round64=TO_ZERO)
    )


def _segments(random):
    exponents = [1076, 1077, 1078, 1967, 1968, 2046] + [random.randint(1000, 2046) for _ in range(40)]
    return [(each << 52, segment) for each in exponents for segment in (0, 1, 2, 3, 19, 20)]


define("v_trig_preop_f64", "f64 = f64 u32", _trig_preop, raw=True, rows=_segments)
