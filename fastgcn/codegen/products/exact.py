"""CDNA1's sums: a group of products and C are added exactly, and rounded once."""

import math
from typing import Any

from fastgcn.codegen.products.bundles import DOUBLE, SINGLE, Bundle, Variable
from fastgcn.codegen.products.operands import Operands, Piece
from fastgcn.codegen.products.tiles import Tile, accumulate
from fastgcn.machine.formats import FORMATS, Format
from fastgcn.native.llvm import I64, vector_of

_F32, _F64 = FORMATS["f32"], FORMATS["f64"]


class _Extent:
    """The bits that some numbers of one format occupy."""

    def __init__(self, operands: Operands, format: Format, element: Any) -> None:
        self._build, self._format = operands.build, format
        self._greatest = Variable(operands.build, element, operands.unpacked_lanes, 0.0)
        self._least = Variable(operands.build, element, operands.unpacked_lanes, math.inf)

    def include(self, value: Bundle) -> None:
        self._greatest.value = abs(value).max(self._greatest.value)
        self._least.value = (abs(value) > 0.0).choose(abs(value), math.inf).min(self._least.value)

    def visit(self, piece: Piece) -> Bundle:
        self.include(piece.value)
        return piece.value

    def _reduced(self, variable: Variable, name: str) -> Bundle:
        number = variable.value.reduced(name)
        return Bundle(self._build, [self._build.bitcast(number, vector_of(number.type, 1))]).converted(
            "fpext", DOUBLE
        )

    def greatest(self) -> Bundle:
        return self._reduced(self._greatest, "fmax")

    def lowest_bit(self) -> Bundle:
        binade = self._reduced(self._least, "fmin").binade().max(self._format.smallest_normal)
        return binade * 2.0**-self._format.fraction_bits


def _sum_to_odd(a: Bundle, b: Bundle) -> Bundle:
    """An inexact sum gets an odd last bit, so that rounding it to a narrower format is as good as once."""
    total, error = a.two_sum(b)
    bits = total.viewed(I64)
    odd = bits + (bits ^ error.viewed(I64)).signed_shift(63) | 1
    return error.equals(0.0).choose(total, odd.viewed(DOUBLE))


def _exact_sum(terms: list[Bundle]) -> Bundle:
    """Rounded to odd, by way of parts whose bits do not overlap, the smallest first (Shewchuk, 1997)."""
    parts: list[Bundle] = []
    for term in terms:
        for at, part in enumerate(parts):
            term, parts[at] = term.two_sum(part)
        parts.append(term)
    total = parts[0]
    for part in parts[1:]:
        total = _sum_to_odd(total, part)
    return total


def sum_exactly(operands: Operands) -> None:
    """Usually all the bits fit in an f64, so that plain sums are exact."""
    build, product = operands.build, operands.product
    of_a, of_b = (_Extent(operands, factor.format, DOUBLE) for factor in (operands.a, operands.b))
    a, b = (
        operands.unpacked(operands.a, DOUBLE, of_a.visit),
        operands.unpacked(operands.b, DOUBLE, of_b.visit),
    )
    of_c = _Extent(operands, _F32, SINGLE)
    operands.each_addend(of_c.include)
    greatest = of_a.greatest() * of_b.greatest() * float(product.depth) + of_c.greatest()
    lowest_bit = (of_a.lowest_bit() * of_b.lowest_bit()).min(of_c.lowest_bit())
    fits = greatest < lowest_bit * 2.0**_F64.fraction_bits

    def add_plainly(tile: Tile) -> Bundle:
        sums = tile.sums()
        for first in range(0, product.depth, product.group):
            total = sums.converted("fpext", DOUBLE) + 0.0
            for k in range(first, first + product.group):
                total = tile.of_a(a, k).fma(tile.of_b(b, k), total)
            sums = total.converted("fptrunc", SINGLE)
        return sums

    def add_in_parts(tile: Tile) -> Bundle:
        c = tile.sums().converted("fpext", DOUBLE)
        products = [tile.of_a(a, k) * tile.of_b(b, k) for k in range(product.group)]
        rough = sum(products, c)
        total = (abs(rough) < math.inf).choose(_exact_sum([c, *products]) + 0.0, rough)
        return total.converted("fptrunc", SINGLE)

    with build.if_else(fits.reduced("and")) as (usually, otherwise):
        with usually:
            accumulate(operands, add_plainly, product.depth, DOUBLE, vectors=2)
        with otherwise:
            accumulate(operands, add_in_parts, product.group, DOUBLE, rows=2)
