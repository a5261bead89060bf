"""The helpers from which compilers build a correctly rounded division."""

import math
from typing import Any, NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.simplify import equal_but_for_nans
from fastgcn.ir.state import rarely
from fastgcn.ir.values import I32, Bit, ballot, lanes, select
from fastgcn.numerics.floats import F32, F64, F, float_rules
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.valu.per_lane import valu
from fastgcn.semantics.valu.transcendental import double_reciprocal, reciprocal


class _Scaling(NamedTuple):
    factor: float
    gap: int
    """How far apart the operands' exponents must be for the quotient to be scaled."""


_SCALINGS = {32: _Scaling(2.0**64, 96), 64: _Scaling(2.0**128, 768)}


@valu("v_div_scale_f32", "v_div_scale_f64")
def scale(value: F, denominator: F, numerator: F) -> tuple[F, Bit]:
    """`value` is one of the other two. The flag says that they are scaled differently."""
    kind, (factor, gap) = type(value), _SCALINGS[value.size]
    d, n = denominator.exponent_field(), numerator.exponent_field()
    huge, tiny = n - d >= gap, n - d <= -gap
    low = (d == 0) | (n <= kind.fraction_bits + 1)
    # Equal operands are scaled alike, so the numerator need not be compared.
    is_denominator = Bit(0) if value.node is numerator.node else value.bits == denominator.bits
    up = select(is_denominator, huge | (low & ~tiny), tiny | (low & ~huge))
    down = select(is_denominator | ~tiny, kind(1 / factor), 1.0)
    scaled = value * select(d >= 2 * kind.bias - 1, down, select(up, kind(factor), 1.0))
    return select((denominator == 0.0) | (numerator == 0.0), kind.default_nan(), scaled), huge | tiny


@valu("v_div_fmas_f32", "v_div_fmas_f64")
def scaled_fma(ctx: LiftContext, a: F, b: F, c: F) -> F:
    return _scaled_fma(a, b, c, lanes(ctx.vcc).under(ctx.exec))


def _scaled_fma(a: F, b: F, c: F, scales: Bit) -> F:
    kind, factor, rules = type(a), _SCALINGS[a.size].factor, a.rules()
    with float_rules(kind, flush_inputs=False, flush_outputs=False):
        up = scales & (abs(c) >= 2.0)
        # A product that might overflow is scaled down first. Beside it, `c` only breaks ties.
        early = scales & ~up & (abs(a * b) > 2.0 ** (kind.bias - 1)) & (abs(b) < math.inf) & (abs(a) > 0.25)
        total = select(early, a * (1 / factor), a).fma(b, c)
        down = scales & ~up & ~early
    with float_rules(kind, flush_inputs=False):
        result = total * select(up, kind(factor), select(down, kind(1 / factor), 1.0))
        if rules.rounding != Rounding.NEAREST_EVEN or rules.flush_outputs:
            return result
        # Scaling into the denormals rounds again. That errs only on a tie that the first rounding made.
        lost = result.fma(-factor, total)
        tie = down & (abs(lost) == factor * 2.0 ** (1 - kind.bias - kind.fraction_bits) / 2)
        mirrored_a, mirrored_c, mirrored_total = (select(lost > 0.0, -x, x) for x in (a, c, total))
        wrong = tie & _is_below(mirrored_a, b, mirrored_c, mirrored_total)
        return select(wrong, lost.fma(2 / factor, result), result).known_quiet()


def _is_below(a: F, b: F, c: F, total: F) -> Bit:
    """Whether `a * b + c` is below `total`, its rounded value. An error that underflows keeps its sign."""
    difference = c - total
    part = difference - c
    excess = (total + part) - (c - (difference - part))
    return (a.fma(b, difference) - excess).sign()


def _top_compared_with(scaled: F, operand: F) -> I32:
    """What the block takes for the operand's upper dword. It may be a copy from before a loop."""
    top = scaled.top.node
    tests = (node.args for node in current().nodes if node.op is ops.EQ and top in node.args)
    return next((I32.of(pair[pair[0] is top]) for pair in tests), operand.top)


def _compiled_quotient(ctx: LiftContext, denominator: F, numerator: F) -> tuple[F, Bit]:
    """What LLVM's sequence hands to `v_div_fixup`, and where the copies that it relies on are wrong."""
    active = ctx.exec
    d, _ = scale(denominator, denominator, numerator)
    n, flag = scale(numerator, denominator, numerator)
    flags = ballot(flag & active)
    is_amiss = Bit(0)
    if ctx.target.generation == 6 and d.size == 64:  # LLVM distrusts its flag, and looks at what changed
        n_top, d_top = _top_compared_with(n, numerator), _top_compared_with(d, denominator)
        flags = ballot((n_top == n.top) & active) ^ ballot((d_top == d.top) & active)
        is_amiss = ~((n_top == numerator.top) & (d_top == denominator.top))
    inverse: Any = reciprocal(ctx, F32(d)) if d.size == 32 else double_reciprocal(ctx, F64(d))
    with float_rules(type(d), flush_inputs=False, flush_outputs=False):
        for _round in range(1 if d.size == 32 else 2):
            inverse = (-d).fma(inverse, 1.0).fma(inverse, inverse)
        quotient = n * inverse
        if d.size == 32:
            quotient = (-d).fma(quotient, n).fma(inverse, quotient)
        residue = (-d).fma(quotient, n)
    return _scaled_fma(residue, inverse, quotient, lanes(flags).under(active)), is_amiss


@valu("v_div_fixup_f32", "v_div_fixup_f64")
def finish_division(ctx: LiftContext, quotient: F, denominator: F, numerator: F) -> F:
    """One host division stands for the whole sequence, most of which then falls away unused.

    The sequence misses the last bit of a very few f64 quotients, which lie next to a tie or, as denormals, on
    one. So where its code cannot be seen, it is known by its result, and gets the same bits.
    """
    rules = quotient.rules()
    if rules.rounding != Rounding.NEAREST_EVEN or rules.flush_inputs != rules.flush_outputs:
        return fix_up(quotient, denominator, numerator)
    compiled, is_amiss = _compiled_quotient(ctx, denominator, numerator)
    if equal_but_for_nans(quotient.node, compiled.node):
        is_other = rarely(is_amiss)
    else:
        is_other = Bit(1) if quotient.size == 32 else is_amiss | (quotient.bits != compiled.bits)
    return select(is_other, fix_up(quotient, denominator, numerator), numerator / denominator).known_quiet()


@valu("v_div_fixup_f16", "v_div_fixup_legacy_f16")
def fix_up(quotient: F, denominator: F, numerator: F) -> F:
    kind, d, n = type(quotient), denominator, numerator
    sign = kind.from_bits(d.bits ^ n.bits)
    vanishes = (n == 0.0) | (abs(d) == math.inf)
    explodes = (d == 0.0) | (abs(n) == math.inf)
    magnitude = kind.from_bits(abs(quotient).bits.min(kind.overflowed(sign.sign()).bits))
    underflows = n.exponent_field() - d.exponent_field() < -(kind.bias + kind.fraction_bits)
    if kind.size > 16:
        magnitude = select(underflows, _underflowed(kind, sign.sign()), magnitude)
    result = select(explodes, math.inf, select(vanishes, 0.0, magnitude)).with_sign_of(sign)
    nan = select(n.is_nan(), n, select(d.is_nan(), d, kind.default_nan()))
    return select((vanishes & explodes) | n.unordered(d), nan.quieted(), result).known_quiet()


def _underflowed(kind: type[F], negative: Bit) -> F:
    """The magnitude of a result far below the smallest denormal."""
    rules = kind.rules()
    if rules.flush_outputs or rules.rounding not in (Rounding.UP, Rounding.DOWN):
        return kind(0.0)
    return select(negative if rules.rounding == Rounding.DOWN else ~negative, kind.from_bits(1), 0.0)
