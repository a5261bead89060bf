"""The interpreter's loads and stores, which deal with a whole wavefront at once.

One micro-op finds how the lanes' addresses are spaced. Each access that uses them then takes the first way
that fits: with one bounds check for all lanes, with one for each, or through `memory/slow_path.py`.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

from llvmlite import ir

from fastgcn.codegen import lane_moves
from fastgcn.codegen.addressing import Bounds, mapped_at, require_within
from fastgcn.codegen.paths import Paths
from fastgcn.codegen.prefetching import prefetch
from fastgcn.codegen.vectors import Row
from fastgcn.interpreter.forms import Leaf, Statement
from fastgcn.interpreter.operands import MicroOp
from fastgcn.ir import ops
from fastgcn.machine.memory import SCRATCH, Space
from fastgcn.machine.registers import LANES, RUN
from fastgcn.native.llvm import EVEN, I1, I8, I32, I64, as_value, call, numbers, suffix

# The offsets of a spacing's fields: the least address, the distance from there to the greatest, the stride
# within all runs of lanes, and the distance to each run's first lane.
_LEAST, _SPAN, _STRIDE, _RUNS = 0, 8, 12, 16
_NONE = I32(-1)  # as the span or the stride
_MAX_STRIDE = 16
_FEW_LANES = 12  # are quicker one by one


def _element(build: Any, row: Row, lane: Any) -> Any:
    return build.load(row.pointer(lane, I32))


def emit_spacing(words: MicroOp, in_window: bool) -> None:
    """Only evenly spaced addresses take in the inactive lanes. In a window they wrap, so `low` is signed."""
    frame, build, vectors, result = words.frame, words.frame.build, words.frame.vectors, words.place()
    low, high, mask = map(words.operand, (Leaf.ROW, Leaf.ROW, Leaf.MASK))
    least_of, greatest_of = ("smin", "smax") if in_window else ("umin", "umax")
    paths, runs = Paths(frame), [I64(lane) for lane in range(0, LANES, RUN)]

    def record(least: Any, upper: Any, span: Any, stride: Any) -> None:
        words.store(build.pointer(result, _LEAST, I8), frame.emit(ops.PACK, least, upper))
        words.store(build.pointer(result, _SPAN, I8), span)
        words.store(build.pointer(result, _STRIDE, I8), stride)
        paths.done([])

    def combined(name: str, values: list[Any]) -> Any:
        return reduce(partial(build.intrinsic, name), values)

    with frame.loop.with_chunk(RUN):
        with paths.attempt() as uneven:
            firsts = [_element(build, low, lane) for lane in runs]
            stride = build.sub(_element(build, low, I64(1)), firsts[0])
            build.proceed_if(build.icmp_unsigned("<=", stride, I32(_MAX_STRIDE)), uneven, EVEN)
            steps = build.mul(vectors.splat(stride), numbers(range(RUN)))
            errors = [
                build.xor(low[lane], build.add(vectors.splat(first), steps))
                for lane, first in zip(runs, firsts, strict=True)
            ]
            upper = I32(0) if in_window else _element(build, high, I64(0))
            errors += [build.xor(high[lane], vectors.splat(upper)) for lane in runs if not in_window]
            build.proceed_if(vectors.all_zero(reduce(build.or_, errors)), uneven, EVEN)
            least, last = combined(least_of, firsts), combined(greatest_of, firsts)
            greatest = build.add(last, build.mul(stride, I32(RUN - 1)))
            build.proceed_if(frame.emit(ops.SLE if in_window else ops.ULE, last, greatest), uneven)
            for number, first in enumerate(firsts):
                words.store(build.pointer(result, _RUNS + 4 * number, I8), build.sub(first, least))
            record(least, upper, build.sub(greatest, least), stride)
        with paths.attempt() as unknown:
            active = mask.word()
            is_dense = build.icmp_unsigned(">", build.intrinsic("ctpop", active), I64(_FEW_LANES))
            build.proceed_if(is_dense, unknown, EVEN)
            leader, bits = build.lowest_lane(active, LANES), [mask[lane] for lane in runs]
            upper = I32(0) if in_window else _element(build, high, leader)
            if not in_window:
                errors = [build.xor(high[lane], vectors.splat(upper)) for lane in runs]
                build.proceed_if(vectors.all_zero(reduce(build.or_, map(build.and_, errors, bits))), unknown)
            spare = vectors.splat(_element(build, low, leader))
            values = [
                build.select(vectors.truth(bit), low[lane], spare)
                for lane, bit in zip(runs, bits, strict=True)
            ]
            least, greatest = (
                call(build, f"llvm.vector.reduce.{name}.{suffix(spare.type)}", I32, combined(name, values))
                for name in (least_of, greatest_of)
            )
            record(least, upper, build.sub(greatest, least), _NONE)
    record(I32(0), I32(0), _NONE, _NONE)
    paths.join()


class Access:
    """Emits the handler of a LOAD, a STORE or an UPDATE."""

    def __init__(self, words: MicroOp, form: Statement) -> None:
        self._words, self._frame, self._build, self._form = words, words.frame, words.frame.build, form
        self._writes, dwords = form.op is not ops.LOAD, range((form.size + 3) // 4)

        def later(leaf: Leaf) -> Callable[[], Any]:
            return words.later(partial(words.operand, leaf))

        self._at, self._code = words.later(as_value), words.later(as_value)
        results = [] if self._writes else [words.operand(Leaf.ROW) for _ in dwords]
        leaves = (Leaf.WIDE_WORD, Leaf.ROW, Leaf.WORD if form.in_window else Leaf.ROW, Leaf.MASK)
        self._base, self._low, self._high, self._mask = map(later, leaves)
        self._data = results or [words.operand(Leaf.ROW) for _ in dwords]
        self._spacing = None if form.op is ops.UPDATE else words.place()

    def emit(self) -> None:
        build, paths = self._build, Paths(self._frame)
        if self._spacing:
            with paths.attempt() as otherwise:
                self._with_one_check(paths, otherwise)
        active = self._mask().word()
        with paths.attempt() as otherwise:
            build.proceed_if(build.icmp_unsigned("==", active, I64(0)), otherwise, (1, 4))
            paths.done([])
        self._by_routine(self._with_a_check_each(paths, active))
        paths.done([])
        paths.join()

    def _field(self, offset: int, kind: Any = I32) -> Any:
        return self._build.load(self._build.pointer(self._spacing, offset, kind))

    def _address(self, base: Any, offset: Any) -> Any:
        address = self._build.add(base, offset)
        return self._build.and_(address, I64(0xFFFFFFFF)) if self._form.in_window else address

    def _space(self) -> Any:
        return self._build.zext(self._build.trunc(self._code(), I8), I64)

    def _bounds(self, address: Any, size: Any, otherwise: Any) -> Bounds:
        frame, build = self._frame, self._build
        if not self._form.in_window:
            return mapped_at(frame, address, size, self._writes, otherwise, self._at())
        length, to_host = (
            build.load(build.gep(frame.state.field(name), [self._space()]))
            for name in ("window_size", "window_address")
        )
        bounds = Bounds(I64(0), build.intrinsic("umin", length, build.zext(self._high(), I64)), to_host)
        require_within(frame, bounds, address, size, otherwise)
        return bounds

    def _with_one_check(self, paths: Paths, otherwise: Any) -> None:
        build, size, span = self._build, self._form.size, self._field(_SPAN)
        build.proceed_if(build.icmp_signed(">=", span, I32(0)), otherwise, (4, 1))
        address = self._address(self._base(), self._field(_LEAST, I64))
        reach = build.add(build.zext(span, I64), I64(max(size, 4)))  # a gather reads whole dwords
        bounds = self._bounds(address, reach, otherwise)
        pointer = build.inttoptr(build.add(address, bounds.to_host), I8.as_pointer())
        if self._writes:
            self._store(paths, pointer, bounds)
        else:
            self._load(paths, pointer)

    def _require_stride(self, stride: int, otherwise: Any) -> None:
        self._build.proceed_if(
            self._build.icmp_unsigned("==", self._field(_STRIDE), I32(stride)), otherwise, EVEN
        )

    def _runs(self, pointer: Any) -> Iterator[tuple[Any, Any]]:
        """Emits a loop, and gives each run's first lane and where that points."""
        build, loop = self._build, self._frame.loop
        with loop.with_chunk(RUN):
            for lane in loop.unrolled_chunks() if self._form.size == 4 else loop.chunks():
                entry = build.gep(build.pointer(self._spacing, _RUNS, I32), [build.udiv(lane, I64(RUN))])
                yield lane, build.gep(pointer, [build.zext(build.load(entry), I64)])

    def _load(self, paths: Paths, pointer: Any) -> None:
        frame, build, size, is_shared = self._frame, self._build, self._form.size, not self._form.in_window

        def give(lane: Any, dwords: list[Any]) -> None:
            for row, dword in zip(self._data, dwords, strict=True):
                row[lane] = dword

        with paths.attempt() as otherwise:
            self._require_stride(size, otherwise)
            for lane, place in self._runs(pointer):
                if is_shared:
                    prefetch(frame, place, size)
                give(lane, lane_moves.contiguous(frame, place, size))
            paths.done([])
        with paths.attempt() as otherwise:
            self._require_stride(0, otherwise)
            for lane, place in self._runs(pointer):
                give(lane, lane_moves.broadcast(frame, place, size, is_shared))
            paths.done([])
        least, low, mask = self._field(_LEAST), self._low(), self._mask()
        for lane in frame.loop.chunks():
            offsets = build.sub(low[lane], frame.vectors.spread(least))
            give(lane, lane_moves.gathered(frame, pointer, offsets, mask[lane], size))
        paths.done([])

    def _store(self, paths: Paths, pointer: Any, bounds: Bounds) -> None:
        frame, build, size, active = self._frame, self._build, self._form.size, self._mask().word()
        with paths.attempt() as scattered:
            self._require_stride(size, scattered)
            with paths.attempt() as some_idle:
                build.proceed_if(build.icmp_unsigned("==", active, I64(-1)), some_idle, (4, 1))
                for lane, place in self._runs(pointer):
                    dwords = [row[lane] for row in self._data]
                    lane_moves.store_contiguous(frame, place, dwords, size, not self._form.in_window)
                paths.done([])
            if size != 4:
                build.branch(scattered)
            else:
                self._store_some(pointer, bounds, scattered)
                paths.done([])
        least, low = self._field(_LEAST), self._low()
        with paths.attempt() as idle:
            build.proceed_if(build.icmp_unsigned("!=", active, I64(0)), idle)
            for lane, _ in self._lanes_of(active):
                offset = build.sub(_element(build, low, lane), least)
                self._move(lane, build.gep(pointer, [build.zext(offset, I64)]))
            paths.done([])
        paths.done([])

    def _store_some(self, pointer: Any, bounds: Bounds, otherwise: Any) -> None:
        """Contiguous dwords. Only AVX-512 masks a store at no cost; others need memory that is not shared."""
        frame, build, (data,), mask = self._frame, self._build, self._data, self._mask()
        if not frame.host.has_mask_registers:
            own = (self._space(), I64(Space.LDS)) if self._form.in_window else (bounds.start, I64(SCRATCH))
            build.proceed_if(build.icmp_unsigned("==", *own), otherwise, EVEN)
        for lane, place in self._runs(pointer):
            if frame.host.has_mask_registers:
                lane_moves.store_masked(frame, place, data[lane], mask[lane])
            else:
                lane_moves.store_blended(frame, place, data[lane], 4, mask[lane])

    def _lanes_of(self, active: Any) -> Iterator[tuple[Any, Any]]:
        """Emits a loop, and gives each lane with the mask of those from it on. There must be one."""
        build = self._build
        before, loop = build.block, build.next_block()
        remaining = build.phi(I64)
        yield build.intrinsic("cttz", remaining, I1(1)), remaining
        following = build.and_(remaining, build.sub(remaining, I64(1)))
        remaining.add_incoming(active, before)
        remaining.add_incoming(following, build.block)
        build.proceed_if(build.icmp_unsigned("==", following, I64(0)), loop, (1, 15))

    def _move(self, lane: Any, pointer: Any) -> None:
        """With one access, so that other threads never see half of it."""
        build, form, kind = self._build, self._form, lane_moves.lane_type(self._form.size)
        place, is_wide = build.pointer(pointer, 0, kind), form.size > 4
        if not self._writes:
            value = build.load(place, align=1, volatile=True)
            for index, row in enumerate(self._data):
                dword = build.extract_element(value, I32(index)) if is_wide else build.zext(value, I32)
                build.store(dword, row.pointer(lane, I32))
            return
        dwords = [_element(build, row, lane) for row in self._data]
        if form.op is ops.UPDATE:
            value = self._frame.emit(ops.UPDATES[form.atomic][0], build.load(place, align=1), *dwords)
        elif is_wide:
            value = kind(ir.Undefined)
            for index, dword in enumerate(dwords):
                value = build.insert_element(value, dword, I32(index))
        else:
            value = build.trunc(dwords[0], kind)
        build.store(value, place, align=1, volatile=True)

    def _with_a_check_each(self, paths: Paths, active: Any) -> Any:
        """As long as lanes stay in the first one's buffer. Gives the mask of those that are left to do."""
        frame, build, size = self._frame, self._build, I64(self._form.size)
        base, low, high, rest = self._base(), self._low(), self._high(), Paths(frame)

        def address_of(lane: Any) -> Any:
            upper = I32(0) if self._form.in_window else _element(build, high, lane)
            return self._address(base, frame.emit(ops.PACK, _element(build, low, lane), upper))

        with rest.attempt() as outside:
            bounds = self._bounds(address_of(build.lowest_lane(active, LANES)), size, outside)
            room = build.sub(build.sub(bounds.end, bounds.start), size)
            with rest.attempt() as stray:
                for lane, remaining in self._lanes_of(active):
                    # The routine gives whole rows, so it reads all lanes again.
                    address, left = address_of(lane), remaining if self._writes else active
                    build.proceed_if(build.icmp_unsigned("<=", build.sub(address, bounds.start), room), stray)
                    self._move(lane, build.inttoptr(build.add(address, bounds.to_host), I8.as_pointer()))
                paths.done([])
            rest.done([left])
        rest.done([active])
        return rest.join()[0]

    def _by_routine(self, active: Any) -> None:
        frame, build = self._frame, self._build
        staged = [frame.worker_row("data", index) for index in range(len(self._data))]
        copies = [(self._low(), frame.worker_row("low")), (self._high(), frame.worker_row("high"))]
        self._copy(copies + list(zip(self._data, staged, strict=True)) if self._writes else copies)
        self._words.may_fail()
        failed = frame.state.call(
            frame.state.load("access_routine"), self._code(), self._at(), self._base(), active
        )
        build.proceed_if(build.icmp_unsigned("==", failed, I64(0)), frame.exits.fault())
        if not self._writes:
            self._copy(list(zip(staged, self._data, strict=True)))

    def _copy(self, pairs: list[tuple[Any, Row]]) -> None:
        for lane in self._frame.loop.chunks():
            for source, destination in pairs:
                destination[lane] = self._frame.in_chunk(source)
