"""f64 arithmetic. A source is the x and y after the swizzle, and a result goes to xy and zw."""

import operator
from functools import partial

from fastgcn.il.meanings.control import is_set
from fastgcn.il.meanings.floats import quotient
from fastgcn.il.meanings.shapes import from_x
from fastgcn.ir.effects import approximates
from fastgcn.ir.values import I32, U32, Value, halves, select
from fastgcn.numerics.float_parts import extreme, fraction_below_one, normalised, significand_of
from fastgcn.numerics.floats import F32, F64, float_rules

from_x("dmov", F64)(lambda a: a)
from_x("dmovc", U32, F64, F64)(lambda condition, if_zero, other: select(is_set(condition), other, if_zero))
from_x("d2f", F64)(F64.to_f32)
from_x("f2d", F32)(F32.to_f64)
from_x("dadd", F64, F64)(operator.add)
from_x("dmul", F64, F64, options="ieee")(lambda a, b, ieee=True: a * b)
from_x("dmad", F64, F64, F64, options="ieee")(lambda a, b, c, ieee=True: a.fma(b, c))
from_x("ddiv", F64, F64, options="zeroop")(partial(quotient, zeroop="infinity"))
from_x("drcp", F64, options="zeroop")(lambda a, zeroop="fltmax": quotient(F64(1.0), a, zeroop))
from_x("drsq", F64, options="zeroop")(lambda a, zeroop="fltmax": quotient(F64(1.0), a.sqrt(), zeroop))
from_x("dmin", F64, F64)(lambda a, b: extreme(a, b, largest=False))
from_x("dmax", F64, F64)(lambda a, b: extreme(a, b, largest=True))
from_x("dfrac", F64)(lambda a: fraction_below_one(a.flushed()))
from_x("dldexp", F64, I32)(F64.ldexp)
for _name in ("eq", "ne", "lt", "ge"):
    from_x(f"d{_name}", F64, F64)(getattr(operator, _name))


@from_x("dsqrt", F64)
def square_root(a: F64) -> F64:
    approximates()
    return a.sqrt()


@from_x("dfrexp", F64)
def split(a: F64) -> dict[int, Value]:
    """Zero, the exponent and the significand. A denormal counts as zero."""
    with float_rules(F64, flush_inputs=True):
        _, field, zero = normalised(a)
        significand = significand_of(a)
    finite = field <= 2 * F64.bias
    exponent = select(finite, select(zero, 0, field - (F64.bias - 1)), -1)
    other = select(a.is_nan(), a.quieted(), F64.default_nan())
    return dict(enumerate((U32(0), exponent, *halves(select(finite, significand, other)))))
