"""A routine's way to its operands: it unpacks the factors, and goes over C and D in tiles."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.matrix import row_address
from fastgcn.codegen.products.bundles import DOUBLE, SINGLE, Array, Bundle, bits_in, splat
from fastgcn.codegen.products.decoding import decoded, decoded_scale
from fastgcn.machine.formats import FORMATS, Format
from fastgcn.machine.matrix import Product
from fastgcn.machine.registers import LANES
from fastgcn.native.llvm import I32, I64, shuffle, vector_of
from fastgcn.numerics.floats import F32, F64

TILE_ROWS = 4  # consecutive in A, unless it is f64
_UNPACKED_LANES = 32


class Factor(NamedTuple):
    """A, B or the indices. It is unpacked into arrays with `span` elements for each `k`."""

    format: Format
    items: int
    first_row: int
    scale_row: int | None = None


class Piece(NamedTuple):
    """Some elements of a factor with the same `k`."""

    value: Bundle
    smallest_normal: Bundle  # like the value, it is scaled
    start: Any  # its place in an array


class Tile:
    """A few rows of D times a few vectors of columns, at some `k`. Its bundles go row by row."""

    def __init__(self, operands: "Operands", shape: tuple[int, int, int], a_start: Any, b_start: Any) -> None:
        self._product, self._build, self._indices = operands.product, operands.build, operands.indices
        (self._rows, self._vectors, self._lanes), self._a_start, self._b_start = shape, a_start, b_start

    def _of_row(self, array: Array, k: int, row: int, kind: Any) -> Any:
        offset = k * self._product.span + self._product.element_at(row, 0)[1]
        return self._build.load(array.at(self._a_start, offset, kind), align=1)

    def _copies(self, values: list[Any]) -> Bundle:
        vectors = [splat(self._build, value, self._lanes) for value in values]
        return Bundle(self._build, [vector for vector in vectors for _ in range(self._vectors)])

    def of_a(self, array: Array, k: int) -> Bundle:
        return self._copies([self._of_row(array, k, row, array.element) for row in range(self._rows)])

    def of_all_rows(self, array: Array, k: int) -> Bundle:
        """From an array of bytes for A: those of the four rows, in every dword."""
        return self._copies([self._of_row(array, k, 0, I32)] * self._rows)

    def of_b(self, array: Array, k: int) -> Bundle:
        build, starts, offset = self._build, [self._b_start] * self._rows, k * self._product.span
        if self._indices:
            steps = (build.zext(self._of_row(self._indices, k, row, I32), I64) for row in range(self._rows))
            starts, offset = (
                [build.add(self._b_start, step) for step in steps],
                k // 2 * 4 * self._product.span,
            )
        offsets = range(offset, offset + self._vectors * self._lanes, self._lanes)
        return Bundle(build, [array.load(start, at, self._lanes) for start in starts for at in offsets])


class Operands:
    """The worker has the addresses of their rows, after those of D."""

    def __init__(self, frame: Frame, product: Product) -> None:
        self._frame, self.build, self.host, self.product = frame, frame.build, frame.host, product
        self.result, self.unpacked_lanes = (
            DOUBLE if product.a == "f64" else SINGLE,
            min(product.span, _UNPACKED_LANES),
        )
        a_row, c_row = product.result_rows, product.result_rows + product.addend_rows.start
        self._c_row, extra = c_row, c_row + product.result_rows
        a_scale, b_scale = (extra, extra + 1) if product.scaled else (None, None)
        self.a = Factor(FORMATS[product.a], product.items, a_row, a_scale)
        self.b = Factor(FORMATS[product.b], product.items << product.sparse, a_row + product.a_rows, b_scale)
        self.indices = self._unpacked_indices(extra) if product.sparse else None

    def array(self, factor: Factor, element: Any) -> Array:
        return Array(self.build, element, factor.items * LANES)

    def _place(self, row: Any, lane: Any, lanes: int) -> Any:
        build = self.build
        first = build.pointer(build.load(row_address(self._frame, row)), 0, I32)
        return build.pointer(build.gep(first, [lane]), 0, vector_of(I32, lanes))

    def _dwords(self, row: Any, lane: Any) -> Bundle:
        return Bundle(self.build, [self.build.load(self._place(row, lane, self.unpacked_lanes), align=4)])

    def _each_run(self, items: int, visit: Callable[[Any, Any], None]) -> None:
        """Gives it the first of some lanes, and where their first item belongs in an array."""
        build, span = self.build, self.product.span

        def some_lanes(lane: Any) -> None:
            position = build.and_(lane, I64(span - 1))
            visit(lane, build.add(build.mul(build.sub(lane, position), I64(items)), position))

        build.repeat(I64(LANES), some_lanes, self.unpacked_lanes)

    def _unpacked_indices(self, row: int) -> Array:
        """For each element of A, how far its partner in B is from the first of their four."""
        items, span = self.product.items, self.product.span
        array = Array(self.build, I32, items * LANES)

        def unpack(lane: Any, start: Any) -> None:
            for item in range(items):
                array.store((self._dwords(I64(row), lane) >> 2 * item & 3) * span, start, item * span)

        self._each_run(items, unpack)
        return array

    def unpacked(self, factor: Factor, element: Any, visit: Callable[[Piece], Bundle] | None = None) -> Array:
        """`visit` sees every piece, and gives the value to keep."""
        build, span, format = self.build, self.product.span, factor.format
        array, period = self.array(factor, element), math.lcm(format.bits, 32)
        rows, items = period // 32, period // format.bits

        def unpack(first_row: Any, lane: Any, start: Any) -> None:
            dwords = [self._dwords(build.add(first_row, I64(row)), lane) for row in range(rows)]
            scale = factor.scale_row and decoded_scale(self._dwords(I64(factor.scale_row), lane))
            for item in range(items):
                value = decoded(dwords, item, format, self.host).converted("fpext", element)
                least = value.filled(format.smallest_normal)
                if scale:
                    value, least = (each * scale.converted("fpext", element) for each in (value, least))
                place = build.add(start, I64(item * span))
                array.store(visit(Piece(value, least, place)) if visit else value, place)

        def some_rows(number: Any) -> None:
            first_row = build.add(build.mul(number, I64(rows)), I64(factor.first_row))
            offset = build.mul(number, I64(items * span))
            self._each_run(
                factor.items, lambda lane, start: unpack(first_row, lane, build.add(start, offset))
            )

        build.repeat(I64(factor.items // items), some_rows)
        return array

    def each_addend(self, visit: Callable[[Bundle], None]) -> None:
        """For a C of f32."""

        def one_row(number: Any) -> None:
            for lane in range(0, LANES, self.unpacked_lanes):
                visit(self._dwords(self.build.add(number, I64(self._c_row)), I64(lane)).viewed(SINGLE))

        self.build.repeat(I64(self.product.result_rows), one_row)

    def _tile_table(self, rows: int, columns: int) -> Any:
        """For each tile its first item and lane, and where it starts in A and in B."""
        product, entries, module = self.product, [], self.build.module
        for item in range(0, product.result_items, rows):
            for lane in range(0, LANES, columns):
                block, row, column = product.element_at(item, lane)
                entries.append([item, lane, block * product.size + row, block * product.size + column])
        kind = ir.ArrayType(ir.ArrayType(I64, 4), len(entries))
        table = ir.GlobalVariable(module, kind, module.get_unique_name("tiles"))
        table.initializer, table.global_constant, table.linkage = kind(entries), True, "internal"
        return table

    def _places(self, first_row: Any, item: Any, lane: Any, shape: tuple[int, int, int]) -> list[list[Any]]:
        """For each vector of a tile, where its lower dwords are, and any upper ones."""
        build, dwords, (rows, vectors, lanes) = self.build, self.product.result_bits // 32, shape
        first = build.add(build.mul(item, I64(dwords)), first_row)
        starts = [self._place(build.add(first, I64(row)), lane, lanes) for row in range(rows * dwords)]
        return [
            [build.gep(start, [I64(vector)]) for start in starts[row * dwords :][:dwords]]
            for row in range(rows)
            for vector in range(vectors)
        ]

    def _load(self, places: list[list[Any]]) -> Bundle:
        def joined(parts: list[Any]) -> Any:
            lanes = parts[0].type.count
            order = [lane + lanes * at for lane in range(lanes) for at in range(len(parts))]
            return shuffle(self.build, parts[0], parts[-1], order)

        vectors = [joined([self.build.load(place, align=4) for place in parts]) for parts in places]
        return Bundle(self.build, vectors).viewed(self.result)

    def _store(self, sums: Bundle, places: list[list[Any]]) -> None:
        kind, integer = (F64, I64) if self.result == DOUBLE else (F32, I32)
        bits = sums.viewed(integer)
        words = sums.is_nan().choose(bits.filled(kind.default_nan_bits), bits).viewed(I32)
        for vector, parts in zip(words.vectors, places, strict=True):
            for at, place in enumerate(parts):
                part = shuffle(self.build, vector, vector, range(at, words.lanes, len(parts)))
                self.build.store(part, place, align=4)

    def accumulate(
        self, add: Callable[[Tile, Bundle], Bundle], depth: int, element: Any, rows: int = 1, vectors: int = 1
    ) -> None:
        """`add` puts `depth` products on top of a tile's sums, with vectors that are sized for `element`."""
        build, product = self.build, self.product
        lanes = min(self.host.lanes * 32 // bits_in(element), product.size)
        shape = min(rows, product.result_items), min(vectors, product.size // lanes), lanes
        table = self._tile_table(shape[0], shape[1] * lanes)

        def one_step(k: Any) -> None:
            addend_row = build.select(build.icmp_unsigned("==", k, I64(0)), I64(self._c_row), I64(0))
            a_offset, b_offset = (build.mul(k, I64(product.span << shift)) for shift in (0, product.sparse))

            def one_tile(number: Any) -> None:
                item, lane, a, b = (
                    build.load(build.gep(table, [I32(0), number, I32(at)])) for at in range(4)
                )
                tile = Tile(self, shape, build.add(a, a_offset), build.add(b, b_offset))
                sums = add(tile, self._load(self._places(addend_row, item, lane, shape)))
                self._store(sums, self._places(I64(0), item, lane, shape))

            build.repeat(I64(table.value_type.count), one_tile)

        build.repeat(I64(product.depth), one_step, depth)
