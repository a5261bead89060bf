"""A routine's way to its operands: it finds their rows, and unpacks the factors."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.matrix import row_address
from fastgcn.codegen.products.bundles import DOUBLE, SINGLE, Array, Bundle
from fastgcn.codegen.products.decoding import decoded, decoded_scale
from fastgcn.machine.formats import FORMATS, Format
from fastgcn.machine.matrix import Product
from fastgcn.machine.registers import LANES
from fastgcn.native.llvm import I32, I64, vector_of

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


class Operands:
    """The worker has the addresses of their rows, after those of D."""

    def __init__(self, frame: Frame, product: Product) -> None:
        self._frame, self.build, self.host, self.product = frame, frame.build, frame.host, product
        self.result = DOUBLE if product.a == "f64" else SINGLE
        self.unpacked_lanes = min(product.span, _UNPACKED_LANES)
        a_row = product.result_rows
        self.c_row, extra = a_row + product.addend_rows.start, a_row + product.addend_rows.stop
        a_scale, b_scale = (extra, extra + 1) if product.scaled else (None, None)
        self.a = Factor(FORMATS[product.a], product.items, a_row, a_scale)
        self.b = Factor(FORMATS[product.b], product.items << product.sparse, a_row + product.a_rows, b_scale)
        self.indices = self._unpacked_indices(extra) if product.sparse else None

    def array(self, factor: Factor, element: Any) -> Array:
        return Array(self.build, element, factor.items * LANES)

    def place(self, row: Any, lane: Any, lanes: int) -> Any:
        build = self.build
        first = build.pointer(build.load(row_address(self._frame, row)), 0, I32)
        return build.pointer(build.gep(first, [lane]), 0, vector_of(I32, lanes))

    def _dwords(self, row: Any, lane: Any) -> Bundle:
        return Bundle(self.build, [self.build.load(self.place(row, lane, self.unpacked_lanes), align=4)])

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
                visit(self._dwords(self.build.add(number, I64(self.c_row)), I64(lane)).viewed(SINGLE))

        self.build.repeat(I64(self.product.result_rows), one_row)
