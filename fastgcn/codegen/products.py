"""Builds the routine for one matrix product. There are dozens, so each is compiled when it is first needed.

A routine unpacks A and B into plain arrays by `k`, and then goes over D in tiles that fit the host's
registers: a few rows, each with an element of A in all lanes, times a few vectors of columns of B.
"""

import itertools
from collections.abc import Sequence
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.matrix import ROUTINE, row_address
from fastgcn.ir.float_rules import HOST_FLUSH, Rounding
from fastgcn.machine.host import HostTarget
from fastgcn.machine.matrix import Product
from fastgcn.machine.registers import LANES
from fastgcn.native.float_control import enter_float_environment, read_float_control, write_float_control
from fastgcn.native.host import target_machine
from fastgcn.native.llvm import I32, I64, constant, like, shuffle

_TILE_ROWS, _TILE_VECTORS = 4, 2  # eight sums at a time hide the latency of two FMA units
_F16, _F32, _F64 = ir.HalfType(), ir.FloatType(), ir.DoubleType()
_SMALLEST_F16, _SMALLEST_F32 = 2.0**-14, 2.0**-126

Tile = list[Any]


def _zero_below(frame: Frame, vector: Any, smallest: float) -> Any:
    build = frame.build
    magnitude = build.intrinsic("fabs", vector)
    zero = build.fmul(vector, constant(vector.type, 0.0))
    return build.select(build.fcmp_ordered("<", magnitude, constant(vector.type, smallest)), zero, vector)


def _widened_halves(frame: Frame, dwords: Any, in_pairs: bool) -> list[Any]:
    """Two vectors of f32: the f16 numbers in their order, or else the lower of each dword and the upper."""
    build, count, singles = frame.build, dwords.type.count, like(dwords, _F32)
    if frame.host.converts_halves:
        halves = build.bitcast(dwords, ir.VectorType(_F16, 2 * count))
        parts = (shuffle(build, halves, halves, range(at, at + count)) for at in (0, count))
        first, second = (build.fpext(part, singles) for part in parts)
        if in_pairs:
            return [first, second]
        return [shuffle(build, first, second, range(half, 2 * count, 2)) for half in (0, 1)]

    def bits(number: int) -> Any:
        return constant(dwords.type, number)

    def widened(at_top: Any) -> Any:
        moved = build.and_(build.ashr(at_top, bits(3)), bits(0x8FFFE000))
        special = build.icmp_unsigned(">=", build.and_(at_top, bits(0x7FFF0000)), bits(0x7C000000))
        scaled = build.bitcast(build.select(special, build.or_(moved, bits(0x7F800000)), moved), singles)
        return build.fmul(scaled, constant(singles, 2.0**112))

    lower, upper = widened(build.shl(dwords, bits(16))), widened(dwords)
    if not in_pairs:
        return [lower, upper]
    order = [lane + half for lane in range(count) for half in (0, count)]
    return [shuffle(build, lower, upper, order[at : at + count]) for at in (0, count)]


class _Routine:
    def __init__(self, frame: Frame, product: Product) -> None:
        self._frame, self._product, self._build = frame, product, frame.build
        self._dwords = product.result_bits // 32
        self._lanes = min(frame.host.lanes // self._dwords, product.size)
        self._vector = ir.VectorType(_F64 if self._dwords == 2 else _F32, self._lanes)
        self._span = product.size * product.blocks  # elements of A or B with one `k`
        a_rows = product.items * product.item_bits // 32
        self._a_row, self._b_row = product.result_rows, product.result_rows + a_rows
        self._c_row = self._b_row + (a_rows << product.sparse)
        self._a, self._b = (self._array(product.depth << shift) for shift in (0, product.sparse))
        # Sums of products of normal f16 numbers are never denormal.
        self._flushes_sums = product.flushes and product.item_bits != 16

    def _array(self, depth: int) -> Any:
        array = self._build.alloca(self._vector.element, depth * self._span)
        array.align = 64
        return array

    def _at(self, base: Any, offset: Any, kind: Any = None) -> Any:
        place = self._build.gep(base, [I64(offset) if isinstance(offset, int) else offset])
        return self._build.bitcast(place, kind.as_pointer()) if kind else place

    def _row(self, index: Any) -> Any:
        return self._at(self._build.load(row_address(self._frame, index)), 0, I32)

    def _rows_of(self, first_row: int, item: Any, lane: Any) -> list[Any]:
        build = self._build
        first = build.add(build.mul(item, I64(self._dwords)), I64(first_row))
        return [self._at(self._row(build.add(first, I64(at))), lane) for at in range(self._dwords)]

    def _load(self, rows: list[Any], lane: int) -> Any:
        build, words = self._build, like(self._vector(None), I32)
        parts = [build.load(self._at(row, lane, words), align=4) for row in rows]
        order = [lane + self._lanes * at for lane in range(self._lanes) for at in range(self._dwords)]
        return build.bitcast(shuffle(build, parts[0], parts[-1], order), self._vector)

    def _store(self, vector: Any, rows: list[Any], lane: int) -> None:
        build, count = self._build, self._lanes * self._dwords
        words = build.bitcast(vector, ir.VectorType(I32, count))
        for at, row in enumerate(rows):
            part = shuffle(build, words, words, range(at, count, self._dwords))
            build.store(part, self._at(row, lane, part.type), align=4)

    def _flushed(self, vector: Any, wanted: bool) -> Any:
        is_left_to_host = self._frame.host.is_x86
        return _zero_below(self._frame, vector, _SMALLEST_F32) if wanted and not is_left_to_host else vector

    def _unpack(self, first_row: int, items: int, array: Any, in_pairs: bool = False) -> None:
        """`in_pairs` leaves each lane's two f16 items side by side."""
        build, product = self._build, self._product
        per_row = 2 if product.item_bits == 16 else 1

        def unpack_row(number: Any) -> None:
            rows = self._rows_of(first_row, number, I64(0))
            start = self._at(array, build.mul(number, I64(per_row * self._span)))
            for lane in range(0, LANES, self._lanes):
                vectors = [self._flushed(self._load(rows, lane), self._flushes_sums)]
                if per_row == 2:
                    dwords = build.bitcast(vectors[0], like(vectors[0], I32))
                    vectors = [
                        _zero_below(self._frame, v, _SMALLEST_F16) if product.flushes else v
                        for v in _widened_halves(self._frame, dwords, in_pairs)
                    ]
                run, position = divmod(lane, self._span)
                for at, vector in enumerate(vectors):
                    offset = 2 * position + at * self._lanes if in_pairs else position + at * self._span
                    offset += run * items * self._span
                    build.store(vector, self._at(start, offset, self._vector), align=4)

        build.repeat(I64(items // per_row), unpack_row)

    def _tile_table(self, rows: int, vectors: int) -> Any:
        """For each tile its first item and lane, and where it starts in A and in B."""
        product, entries = self._product, []
        for item in range(0, product.result_items, rows):
            for lane in range(0, LANES, vectors * self._lanes):
                block, row, column = product.element_at(item, lane)
                entries.append([item, lane, block * product.size + row, block * product.size + column])
        kind = ir.ArrayType(ir.ArrayType(I64, 4), len(entries))
        table = ir.GlobalVariable(self._build.module, kind, "tiles")
        table.initializer, table.global_constant, table.linkage = kind(entries), True, "internal"
        return table

    def _factors(self, k: int, a_starts: Sequence[Any], b_start: Any, vectors: int) -> list[tuple[Any, Any]]:
        build, product = self._build, self._product

        @cache
        def b_vector(start: Any, number: int) -> Any:
            offset = (k // 2 * 4 if product.sparse else k) * self._span + number * self._lanes
            return build.load(self._at(start, offset, self._vector), align=4)

        factors = []
        for a_start in a_starts:
            a = self._frame.vectors.splat(self._element_of_a(k, a_start))
            start = self._at(b_start, self._sparse_offset(k, a_start)) if product.sparse else b_start
            factors += [(a, b_vector(start, number)) for number in range(vectors)]
        return factors

    def _element_of_a(self, k: int, a_start: Any) -> Any:
        together = 2 if self._product.item_bits == 16 else 1
        start = self._at(self._a, self._build.mul(a_start, I64(together)))
        return self._build.load(self._at(start, (k - k % together) * self._span + k % together))

    def _sparse_offset(self, k: int, a_start: Any) -> Any:
        build, (run, item) = self._build, divmod(k, self._product.items)
        indices = self._at(self._row(I64(self._c_row + self._product.result_rows)), a_start)
        index = build.and_(build.lshr(build.load(self._at(indices, run * self._span)), I32(2 * item)), I32(3))
        return build.mul(build.zext(index, I64), I64(self._span))

    def _fused(self, factors: list[tuple[Any, Any]], sums: Tile) -> Tile:
        results = [self._build.intrinsic("fma", *ab, c) for ab, c in zip(factors, sums, strict=True)]
        return [self._flushed(result, self._flushes_sums) for result in results]

    def _added(self, left: Tile, right: Tile) -> Tile:
        sums = itertools.starmap(self._build.fadd, zip(left, right, strict=True))
        return [self._flushed(total, self._flushes_sums) for total in sums]

    def _group_sum(self, ks: range, factors_at: Any, zeros: Tile) -> Tile:
        product = self._product
        # A product of two f16 numbers is exact, so fusing it into the sum of a pair changes nothing.
        if product.pairwise and len(ks) > (2 if product.item_bits == 16 else 1):
            parts = ks[: len(ks) // 2], ks[len(ks) // 2 :]
            return self._added(*(self._group_sum(part, factors_at, zeros) for part in parts))
        sums = zeros
        for k in ks:
            sums = self._fused(factors_at(k), sums)
        return sums

    def _tile(self, entry: Sequence[Any], rows: int, vectors: int) -> None:
        build, product, (item, lane, a_start, b_start) = self._build, self._product, entry
        a_starts = [build.add(a_start, I64(product.element_at(row, 0)[1])) for row in range(rows)]
        b_start = self._at(self._b, b_start)

        def factors_at(k: int) -> list[tuple[Any, Any]]:
            return self._factors(k, a_starts, b_start, vectors)

        def places(first_row: int) -> list[tuple[list[Any], int]]:
            starts = [self._rows_of(first_row, build.add(item, I64(row)), lane) for row in range(rows)]
            return [(start, number * self._lanes) for start in starts for number in range(vectors)]

        def c_tile() -> Tile:
            return [self._flushed(self._load(*place), product.flushes) for place in places(self._c_row)]

        if product.group:
            zeros = [constant(self._vector, 0.0)] * (rows * vectors)
            sums: Tile = []
            for first in range(0, product.depth, product.group):
                group = self._group_sum(range(first, first + product.group), factors_at, zeros)
                sums = self._added(sums or c_tile(), group)
        else:
            sums = self._group_sum(range(product.depth), factors_at, c_tile())
        for vector, place in zip(sums, places(0), strict=True):
            self._store(vector, *place)

    def _compute(self) -> None:
        build, product = self._build, self._product
        rows, vectors = min(_TILE_ROWS, product.result_items), min(_TILE_VECTORS, product.size // self._lanes)
        table = self._tile_table(rows, vectors)

        def tile(number: Any) -> None:
            entry = [build.load(build.gep(table, [I32(0), number, I32(at)])) for at in range(4)]
            self._tile(entry, rows, vectors)

        build.repeat(I64(table.value_type.count), tile)

    def emit(self) -> None:
        """The caller's float environment is left as it was."""
        build, product = self._build, self._product
        wanted = Rounding.NEAREST_EVEN | (HOST_FLUSH if product.flushes and self._frame.host.is_x86 else 0)
        differs = build.icmp_unsigned("!=", self._frame.state.load("float_environment"), I64(wanted))
        saved = build.alloca(I32)
        with build.if_then(differs):
            build.store(read_float_control(build, self._frame.host), saved)
            enter_float_environment(build, self._frame.host, I32(wanted))
        self._unpack(self._a_row, product.items, self._a, in_pairs=product.item_bits == 16)
        self._unpack(self._b_row, product.items << product.sparse, self._b)
        self._compute()
        with build.if_then(differs):
            write_float_control(build, self._frame.host, build.load(saved))
        build.ret_void()


def compile_product(product: Product, host: HostTarget) -> bytes:
    """An object file with the function `product`. The caller holds the translation lock."""
    module = ir.Module()
    module.triple = host.triple
    # A host without FMA calls the C library, which takes stubs that llvmlite leaves no room for.
    module.add_named_metadata("llvm.module.flags", [I32(7), "RtLibUseGOT", I32(1)])
    function = ir.Function(module, ROUTINE, "product")
    function.attributes.add("nounwind")
    frame = Frame(function.append_basic_block(), host, function.args[0], I64(0))
    with frame.loop.with_chunk(min(host.lanes * 32 // product.result_bits, product.size)):
        _Routine(frame, product).emit()
    with llvm.parse_assembly(str(module)) as parsed:
        parsed.verify()
        return target_machine(host).emit_object(parsed)
