"""Comparisons and class tests."""

from collections.abc import Callable
from itertools import product
from typing import Any

from fastgcn.ir.values import U32, Bit, select
from fastgcn.numerics.floats import Float
from fastgcn.semantics.valu.per_lane import valu

Test = Callable[[Any, Any], Bit]

_ORDERS: dict[str, Test] = {
    "f": lambda a, b: Bit(0),
    "lt": lambda a, b: a < b,
    "eq": lambda a, b: a == b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
}
_INTEGER_TESTS = _ORDERS | {"ne": lambda a, b: a != b, "t": lambda a, b: Bit(1)}
_FLOAT_TESTS = _ORDERS | {
    "lg": lambda a, b: (a < b) | (a > b),
    "o": lambda a, b: ~a.unordered(b),
    "u": lambda a, b: a.unordered(b),
    "nge": lambda a, b: ~(a >= b),
    "nlg": lambda a, b: ~((a < b) | (a > b)),
    "ngt": lambda a, b: ~(a > b),
    "nle": lambda a, b: ~(a <= b),
    "neq": lambda a, b: ~(a == b),
    "nlt": lambda a, b: ~(a < b),
    "tru": lambda a, b: Bit(1),
}

# The signalling forms differ only in raising an exception, and exceptions are not modelled.
for _tests, _stems, _types in (
    (_INTEGER_TESTS, "v_cmp v_cmpx", "i16 u16 i32 u32 i64 u64"),
    (_FLOAT_TESTS, "v_cmp v_cmpx", "f16 f32 f64"),
    (_FLOAT_TESTS, "v_cmps v_cmpsx", "f32 f64"),
):
    for _name, _test in _tests.items():
        valu(*map("_".join, product(_stems.split(), [_name], _types.split())))(_test)


@valu("v_cmp_class_f16", "v_cmp_class_f32", "v_cmp_class_f64")
@valu("v_cmpx_class_f16", "v_cmpx_class_f32", "v_cmpx_class_f64")
def in_classes(a: Float, classes: U32) -> Bit:
    """Bits 0 and 1 are signalling and quiet NaNs; 2 to 9 run from -infinity to +infinity."""
    magnitude, negative = abs(a).bits, a.sign()
    wanted = [classes.bit(index) for index in range(10)]
    # From zero outwards; once the classes are constant, neighbours that agree need no comparison.
    by_sign = [select(negative, wanted[5 - rank], wanted[6 + rank]) for rank in range(4)]
    result = by_sign[3]
    for rank, beyond in enumerate((1, 1 << a.fraction_bits, a.infinity_bits)):
        result ^= (magnitude < beyond) & (by_sign[rank] ^ by_sign[rank + 1])
    return select(a.is_nan(), select(a.is_signalling(), wanted[0], wanted[1]), result)
