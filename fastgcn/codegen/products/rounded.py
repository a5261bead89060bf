"""Sums in which every step is one of the host's own operations."""

from fastgcn.codegen.products.bundles import SINGLE, Bundle
from fastgcn.codegen.products.operands import Operands, Piece
from fastgcn.codegen.products.tiles import Tile, accumulate
from fastgcn.machine.formats import FORMATS

_TILE_VECTORS = 2  # eight sums at a time hide the latency of two FMA units
_LONGEST_CHAIN = 16


def sum_fused(operands: Operands) -> None:
    a, b = (operands.unpacked(factor, operands.result) for factor in (operands.a, operands.b))
    depth = 1 if operands.product.saturating else min(operands.product.depth, _LONGEST_CHAIN)

    def add(tile: Tile) -> Bundle:
        sums = tile.sums()
        for k in range(depth):
            sums = tile.of_a(a, k).fma(tile.of_b(b, k), sums)
        return sums

    accumulate(operands, add, depth, operands.result, vectors=_TILE_VECTORS)


def _zero_if_denormal(piece: Piece) -> Bundle:
    return (abs(piece.value) < piece.smallest_normal).choose(piece.value.filled(0.0), piece.value)


def sum_pairwise(operands: Operands) -> None:
    """A denormal operand counts as +0, and a denormal result as the zero of its sign."""
    product = operands.product
    a, b = (operands.unpacked(factor, SINGLE, _zero_if_denormal) for factor in (operands.a, operands.b))
    # Products of f16 numbers are exact, so they can be fused, and too coarse for a sum to be denormal.
    are_exact = product.a == "f16"

    def flushed(value: Bundle, may_be_denormal: bool = not are_exact) -> Bundle:
        if operands.host.is_x86 or not may_be_denormal:
            return value
        return (abs(value) < FORMATS["f32"].smallest_normal).choose(value * 0.0, value)

    def tree(tile: Tile, ks: range) -> Bundle:
        if len(ks) == 1:
            return flushed(tile.of_a(a, ks[0]) * tile.of_b(b, ks[0]))
        if len(ks) == 2 and are_exact:
            return tile.of_a(a, ks[1]).fma(tile.of_b(b, ks[1]), tree(tile, ks[:1]))
        return flushed(tree(tile, ks[: len(ks) // 2]) + tree(tile, ks[len(ks) // 2 :]))

    def add(tile: Tile) -> Bundle:
        sums = flushed(tile.sums(), may_be_denormal=True) + 0.0
        for first in range(0, product.depth, product.group):
            sums = flushed(sums + tree(tile, range(first, first + product.group)))
        return sums

    accumulate(operands, add, product.depth, SINGLE, vectors=_TILE_VECTORS)
