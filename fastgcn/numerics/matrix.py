"""Symbolic matrix products, and the dot product that sums as they do."""

import math
from collections.abc import Sequence

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.values import I32, U32, select
from fastgcn.machine.matrix import OVERFLOW, TOTAL_BITS, UNIT_BITS, Product
from fastgcn.numerics.elementary import to_nearest
from fastgcn.numerics.floats import F32, F64

_NO_EXPONENT = -600  # for a product that is zero: too small to matter


def multiply_add(
    product: Product, a: Sequence[U32], b: Sequence[U32], c: Sequence[U32], extras: Sequence[U32]
) -> list[U32]:
    """The dwords of D, in all lanes. The `extras` are the indices or the scales."""
    build = current()
    node = build.perform(ops.MATRIX, *(dword.node for dword in (*a, *b, *c, *extras)), imm=product)
    return [U32.of(part) for part in build.parts(node, product.result_rows)]


def _exponent(value: F64, least: int = 1 - F32.bias) -> I32:
    return (value.exponent_field() - F64.bias).max(least)


def _floored(value: F64, bit: I32) -> F64:
    return (value * F64.power_of_two(-bit)).floor() * F64.power_of_two(bit)


def aligned_dot(a: Sequence[F32], b: Sequence[F32], c: F32, least: int) -> F32:
    """One group of an aligned sum, in each lane. `least` is the exponent of the factors' denormals."""
    keeping = {"flush_inputs": False, "flush_outputs": False}
    with to_nearest(F32, **keeping), to_nearest(F64, **keeping):
        addend, top, products = c.to_f64(), I32(_NO_EXPONENT), []
        for x, y in zip(map(F32.to_f64, a), map(F32.to_f64, b), strict=True):
            products.append(x * y)
            top = select(x * y == 0.0, top, top.max(_exponent(x, least) + _exponent(y, least)))
        unit = top - UNIT_BITS
        count = sum(((each * F64.power_of_two(-unit)).trunc() for each in products), F64(0.0))
        total = _floored(count * F64.power_of_two(unit), _exponent(addend) - TOTAL_BITS - 1)
        total += _floored(addend, unit)
        total = _floored(total, _exponent(total) - TOTAL_BITS)
        rough = sum((select(abs(each) < OVERFLOW, each, each * math.inf) for each in products), addend)
        result = select(abs(rough) < math.inf, total, rough).to_f32() + 0.0
    return select(result.is_nan(), F32.default_nan(), result).known_quiet()
