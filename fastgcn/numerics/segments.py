"""Elementary functions with the bits of gfx950, which evaluates a cubic for each segment of a short range.

The leading bits of the reduced operand pick a row, and the rest are the offset t. The result is
c0 + c1 t + (c2 + c3 t) t**2, where each product keeps 24 bits at most. So f32 arithmetic gives the products,
and integers their sum. "Q28" marks an integer that counts in units of 2**-28.
"""

import math
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.effects import approximates
from fastgcn.ir.values import I32, U32, Bit, select
from fastgcn.machine import cubics
from fastgcn.numerics.elementary import ROUNDER, to_nearest
from fastgcn.numerics.floats import F32, F, without_denormals

_PLACES = F32.fraction_bits
_LEAST_NORMAL, _ONE = 1 << _PLACES, F32.bias << _PLACES
_OFFSET = (1 << 24) - 1


class _Row(NamedTuple):
    constant: I32
    linear: F32
    quadratic: F32
    cubic: F32


def _row(table: cubics.Cubics, number: I32) -> _Row:
    def entry(column: int) -> I32:
        pages = [
            I32.of(current().apply(ops.LOOK_UP, number.node, U32(column + 4 * page).node))
            for page in range(table.pages)
        ]
        return select(number & cubics.COLUMN_WORDS == 0, pages[0], pages[-1])

    constant, *others = map(entry, range(table.first_column, table.first_column + 4))
    return _Row(constant, *map(F32, others))


def _factor(row: _Row, step: I32, cubic_places: int, quadratic_places: int = 0) -> F32:
    """The whole number nearest to c2 * 2**quadratic_places + c3 * step / 2**cubic_places."""
    scaled = F32.from_integer(step) * 2.0**-cubic_places
    if quadratic_places:  # the first term is even, so ties go the same way without it
        return row.cubic.fma(scaled, ROUNDER) + row.quadratic.fma(2.0**quadratic_places, -ROUNDER)
    lift = select(row.quadratic < 2.0**_PLACES, F32(2.0**_PLACES), 0.0)  # no segment crosses that bound
    return row.cubic.fma(scaled, row.quadratic + lift) - lift


def _product(a: F32, b: I32, places: int) -> I32:
    """The whole number of at most 24 bits that is nearest to a * b / 2**places, which is from 0 to 2**25."""
    factor, lift = F32.from_integer(b), F32(2.0 ** (_PLACES + places))
    steps = I32(a * factor) - I32(lift)  # they count ones for a binade, and then twos
    return select(steps < 0, I32(a.fma(factor, lift)) - I32(lift), steps + steps.max(1 << _PLACES))


def _upper_product(a: I32, b: I32) -> I32:
    return I32.of(current().apply(ops.SIGNED_MUL_HIGH, a.node, b.node))


def _sum(coarse: I32, fine: I32, places: int, exponent: I32, to_odd: bool = False) -> I32:
    """The bits of a sum from 1 to 2, times 2**exponent. One term is Q28, and the other has `places` more."""
    total = coarse + (fine >> places) | (fine & (1 << places) - 1).min(1)
    if to_odd:
        total = (total | (total & 31) + 31) & -32
    return I32(F32.from_integer(total)) + (exponent - 28 << _PLACES)


def _rounded_down(value: I32, places: I32) -> F32:
    """Over 2**places, for a value that is not zero."""
    excess = (8 - I32((value ^ value >> 31).leading_zeros())).max(0)
    return F32(I32(F32.from_integer(value >> excess << excess)) - (places << _PLACES))


def _is_tiny(x: F32) -> Bit:
    return x.bits & F32.infinity_bits == 0


def unless_nan(x: F, result: F) -> F:
    approximates()
    return select(x.is_nan(), x.quieted(), result).known_quiet()


def _where_positive(x: F32, result: F32, at_zero: F32, at_infinity: float) -> F32:
    special = select(_is_tiny(x), at_zero, select(x.sign(), F32.default_nan(), at_infinity))
    is_ordinary = U32(x) - _LEAST_NORMAL < F32.infinity_bits - _LEAST_NORMAL
    return select(is_ordinary, result, unless_nan(x, special)).known_quiet()


class Terms(NamedTuple):
    """Of a reciprocal or a root from 1 to 2."""

    line: I32  # Q28
    curvature: I32
    places: int  # that it has more


def _curvature(row: _Row, offset: I32, cubic_places: int, quadratic_places: int) -> I32:
    factor, upper = _factor(row, ~(offset >> 4), cubic_places, quadratic_places), offset >> 7 << 11
    return _product(factor, _upper_product(upper, upper), 23)


def reciprocal_terms(operand: I32) -> Terms:
    """The operand has a segment's number above 24 bits of offset, as for the next two."""
    row, offset = _row(cubics.RECIPROCAL, operand >> 24), operand & _OFFSET
    line = (row.constant << 3) + (-_product(row.linear, offset, 20) >> 1)
    return Terms(line, _curvature(row, offset, 12, 8), 6)


def reciprocal_root_terms(operand: I32, unseen: I32 | int = 0) -> Terms:
    """The linear term leaves out the `unseen` bits of the offset."""
    row, offset = _row(cubics.RECIPROCAL_ROOT, operand >> 24), operand & _OFFSET
    line = (row.constant << 3) + (-_product(row.linear, offset & ~unseen, 19) >> 2)
    return Terms(line, _curvature(row, offset, 11, 9), 7)


def square_root_terms(operand: I32) -> Terms:
    row, offset = _row(cubics.SQUARE_ROOT, operand >> 24), operand & _OFFSET
    line = (row.constant << 3) + (_product(row.linear, offset, 21) >> 1) + (1 << 28)
    return Terms(line, -_curvature(row, offset, 11, 8), 7)


def reciprocal(x: F32) -> F32:
    with without_denormals():
        result = _sum(*reciprocal_terms(I32(x) << 6), F32.bias - 1 - x.exponent_field())
    magnitude = select(_is_tiny(x), math.inf, F32(select(result < _LEAST_NORMAL, 0, result)))
    return unless_nan(x, magnitude.with_sign_of(x))


def reciprocal_root(x: F32) -> F32:
    bits = I32(x) - _ONE
    with without_denormals():
        result = _sum(*reciprocal_root_terms(bits << 6), ~(bits >> 24))
    return _where_positive(x, F32(result), F32(math.inf).with_sign_of(x), 0.0)


def square_root(x: F32) -> F32:
    bits = I32(x) - _ONE
    with without_denormals():
        result = _sum(*square_root_terms(bits << 5), bits >> 24)
    return _where_positive(x, F32(result), F32(0.0).with_sign_of(x), math.inf)


def exponential(x: F32, to_odd: bool = False) -> F32:
    """A negative operand is truncated, and then inverted in place of negated.

    A result that is rounded `to_odd` can be rounded again, to f16, as if that were the only time.
    """
    sign = I32(x) >> 31
    with without_denormals():
        whole = abs(x).floor()
        fraction = ((abs(x) - whole) * 2.0**29).to_i32() ^ sign
        row, offset = _row(cubics.EXPONENTIAL, fraction >> 24), fraction & _OFFSET
        upper = offset >> 6 << 10
        factor = _factor(row, upper, 17)
        line = row.constant + (_product(row.linear, offset, 23) >> 1)
        curvature = _product(factor, _upper_product(upper, upper), 23)
        result = _sum(line, curvature, 8, whole.to_i32() ^ sign, to_odd)
        finite = select(abs(x) < 2.0**-24, 1.0, select(x < -126.0, 0.0, F32(result)))
        return unless_nan(x, select(x < 128.0, finite, math.inf))


def logarithm(x: F32) -> F32:
    """Within a segment of 1 the offset is the distance from 1, and is scaled up by four bits at a time."""
    bits = I32(x) - _ONE
    segment, exponent = bits >> 18, bits >> _PLACES
    is_below, is_above = segment == -1, segment == 0
    offset = select(is_below, -bits, bits & (1 << 18) - 1)
    gain = select(is_below | is_above, (I32(offset.leading_zeros()) - 14).max(0) & -4, 0)
    far = select(bits & 0x7E0000 == 0x60000, 32, segment & 31)
    near = select(is_below, 36 + (offset >> 17).min(1), 33 + (offset >> 16).min(2))
    row = _row(cubics.LOGARITHM, select(is_below | is_above, near, far))
    with without_denormals():
        factor = _factor(row, select(is_below, offset - 1, ~(offset << 1)), 22)
        square = _upper_product(offset << gain << 10, offset << 10)
        linear = _upper_product(row.linear.to_i32() << 7, offset << gain << 12)
        curvature = _product(factor, square, 23)

        below = row.constant - linear + _upper_product(-factor.to_i32() << 3, square << 3)  # Q34
        above = row.constant + (linear << 2) - curvature  # Q35
        fraction = row.constant + (linear >> 3) + (-curvature >> 5)  # Q30
        far_places = select(U32(exponent + 1) < 2, I32(30), _PLACES)
        total = (exponent << far_places) + (fraction >> 30 - far_places)
        places = select(is_below, gain + 34, select(is_above, gain + 35, far_places))
        result = _rounded_down(select(is_below, below, select(is_above, above, total)), places)
    result = select(bits == 0, 0.0, F32(result.bits + U32(is_above)))
    return _where_positive(x, result, F32(-math.inf), math.inf)


def _rounded_offset(offset: I32, dropped: int) -> I32:
    """It keeps 20 bits above those dropped, and no carry leaves them."""
    return (offset + (1 << dropped - 1)).min(offset | (1 << 20 + dropped) - 1) >> dropped << dropped


def _octant(angle: I32, is_mirrored: Bit, is_cosine: Bit) -> F32:
    """For a Q31 angle below an eighth of a turn. A mirrored one is a unit short."""
    number, offset = angle >> 24 | I32(is_cosine) << 4, angle & _OFFSET
    row, is_first = _row(cubics.WAVE, number), number == 0
    step = (offset & -64) + (I32(is_cosine) << 6)
    factor = _factor(row, select(is_cosine, -step, step), 17, 7)

    # The sine's first two segments keep more bits. In the first, they are scaled up by four at a time.
    distance = offset + I32(is_mirrored)
    zeros = I32(distance.leading_zeros())
    gain, finer_gain = (select(is_first, (zeros - spare).max(0) & -4, 0) for spare in (8, 7))
    upper = offset >> 7 << 11
    curvature = _product(factor, _upper_product(upper << gain, upper), 23)
    is_saturated = is_mirrored & (distance << gain & 0xFFFFF == 0)
    from_zero = (distance << finer_gain) - I32(is_saturated) << 6 + gain - finer_gain
    fine_offset = select(is_first, from_zero, _rounded_offset(offset, 2) << 4)
    fine_linear = _upper_product(row.linear.to_i32() << 8, fine_offset) << select(is_first, I32(2), 4)
    fine = (row.constant << 8) + fine_linear - curvature  # Q34

    linear = _product(row.linear, _rounded_offset(offset, 4), 21)
    coarse = (row.constant << 3) + select(is_cosine, -linear, linear) + (-curvature >> 6 << 1)  # Q29
    result = _rounded_down(select(number < 2, fine, coarse), select(number < 2, gain + 34, 29))
    return select(is_cosine & (angle < 46592), 1.0, result)


def _wave(turns: F32, quarters: int, sign: I32) -> F32:
    """The sine of the operand's magnitude and some more quarters of a turn. Its zeros are positive."""
    with without_denormals():
        phase = ((abs(turns) - abs(turns).floor()) * 2.0**31).to_i32() + (quarters << 29)
        is_mirrored = phase.bit(28)
        angle = select(is_mirrored, ~phase, phase) & (1 << 28) - 1
        magnitude = _octant(angle, is_mirrored, phase.bit(29) ^ is_mirrored)
    result = select(phase << 2 == 0, 0.0, magnitude.with_sign_of(F32(phase << 1 ^ sign)))
    return unless_nan(turns, select(abs(turns).bits == F32.infinity_bits, F32.default_nan(), result))


def sine(turns: F32) -> F32:
    with to_nearest(F32):
        small = turns * 6.2831826  # five ULPs short of 2 pi
    return select(abs(turns).bits < F32(3 * 2.0**-13).bits, small, _wave(turns, 0, I32(turns)))


def cosine(turns: F32) -> F32:
    return _wave(turns, 1, I32(0))
