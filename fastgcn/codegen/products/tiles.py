"""Goes over a product's C and D in tiles that fit the host's registers."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir

from fastgcn.codegen.products.bundles import DOUBLE, Array, Bundle, bits_in
from fastgcn.codegen.products.operands import Operands
from fastgcn.machine.matrix import Product
from fastgcn.machine.registers import LANES
from fastgcn.native.llvm import I32, I64, shuffle, splat
from fastgcn.numerics.floats import F32, F64

TILE_ROWS = 4  # consecutive in A, unless it is f64
_LARGEST = 2.0**128 - 2.0**104  # f32


class _Shape(NamedTuple):
    rows: int
    vectors: int
    lanes: int


def _starts(product: Product, item: int, lane: int) -> tuple[int, int]:
    """Where the factors of an element of D are, among those of A and of B with the same `k`."""
    block, row, column = product.element_at(item, lane)
    return block * product.size + row, block * product.size + column


class Tile:
    """A few items of D in a few vectors of lanes, from some `k` on. Its bundles go item by item.

    Each vector lies within a row of D.
    """

    def __init__(self, operands: Operands, shape: _Shape, k: Any, entry: list[Any]) -> None:
        self._operands, self._shape = operands, shape
        self._build, self._product = build, product = operands.build, operands.product
        self._item, self._lane, a_start, b_start = entry
        self._a_start = build.add(a_start, build.mul(k, I64(product.span)))
        self._b_start = build.add(b_start, build.mul(k, I64(product.span << product.sparse)))
        lanes = range(0, shape.vectors * shape.lanes, shape.lanes)
        self._offsets = [_starts(product, item, lane) for item in range(shape.rows) for lane in lanes]
        self._sums_row = build.select(build.icmp_unsigned("==", k, I64(0)), I64(operands.c_row), I64(0))

    def _of_row(self, array: Array, k: int, row: int, kind: Any) -> Any:
        offset = k * self._product.span + row
        return self._build.load(array.at(self._a_start, offset, kind), align=1)

    def _spread(self, values: list[Any]) -> Bundle:
        return Bundle(self._build, [splat(self._build, value, self._shape.lanes) for value in values])

    def by_item(self, numbers: list[int]) -> Bundle:
        return self._spread([I32(number) for number in numbers for _ in range(self._shape.vectors)])

    def of_a(self, array: Array, k: int) -> Bundle:
        return self._spread([self._of_row(array, k, row, array.element) for row, _ in self._offsets])

    def of_all_rows(self, array: Array, k: int) -> Bundle:
        """From an array of bytes for A: those of the four items, in every dword."""
        firsts = self._offsets[: self._shape.vectors]
        return self._spread([self._of_row(array, k, row, I32) for row, _ in firsts] * self._shape.rows)

    def of_b(self, array: Array, k: int) -> Bundle:
        build, vectors = self._build, []
        for row, column in self._offsets:
            start, first = self._b_start, k
            if indices := self._operands.indices:
                start, first = (
                    build.add(start, build.zext(self._of_row(indices, k, row, I32), I64)),
                    k // 2 * 4,
                )
            vectors.append(array.load(start, first * self._product.span + column, self._shape.lanes))
        return Bundle(build, vectors)

    def _places(self, first_row: Any) -> list[list[Any]]:
        """For each vector, where its lower dwords are, and any upper ones."""
        build, dwords, (rows, vectors, lanes) = self._build, self._product.result_bits // 32, self._shape
        first = build.add(build.mul(self._item, I64(dwords)), first_row)
        starts = [
            self._operands.place(build.add(first, I64(at)), self._lane, lanes) for at in range(rows * dwords)
        ]
        return [
            [build.gep(start, [I64(vector)]) for start in starts[row * dwords :][:dwords]]
            for row in range(rows)
            for vector in range(vectors)
        ]

    def sums(self) -> Bundle:
        """C, with the products before this `k`."""
        build, lanes, dwords = self._build, self._shape.lanes, self._product.result_bits // 32
        order = [lane + lanes * at for lane in range(lanes) for at in range(dwords)]
        parts = ([build.load(place, align=4) for place in places] for places in self._places(self._sums_row))
        return Bundle(build, [shuffle(build, each[0], each[-1], order) for each in parts]).viewed(
            self._operands.result
        )

    def keep(self, sums: Bundle) -> None:
        """Stores them in D, with the default NaN for any."""
        if self._product.saturating:
            sums = sums.is_nan().choose(sums.filled(0.0), sums.min(_LARGEST).max(-_LARGEST))
        kind, integer = (F64, I64) if sums.element == DOUBLE else (F32, I32)
        bits = sums.viewed(integer)
        words = sums.is_nan().choose(bits.filled(kind.default_nan_bits), bits).viewed(I32)
        for vector, places in zip(words.vectors, self._places(I64(0)), strict=True):
            for at, place in enumerate(places):
                part = shuffle(self._build, vector, vector, range(at, words.lanes, len(places)))
                self._build.store(part, place, align=4)


def _table(operands: Operands, shape: _Shape) -> Any:
    """For each tile its first item and lane, and where it starts in A and in B."""
    product, entries, module = operands.product, [], operands.build.module
    for item in range(0, product.result_items, shape.rows):
        for lane in range(0, LANES, shape.vectors * shape.lanes):
            entries.append([item, lane, *_starts(product, item, lane)])
    kind = ir.ArrayType(ir.ArrayType(I64, 4), len(entries))
    table = ir.GlobalVariable(module, kind, module.get_unique_name("tiles"))
    table.initializer, table.global_constant, table.linkage = kind(entries), True, "internal"
    return table


def accumulate(
    operands: Operands,
    add: Callable[[Tile], Bundle],
    depth: int,
    element: Any,
    rows: int = TILE_ROWS,
    vectors: int = 1,
) -> None:
    """`add` gives a tile's sums with `depth` more products. It works in vectors of `element`."""
    build, product = operands.build, operands.product
    lanes = min(operands.host.lanes * 32 // bits_in(element), product.size)
    shape = _Shape(min(rows, product.result_items), vectors, lanes)
    table = _table(operands, shape)

    def one_tile(k: Any, number: Any) -> None:
        entry = [build.load(build.gep(table, [I32(0), number, I32(at)])) for at in range(4)]
        tile = Tile(operands, shape, k, entry)
        tile.keep(add(tile))

    tiles = I64(table.value_type.count)
    build.repeat(I64(product.depth), lambda k: build.repeat(tiles, partial(one_tile, k)), depth)
