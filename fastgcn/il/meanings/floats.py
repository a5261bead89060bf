"""Moves, and f32 arithmetic, comparisons, conversions and functions. Denormals are flushed."""

import math
import operator
from collections.abc import Callable
from typing import Any

from fastgcn.il.context import LiftContext
from fastgcn.il.meanings.control import is_set, relation
from fastgcn.il.meanings.registry import meaning
from fastgcn.il.meanings.shapes import RESULT_OPTIONS, each, from_w
from fastgcn.il.modifiers import sign
from fastgcn.ir.effects import approximates
from fastgcn.ir.float_rules import Rounding
from fastgcn.ir.values import I32, U32, Bit, select
from fastgcn.numerics import elementary
from fastgcn.numerics.elementary import exponential, logarithm
from fastgcn.numerics.float_parts import extreme, fraction_below_one, legacy_factors
from fastgcn.numerics.floats import F32, F64, F, float_rules, without_denormals
from fastgcn.numerics.half import F16

# The arc tangent over its argument, in powers of the square.
_ARC_TANGENT = [(-1) ** power / (2 * power + 1) for power in range(7)]

meaning("nop", 0)(lambda ctx: None)
each("mov invariant_move", F32)(lambda a: a)
each("cmov_logical", U32, F32, F32)(lambda condition, a, b: select(is_set(condition), a, b))


@meaning("cmov", 3, RESULT_OPTIONS)
def conditional_move(ctx: LiftContext) -> None:
    wanted = [at for at, character in enumerate(ctx.operands[0].mask()) if character != "_"]
    conditions, values = (ctx.read(operand, F32, wanted) for operand in ctx.operands[1:])
    ctx.write_result(values, where={at: condition != 0.0 for at, condition in conditions.items()})


each("add", F32, F32)(operator.add)
each("sub", F32, F32)(operator.sub)
each("abs", F32)(abs)
each("sgn", F32)(sign)
each("fma", F32, F32, F32)(F32.fma)


@each("mul", F32, F32, options="ieee")
def product(a: F32, b: F32, ieee: bool = False) -> F32:
    return a * b if ieee else operator.mul(*legacy_factors(a, b))


each("mad", F32, F32, F32, options="ieee")(lambda a, b, c, ieee=False: product(a, b, ieee) + c)
each("lrp", F32, F32, F32)(lambda share, a, b: product(a, share) + product(b, 1.0 - share))
each("min", F32, F32, options="ieee")(lambda a, b, ieee=False: extreme(a, b, largest=False).flushed())
each("max", F32, F32, options="ieee")(lambda a, b, ieee=False: extreme(a, b, largest=True).flushed())


@each("clamp", F32, F32, F32)
def clamp(a: F32, low: F32, high: F32) -> F32:
    raised = select(a < low, low, a)
    return select(raised > high, high, raised)


def at_zero(argument: F, result: F, zeroop: str, negative: Bit) -> F:
    """What `_zeroop` asks for where the argument is zero. Left to IEEE, that is infinity or NaN."""
    if zeroop in ("infinity", "inf_else_max"):
        return result
    kind = type(result)
    largest = kind.from_bits(kind.infinity_bits - 1)
    is_zero = argument == 0.0
    return select(is_zero, kind(0.0) if zeroop == "zero" else select(negative, -largest, largest), result)


@each("div", F32, F32, options="zeroop")
def quotient(a: F, b: F, zeroop: str = "fltmax") -> F:
    approximates()
    return at_zero(b, a / b, zeroop, a < 0.0)


@each("mod", F32, F32, options="ieee")
def remainder(a: F32, b: F32, ieee: bool = False) -> F32:
    return select(b == 0.0, a, a - b * (a / b).trunc())


each("flr round_neginf", F32)(F32.floor)
each("round_plusinf", F32)(F32.ceil)
each("round_z trc", F32)(F32.trunc)
each("round_nearest", F32)(F32.round_even)
each("rnd", F32)(lambda a: (a + 0.5).floor())
each("frc", F32)(fraction_below_one)
each("pireduce", F32)(lambda a: fraction_below_one(a * (1 / math.tau) + 0.5) * math.tau - math.pi)

for _name in ("eq", "ne", "lt", "ge"):
    each(_name, F32, F32)(getattr(operator, _name))
each("set", F32, F32, options="relop!")(lambda a, b, relop: select(relation(a, b, relop), F32(1.0), 0.0))


@each("cmp", F32, F32, F32, options="relop! cmpval")
def compare_and_choose(value: F32, a: F32, b: F32, relop: str, cmpval: str = "0.0") -> F32:
    return select(relation(value, float(cmpval), relop), a, b)


each("ftoi", F32)(F32.to_i32)
each("ftou", F32)(F32.to_u32)
each("itof", I32)(F32.from_integer)
each("utof", U32)(F32.from_integer)
each("f162f", U32)(lambda a: F16.from_bits(a & 0xFFFF).to_f32())


@each("f2f16", F32)
def to_half(a: F32) -> U32:
    with float_rules(F16, rounding=Rounding.TOWARD_ZERO):
        return U32(F16.rounded(a))


def with_zeroop(function: Callable[[Any], Any], negative: bool = False) -> Callable[..., Any]:
    """For a function that is infinite at zero."""
    return lambda a, zeroop="fltmax": at_zero(a, function(a), zeroop, Bit(negative))


def _turns(radians: F32) -> F64:
    double = radians.to_f64()
    with without_denormals():
        return double * (1 / math.tau)


def sine(a: F32) -> F32:
    return select(a == 0.0, a.flushed(), elementary.sine_of_turns(_turns(a)).to_f32())


def cosine(a: F32) -> F32:
    return elementary.cosine_of_turns(_turns(a)).to_f32()


def power(base: F32, exponent: F32) -> F32:
    return exponential(product(exponent, logarithm(base)))


def _arc(tangent_of: Callable[[F64], F64], factor: int) -> Callable[[F32], F32]:
    """`factor` times an arc tangent. Halving the angle three times leaves little for the series to do."""

    def arc(a: F32) -> F32:
        approximates()
        double = a.to_f64()
        with without_denormals():
            tangent = tangent_of(double)
            tangent = select(abs(tangent) > 1e100, F64(1e100).with_sign_of(tangent), tangent)
            for _ in range(3):
                tangent = tangent / (1.0 + tangent.fma(tangent, 1.0).sqrt())
            angle = tangent * elementary.polynomial(tangent * tangent, _ARC_TANGENT) * (8.0 * factor)
        return angle.to_f32()

    return arc


_ALSO_BY_COMPONENT = {"sqrt": elementary.square_root, "exp": exponential, "sin": sine, "cos": cosine}
for _name, _function in _ALSO_BY_COMPONENT.items():
    from_w(_name, F32)(_function)
    each(f"{_name}_vec", F32)(_function)
each("rsq_vec", F32)(elementary.reciprocal_root)
each("log_vec", F32)(logarithm)
from_w("rcp", F32, options="zeroop")(with_zeroop(elementary.reciprocal))
from_w("rsq", F32, options="zeroop")(with_zeroop(elementary.reciprocal_root))
from_w("log", F32, options="zeroop")(with_zeroop(logarithm, negative=True))
from_w("ln", F32, options="zeroop")(with_zeroop(lambda a: logarithm(a) * math.log(2), negative=True))
from_w("exn", F32)(lambda a: exponential(a * math.log2(math.e)))
from_w("pow", F32, F32)(power)
from_w("tan", F32)(lambda a: sine(a) / cosine(a))
from_w("atan", F32)(_arc(lambda x: x, 1))
from_w("asin", F32)(_arc(lambda x: x / (1.0 - x * x).sqrt(), 1))
from_w("acos", F32)(_arc(lambda x: ((1.0 - x) / (1.0 + x)).sqrt(), 2))
from_w("sincos", F32)(lambda a: {0: cosine(a), 1: sine(a)})
from_w("dxsincos", F32, F32, F32)(lambda a, *series: {0: cosine(a), 1: sine(a)})
from_w("expp", F32)(
    lambda a: dict(enumerate((exponential(a.floor()), a - a.floor(), exponential(a), F32(1.0))))
)


@from_w("logp", F32, options="zeroop")
def logarithm_in_parts(a: F32, zeroop: str = "fltmax") -> dict[int, F32]:
    result = with_zeroop(logarithm, negative=True)(a, zeroop)
    return dict(enumerate((result.floor(), a / exponential(result.floor()), result, F32(1.0))))
