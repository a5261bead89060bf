"""Minimum, maximum and median."""

from functools import reduce

from fastgcn.ir.state import rarely
from fastgcn.ir.values import Integer, select
from fastgcn.numerics.float_parts import extreme, in_order
from fastgcn.numerics.floats import F32, F
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import valu


@valu("v_min_i16", "v_min_u16", "v_min_i32", "v_min_u32", "v_pk_min_i16", "v_pk_min_u16")
@valu("v_min3_i16", "v_min3_u16", "v_min3_i32", "v_min3_u32")
def integer_minimum(*values: Integer) -> Integer:
    return reduce(Integer.min, values)


@valu("v_max_i16", "v_max_u16", "v_max_i32", "v_max_u32", "v_pk_max_i16", "v_pk_max_u16")
@valu("v_max3_i16", "v_max3_u16", "v_max3_i32", "v_max3_u32")
def integer_maximum(*values: Integer) -> Integer:
    return reduce(Integer.max, values)


@valu("v_med3_i16", "v_med3_u16", "v_med3_i32", "v_med3_u32")
def integer_median(a: Integer, b: Integer, c: Integer) -> Integer:
    return a.min(b).max(a.max(b).min(c))


def _extreme(ctx: LiftContext, a: F, b: F, largest: bool, picks_first_nan: bool) -> F:
    """A NaN loses to a number, except that in IEEE mode a signalling one wins and is quieted."""
    quiets = a.node is b.node  # how compilers quiet a value
    result = a if quiets else extreme(b, a, largest) if picks_first_nan else extreme(a, b, largest)
    if ctx.mode.ieee:
        result = select(a.is_signalling(), a.quieted(), select(b.is_signalling(), b.quieted(), result))
    if quiets:
        return result
    return select(rarely(a.unordered(b)), result, in_order(a, b)[largest])


def _finished(ctx: LiftContext, value: F) -> F:
    """Before gfx9 these operations pass denormals in any mode."""
    rules = value.rules()
    if ctx.target.generation == 9 and (rules.flush_inputs or rules.flush_outputs):
        value = value.flushed()
    return value.known_quiet() if ctx.mode.ieee else value


def _extreme_of(ctx: LiftContext, values: tuple[F, ...], largest: bool) -> F:
    picks_first_nan = ctx.target.has("cdna4") and (values[0].size == 16 or len(values) == 3)
    return reduce(lambda a, b: _finished(ctx, _extreme(ctx, a, b, largest, picks_first_nan)), values)


@valu("v_min_f16", "v_min_f32", "v_min_f64", "v_pk_min_f16", "v_min3_f16", "v_min3_f32")
def minimum(ctx: LiftContext, *values: F) -> F:
    return _extreme_of(ctx, values, largest=False)


@valu("v_max_f16", "v_max_f32", "v_max_f64", "v_pk_max_f16", "v_max3_f16", "v_max3_f32")
def maximum(ctx: LiftContext, *values: F) -> F:
    return _extreme_of(ctx, values, largest=True)


def _extreme_or_nan(a: F, b: F, largest: bool) -> F:
    """IEEE 754's `minimum` and `maximum`. The first NaN wins."""
    nan = select(a.is_nan(), a, b).quieted()
    return select(rarely(a.unordered(b)), nan, in_order(a, b)[largest]).flushed_input().known_quiet()


@valu("v_minimum3_f32", "v_pk_minimum3_f16")
def minimum_or_nan(*values: F) -> F:
    return reduce(lambda a, b: _extreme_or_nan(a, b, largest=False), values)


@valu("v_maximum3_f32", "v_pk_maximum3_f16")
def maximum_or_nan(*values: F) -> F:
    return reduce(lambda a, b: _extreme_or_nan(a, b, largest=True), values)


@valu("v_med3_f16", "v_med3_f32")
def median(ctx: LiftContext, a: F, b: F, c: F) -> F:
    low, high = in_order(b, c)
    middle = in_order(in_order(a, low)[1], high)[0]
    if not ctx.target.has("cdna4"):
        # The manual drops the first operand that equals the largest, and there -0 equals +0.
        least = 1 << a.fraction_bits if ctx.target.generation == 9 and a.rules().flush_inputs else 1
        largest = in_order(a, high)[1]
        a_is_zero, b_is_zero, ends_at_zero = (abs(each).bits < least for each in (a, b, largest))
        beside_zero = select(a_is_zero, high, in_order(a, select(b_is_zero, c, b))[1])
        middle = select(ends_at_zero, beside_zero, middle)
    return _finished(ctx, select(a.is_nan() | b.unordered(c), minimum(ctx, a, b, c), middle))


@valu()
def v_min_legacy_f32(a: F32, b: F32) -> F32:
    return select(a < b, a, b)


@valu()
def v_max_legacy_f32(a: F32, b: F32) -> F32:
    return select(a >= b, a, b)
