"""Which elements of a matrix product an undefined factor reaches: its row of D for A, its column for B.

A zero in the other factor does not stop it, since the undefined one may be a NaN.
"""

from collections.abc import Callable

from fastgcn.ir.values import U32, Bit, ballot, lane_id
from fastgcn.machine.matrix import Product
from fastgcn.machine.registers import LANES

_LANE_BITS = range(LANES.bit_length() - 1)


def reached_items(product: Product, undefined_a: Bit, undefined_b: Bit) -> list[Bit]:
    """For each item of D, from the lanes in which a part of each factor is undefined."""

    def lane_of_a(item: int, lane: int) -> int:
        block, row, _ = product.element_at(item, lane)
        return row + product.size * block

    def lane_of_b(item: int, lane: int) -> int:
        block, _, column = product.element_at(item, lane)
        return column + product.size * block

    by_rows, by_columns = _reached(product, undefined_a, lane_of_a), _reached(product, undefined_b, lane_of_b)
    return [row | column for row, column in zip(by_rows, by_columns, strict=True)]


def _reached(product: Product, undefined: Bit, first_lane: Callable[[int, int], int]) -> list[Bit]:
    """`first_lane` holds the first run of `k` of an element's factors. It is linear in the lane's bits."""
    lines, span = ballot(undefined), LANES
    while span > product.size * product.blocks:
        span //= 2
        lines |= lines >> span
    lines >>= sum(((lane_id() >> bit & 1) * first_lane(0, 1 << bit) for bit in _LANE_BITS), U32(0))
    return [lines.bit(first_lane(item, 0)) for item in range(product.result_items)]
