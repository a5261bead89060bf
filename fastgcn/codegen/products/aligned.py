"""Sums from CDNA3 on, in which a group's products are aligned to the largest sum of two factors' exponents.

A *unit* is 24 bits below that. Each product is cut towards zero to whole units, and they are summed exactly.
C is rounded down to whole units, and added. The total is rounded down to 32 bits, and then to nearest.
A coarse sum cuts its products to whole *steps* of 2**11 units.

`_InDoubles` does that for any operands, and `_InIntegers` several times faster for moderate factors.
"""

import math
from functools import partial, reduce
from typing import Any

from fastgcn.codegen.products.bundles import DOUBLE, SINGLE, Array, Bundle, Variable
from fastgcn.codegen.products.operands import Factor, Operands, Piece
from fastgcn.codegen.products.tiles import TILE_ROWS, Tile, accumulate
from fastgcn.machine.formats import FORMATS
from fastgcn.machine.matrix import OVERFLOW, TOTAL_BITS, UNIT_BITS, Product
from fastgcn.native.llvm import I8, I32, shuffle

_F32 = FORMATS["f32"]
_COARSE_STEP_BITS, _COARSE_PART = 11, 8
_NARROW_GROUP = 32  # neither factor has 8 bits
# The exponents of moderate factors. Those of their units are then biased as an f32's, and fit a signed byte.
_LEAST, _GREATEST = -50, 12
_ZERO = -128  # its sum with any exponent is negative


def _step_bits(product: Product) -> int:
    return _COARSE_STEP_BITS if product.summing == "coarse" else 0


def _parts(product: Product) -> list[range]:
    """The `k` of a group that are aligned together."""
    if product.summing == "coarse":
        return [range(first, first + _COARSE_PART) for first in range(0, product.group, _COARSE_PART)]
    count = 2 if product.summing == "interleaved" else 1
    return [range(first, product.group, count) for first in range(count)]


def _floored(value: Bundle, unit: Bundle) -> Bundle:
    return (value / unit).intrinsic("floor") * unit


class _InDoubles:
    def __init__(self, operands: Operands) -> None:
        self._product = operands.product
        (self._a, self._a_binades), (self._b, self._b_binades) = (
            self._unpacked(operands, factor) for factor in (operands.a, operands.b)
        )

    @staticmethod
    def _unpacked(operands: Operands, factor: Factor) -> tuple[Array, Array]:
        binades = operands.array(factor, DOUBLE)

        def visit(piece: Piece) -> Bundle:
            binade = piece.value.binade().max(piece.smallest_normal)
            binades.store((abs(piece.value) > 0.0).choose(binade, 0.0), piece.start)
            return piece.value

        return operands.unpacked(factor, DOUBLE, visit), binades

    def _unit(self, tile: Tile, ks: range) -> Bundle:
        """For products that are all zero it is too small to matter."""
        binades = [tile.of_a(self._a_binades, k) * tile.of_b(self._b_binades, k) for k in ks]
        return reduce(Bundle.max, binades).max(2.0**-600) * 2.0**-UNIT_BITS

    def add(self, tile: Tile) -> Bundle:
        products = [tile.of_a(self._a, k) * tile.of_b(self._b, k) for k in range(self._product.group)]
        c, parts = tile.sums().converted("fpext", DOUBLE), _parts(self._product)
        units = [self._unit(tile, ks) for ks in parts]
        unit, total = reduce(Bundle.max, units), c.filled(0.0)
        for ks, own in zip(parts, units, strict=True):
            step = own * 2.0 ** _step_bits(self._product)
            inverse = step.filled(1.0) / step
            count = reduce(Bundle.__add__, ((products[k] * inverse).intrinsic("trunc") for k in ks))
            total += _floored(count * step, unit)
        addend, binade = _floored(c, unit), c.binade().max(_F32.smallest_normal)
        if len(parts) > 1:
            addend = (binade >= unit * 0.5).choose(addend, 0.0)
        total = _floored(total, binade * 2.0 ** -(TOTAL_BITS + 1)) + addend
        total = _floored(total, total.binade().max(_F32.smallest_normal) * 2.0**-TOTAL_BITS)
        if not self._product.scaled:
            products = [(abs(each) < OVERFLOW).choose(each, each * math.inf) for each in products]
        rough = sum(products, c)
        return (abs(rough) < math.inf).choose(total, rough).converted("fptrunc", SINGLE) + 0.0


class _InIntegers:
    """The exponents are bytes, so that one operation compares those of a tile's four rows."""

    def __init__(self, operands: Operands) -> None:
        self._product, self._build = operands.product, operands.build
        self._step_bits = _step_bits(self._product)
        self._highest = Variable(operands.build, I8, operands.unpacked_lanes, 0)
        self._a_exponents, self._b_exponents = operands.array(operands.a, I8), operands.array(operands.b, I32)
        self._a = operands.unpacked(operands.a, SINGLE, self._visit_a)
        self._b = operands.unpacked(operands.b, SINGLE, self._visit_b)

    def is_moderate(self) -> Any:
        return self._build.icmp_unsigned("<=", self._highest.value.reduced("umax"), I8(_GREATEST - _LEAST))

    def _exponents(self, piece: Piece, at_least: int) -> Bundle:
        """A factor with the least exponent gets `at_least`."""
        own, smallest = (
            (each.viewed(I32) >> _F32.fraction_bits).converted("trunc", I8)
            for each in (piece.value, piece.smallest_normal)
        )
        has_denormals = self._product.scaled or FORMATS[self._product.a].bias == _F32.bias
        is_zero = piece.value.equals(0.0) if has_denormals else own.equals(0)
        height = is_zero.choose(own.filled(0), own.intrinsic("umax", smallest) - (_F32.bias + _LEAST))
        self._highest.value = self._highest.value.intrinsic("umax", height)
        return is_zero.choose(own.filled(_ZERO), height + at_least)

    def _visit_a(self, piece: Piece) -> Bundle:
        self._a_exponents.store(self._exponents(piece, _F32.bias + 2 * _LEAST - UNIT_BITS), piece.start)
        return piece.value * 2.0**-self._step_bits if self._step_bits else piece.value

    def _visit_b(self, piece: Piece) -> Bundle:
        exponents = self._exponents(piece, 0)
        order = [lane for lane in range(exponents.lanes) for _ in range(TILE_ROWS)]
        for_each_row = exponents.apply(lambda vector: shuffle(self._build, vector, vector, order))
        self._b_exponents.store(for_each_row, piece.start)
        return piece.value

    def _unit(self, tile: Tile, ks: range) -> Bundle:
        """It is 0 for products that are all zero."""
        pairs = ((tile.of_all_rows(self._a_exponents, k), tile.of_b(self._b_exponents, k)) for k in ks)
        sums = [a.viewed(I8).intrinsic("sadd.sat", b.viewed(I8)) for a, b in pairs]
        while len(sums) > 1:
            sums = [a.intrinsic("smax", b) for a, b in zip(sums[::2], sums[1::2], strict=True)]
        dwords = sums[0].intrinsic("smax", 0).viewed(I32)
        turns = tile.by_item([(_F32.fraction_bits - 8 * row) % 32 for row in range(TILE_ROWS)])
        return (dwords.intrinsic("fshl", dwords, turns) & 0x7F << _F32.fraction_bits).viewed(SINGLE)

    @staticmethod
    def _inverse(unit: Bundle) -> Bundle:
        bits = unit.viewed(I32)
        return (bits.filled(2 * _F32.bias << _F32.fraction_bits) - bits).viewed(SINGLE)

    def _count(self, tile: Tile, ks: range, unit: Bundle) -> Bundle:
        """Adding to a product's exponent spares the multipliers. A zero stays below 1 if there is a unit."""
        raised = unit.filled(1.0).viewed(I32) - unit.viewed(I32)
        if len(ks) < self._product.group:  # the count would be taken for one of another part's units
            raised = raised.intrinsic("umin", unit.filled(0.5).viewed(I32))
        products = (tile.of_a(self._a, k) * tile.of_b(self._b, k) for k in ks)
        steps = ((product.viewed(I32) + raised).viewed(SINGLE).truncated() for product in products)
        return reduce(Bundle.__add__, steps) << self._step_bits

    def add(self, tile: Tile) -> Bundle:
        c, parts = tile.sums(), _parts(self._product)
        units = [self._unit(tile, ks) for ks in parts]
        counts = [self._count(tile, ks, own) for ks, own in zip(parts, units, strict=True)]
        unit, count, is_long = reduce(Bundle.max, units), counts[0], len(counts) > 1
        if is_long:
            gaps = (unit.viewed(I32) - own.viewed(I32) >> _F32.fraction_bits for own in units)
            first, second = (
                each.signed_shift(gap.intrinsic("umin", 31)) for each, gap in zip(counts, gaps, strict=True)
            )
            count, c = first + second, (abs(c) < unit * 0.5).choose(c.filled(0.0), c)
        return self._total(count, unit, c, is_long)

    def add_narrow(self, tile: Tile) -> Bundle:
        """An f32 holds the exact sum of products of fp6 and fp4, and only those of two bf6 are cut."""
        c, ks = tile.sums(), range(self._product.group)
        unit, total = self._unit(tile, ks), c.filled(0.0)
        if self._product.a == self._product.b == "e3m2":
            for part in _parts(self._product):
                own = self._unit(tile, part)
                total += self._count(tile, part, own).converted("sitofp", SINGLE) * own
        else:
            for k in ks:
                total = tile.of_a(self._a, k).fma(tile.of_b(self._b, k), total)
            total *= 2.0**self._step_bits
        whole = (abs(c) < unit * 0.5).choose(c.filled(0.0), self._floored(c, unit))
        total, error = total.two_sum((abs(c) < unit * 2.0**UNIT_BITS).choose(whole, c))
        error = self._floored(error * 2.0**TOTAL_BITS, total.binade()) * 2.0**-TOTAL_BITS
        return error.is_nan().choose(total, total + error)

    def _floored(self, value: Bundle, unit: Bundle) -> Bundle:
        return (value * self._inverse(unit)).intrinsic("floor") * unit

    def _total(self, count: Bundle, unit: Bundle, c: Bundle, is_long: bool) -> Bundle:
        """Below 2**30 units C is added as an integer. Otherwise a first sum is corrected by what it lacks.

        That sum errs upwards, so it lies in the total's binade whenever rounding down can make a tie.
        If the count `is_long`, it can reach 2**29, and the correction is only exact beside a larger C.
        """
        first = (count + 32).converted("sitofp", SINGLE).fma(unit, c)
        top = (unit * 2.0 ** (TOTAL_BITS + 32)).viewed(I32)
        room = top - first.binade().viewed(I32)  # of a dword's bits, those that the total keeps
        lead = top - c.binade().viewed(I32) if is_long else room
        first = (lead <= TOTAL_BITS + 2 << _F32.fraction_bits).choose(first, 0.0)
        rest = count + ((c - first) * self._inverse(unit)).intrinsic("floor").truncated()
        kept = room >> _F32.fraction_bits
        dropped = kept.apply(partial(self._build.icmp_unsigned, "<"), 32).choose(kept.filled(-1) >> kept, 0)
        return (rest & (dropped ^ -1)).converted("sitofp", SINGLE).fma(unit, first)


def sum_aligned(operands: Operands) -> None:
    in_integers, group = _InIntegers(operands), operands.product.group
    add = in_integers.add_narrow if group == _NARROW_GROUP else in_integers.add
    with operands.build.if_else(in_integers.is_moderate()) as (usually, otherwise):
        with usually:
            # AVX-512 has the registers for twice as many sums at a time, which hides their latency.
            accumulate(operands, add, group, SINGLE, vectors=1 + operands.host.has_mask_registers)
        with otherwise:
            accumulate(operands, _InDoubles(operands).add, group, DOUBLE, rows=1)
