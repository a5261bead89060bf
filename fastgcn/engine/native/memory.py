"""The memory operations of the lane IR.

A step whose lanes are contiguous, all equal, or at least within one buffer is checked and moved with a
few vector instructions. Anything else, faults included, goes lane by lane through `routines.py`.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from llvmlite import ir

from fastgcn.engine.native.frame import (
    I8,
    I32,
    I64,
    LIKELY,
    Row,
    Verbatim,
    as_value,
    call,
    constant,
    frame,
    is_vector,
    like,
    numbers,
    shuffle,
    suffix,
)
from fastgcn.engine.native.lanes import EMITTERS, ballot, emits, in_step
from fastgcn.ir import ops
from fastgcn.machine.layouts import Mapping, Worker
from fastgcn.machine.memory import MAX_SLOTS, SLOT_SHIFT, WINDOWS, Access, Action, Space, access_code
from fastgcn.machine.structs import size_of

EVEN = (1, 1)


class Bounds(NamedTuple):
    start: Any
    end: Any
    to_host: Any

    def hold(self, address: Any, size: int) -> Any:
        build = frame().builder
        last = build.sub(self.end, I64(size))
        return build.and_(
            build.icmp_signed(">=", address, self.start), build.icmp_signed("<=", address, last)
        )

    def pointer(self, address: Any, kind: Any = I8) -> Any:
        build = frame().builder
        return build.inttoptr(build.add(address, self.to_host), kind.as_pointer())


def _mapped_at(address: Any, writing: bool) -> Bounds:
    here, build = frame(), frame().builder
    slot = build.and_(build.lshr(address, I64(SLOT_SHIFT)), I64(MAX_SLOTS - 1))
    entry = build.gep(here.worker, [build.mul(slot, I64(size_of(Mapping)))])
    names = ("write_start", "write_end", "to_host") if writing else ("start", "end", "to_host")
    offsets = (Worker.layout["memory_map"].offset + Mapping.layout[name].offset for name in names)
    return Bounds(*(build.load(here.pointer(entry, offset, I64)) for offset in offsets))


def _all_zero(vector: Any) -> Any:
    build = frame().builder
    combined = call(build, f"llvm.vector.reduce.or.{suffix(vector.type)}", I32, vector)
    return build.icmp_unsigned("==", combined, I32(0))


class Addresses:
    """Where one step's lanes point. Accesses with the same varying part share the tests of its shape."""

    def __init__(self, space: Space, base: Any, low: Any, high: Any, writing: bool) -> None:
        self.space, self.base, self.writing = space, base, writing
        self.low, self.high = frame().spread(as_value(low)), as_value(high)
        self.in_window = space < WINDOWS
        self.varying_high = is_vector(self.high)

    def _of_lane(self, vector: Any, lane: Any = None) -> Any:
        here = frame()
        if not is_vector(vector):
            return vector
        if lane is not None:
            return here.builder.extract_element(vector, lane)
        return here.shared(("first", vector), lambda: here.builder.extract_element(vector, I32(0)))

    def _origin(self, lane: Any = None) -> Any:
        """What a low part of zero would address."""
        build = frame().builder
        return build.add(self.base, build.shl(build.zext(self._of_lane(self.high, lane), I64), I64(32)))

    def address(self, lane: Any = None) -> Any:
        build, low = frame().builder, self._of_lane(self.low, lane)
        if self.in_window:
            return build.zext(build.add(low, build.trunc(self.base, I32)), I64)
        return build.add(self._origin(lane), build.zext(low, I64))

    def bounds(self, address: Any) -> Bounds:
        here, build = frame(), frame().builder
        if not self.in_window:
            return _mapped_at(address, self.writing)

        def window() -> Bounds:
            size = build.load(here.field("window_size", self.space))
            end = call(build, "llvm.umin.i64", I64, size, build.zext(self.high, I64))
            return Bounds(I64(0), end, build.load(here.field("window_address", self.space)))

        return here.hoisted(("window", self.space, self.high), window)

    def have_stride(self, stride: int) -> Any:
        here, build = frame(), frame().builder

        def spread_of(vector: Any) -> Any:
            return here.shared(
                ("spread", vector), lambda: build.sub(vector, here.splat(self._of_lane(vector)))
            )

        def test() -> Any:
            errors = build.xor(spread_of(self.low), numbers([stride * lane for lane in range(here.step)]))
            regular = _all_zero(build.or_(errors, spread_of(self.high)) if self.varying_high else errors)
            if self.in_window or not stride:
                return regular
            unwrapped = build.icmp_unsigned("<", self._of_lane(self.low), I32(-stride * here.step))
            return build.and_(regular, unwrapped)

        return here.shared(("stride", self.low, self.high, self.in_window, stride), test)

    def scattered(self, size: int, mask: Any, active: Any, otherwise: Any) -> tuple[Any, Any]:
        """A host pointer and each lane's offset from it, if all active lanes are within one buffer."""
        here, build = frame(), frame().builder
        if self.in_window:
            bounds = self.bounds(None)
            start, room = bounds.start, build.sub(bounds.end, I64(size))
            offsets = build.add(self.low, here.splat(build.trunc(self.base, I32)))
        else:
            lane = call(build, f"llvm.cttz.{suffix(active.type)}", active.type, active, ir.IntType(1)(0))
            origin, bounds = self._origin(lane), self.bounds(self.address(lane))
            # The null slot also catches addresses past 48 bits, whose differences could overflow.
            here.proceed_if(bounds.hold(self.address(lane), size), otherwise)
            start = call(build, "llvm.smax.i64", I64, bounds.start, origin)
            last = call(
                build,
                "llvm.smin.i64",
                I64,
                build.sub(bounds.end, I64(size)),
                build.add(origin, I64(2**32 - 1)),
            )
            room = call(build, "llvm.smin.i64", I64, build.sub(last, start), I64(2**31 - 1))
            offsets = build.sub(self.low, here.splat(build.trunc(build.sub(start, origin), I32)))
        here.proceed_if(build.icmp_signed(">=", room, I64(0)), otherwise)
        excess = build.xor(EMITTERS[ops.UMIN](offsets, here.splat(build.trunc(room, I32))), offsets)
        if self.varying_high:
            excess = build.or_(excess, build.xor(self.high, here.splat(self._of_lane(self.high, lane))))
        here.proceed_if(_all_zero(build.and_(excess, mask)), otherwise)
        return bounds.pointer(start), offsets


class Paths:
    """Alternative ways through one access, tried in order, each giving the same number of values."""

    def __init__(self) -> None:
        self._joined = frame().builder.append_basic_block()
        self._arrivals: list[tuple[Any, list[Any]]] = []
        self._apart = ExitStack()  # what is computed between attempts is no more certain than within one
        self._apart.enter_context(frame().side_path())

    @contextmanager
    def attempt(self) -> Iterator[Any]:
        """Yields the basic block of the next attempt."""
        otherwise = frame().builder.append_basic_block()
        with frame().side_path():
            yield otherwise
        frame().builder.position_at_end(otherwise)

    def done(self, values: list[Any]) -> None:
        self._arrivals.append((frame().builder.block, values))
        frame().builder.branch(self._joined)

    def join(self) -> list[Any]:
        build = frame().builder
        self._apart.close()
        build.position_at_end(self._joined)
        results = [build.phi(value.type) for value in self._arrivals[0][1]]
        for block, values in self._arrivals:
            for result, value in zip(results, values, strict=True):
                result.add_incoming(value, block)
        return results


def call_routine(name: str, *args: Any) -> None:
    """Routines take the worker first, and return nonzero after a fault."""
    here, build = frame(), frame().builder
    words = [I64(arg) if isinstance(arg, int) else build.zext(arg, I64) for arg in args]
    signature = ir.FunctionType(I64, [I64] * (1 + len(args)))
    routine = build.inttoptr(build.load(here.field(name)), signature.as_pointer())
    failed = build.call(routine, [build.ptrtoint(here.worker, I64), *words])
    here.proceed_if(build.icmp_unsigned("==", failed, I64(0)), here.failure())


def _stage(low: Any, high: Any, dwords: Any) -> None:
    here = frame()
    here.worker_row("low")[here.lane], here.worker_row("high")[here.lane] = low, high
    for index, dword in enumerate(dwords):
        here.worker_row("data", index)[here.lane] = dword


def _lane_by_lane(where: Addresses, code: int, at: Any, active: Any, dwords: Any = ()) -> None:
    build = frame().builder
    _stage(where.low, where.high, dwords)
    call_routine("access_routine", code, at, where.base, build.shl(active, frame().lane))


def _element_type(size: int) -> Any:
    return ir.IntType(8 * min(size, 4))


@emits(ops.LOAD)
def load(space: Space, size: int, base: Any, low: Any, high: Any, mask: Any, at: Any) -> list[Any]:
    here, build, access = frame(), frame().builder, Access(space, size)
    where, mask = Addresses(space, base, low, high, writing=False), here.spread(as_value(mask))
    element, count, words = _element_type(size), access.dwords, here.vector(I32)
    contiguous, first = where.have_stride(size), where.address()
    bounds, paths = where.bounds(first), Paths()

    # The first two paths ignore the mask: reading for an inactive lane is harmless within a buffer.
    with paths.attempt() as otherwise:
        here.proceed_if(contiguous, otherwise, (3, 1))
        here.proceed_if(bounds.hold(first, size * here.step), otherwise)
        block = build.load(bounds.pointer(first, ir.VectorType(element, count * here.step)), align=1)
        if count > 1:
            orders = [range(index, count * here.step, count) for index in range(count)]
            paths.done([shuffle(build, block, block, order) for order in orders])
        else:
            paths.done([build.zext(block, words) if size < 4 else block])
    with paths.attempt() as otherwise:
        here.proceed_if(where.have_stride(0), otherwise, EVEN if not here.compact else LIKELY)
        here.proceed_if(bounds.hold(first, size), otherwise)
        pointer = bounds.pointer(first)
        scalars = [build.load(here.pointer(pointer, 4 * index, element), align=1) for index in range(count)]
        paths.done([here.splat(build.zext(scalar, I32)) for scalar in scalars])
    active = here.bitmask(mask)
    if not here.compact:
        with paths.attempt() as otherwise:
            here.proceed_if(build.icmp_unsigned("==", active, active.type(0)), otherwise, (1, 8))
            paths.done([constant(words, 0)] * count)
        with paths.attempt() as otherwise:
            pointer, offsets = where.scattered(4 * count, mask, active, otherwise)
            dwords = [_gather(build.gep(pointer, [I64(4 * index)]), offsets, mask) for index in range(count)]
            paths.done([build.and_(dwords[0], constant(words, 256**size - 1))] if size < 4 else dwords)
    _lane_by_lane(where, access_code(access, Action.LOAD), at, active)
    paths.done([here.worker_row("data", index)[here.lane] for index in range(count)])
    return paths.join()


def _gather(pointer: Any, offsets: Any, mask: Any) -> Any:
    here, build = frame(), frame().builder

    def gather(offsets: Any, mask: Any) -> Any:
        kind = like(offsets, I8.as_pointer())
        places = Verbatim(build, kind, "getelementptr i8, {0}, {1}", pointer, offsets)
        name = f"llvm.masked.gather.{suffix(offsets.type)}.v{kind.count}p0"
        return call(build, name, offsets.type, places, I32(1), here.truth(mask), constant(offsets.type, 0))

    return here.piecewise(gather, offsets, mask)


def _interleaved(dwords: list[Any]) -> Any:
    build, step = frame().builder, frame().step
    if len(dwords) == 1:
        return dwords[0]
    padded = [*dwords, dwords[0], dwords[0]]
    pairs = [shuffle(build, padded[at], padded[at + 1], range(2 * step)) for at in (0, 2)]
    order = [index * step + lane for lane in range(step) for index in range(len(dwords))]
    return shuffle(build, pairs[0], pairs[1], order)


@emits(ops.STORE)
def store(space: Space, size: int, base: Any, low: Any, high: Any, mask: Any, *data: Any, at: Any) -> None:
    here, build = frame(), frame().builder
    where, mask = Addresses(space, base, low, high, writing=True), here.spread(as_value(mask))
    dwords, active, paths = [here.spread(as_value(dword)) for dword in data], here.bitmask(mask), Paths()

    with paths.attempt() as otherwise:
        here.proceed_if(build.icmp_unsigned("==", active, I64((1 << here.step) - 1)), otherwise, (8, 1))
        here.proceed_if(where.have_stride(size), otherwise, (3, 1))
        first = where.address()
        bounds = where.bounds(first)
        here.proceed_if(bounds.hold(first, size * here.step), otherwise)
        block = build.trunc(dwords[0], here.vector(_element_type(size))) if size < 4 else _interleaved(dwords)
        build.store(block, bounds.pointer(first, block.type), align=1)
        paths.done([])
    with paths.attempt() as otherwise:
        here.proceed_if(build.icmp_unsigned("==", active, active.type(0)), otherwise, (1, 4))
        paths.done([])
    if not here.compact:
        with paths.attempt() as otherwise:
            pointer, offsets = where.scattered(size, mask, active, otherwise)
            _scatter(pointer, offsets, dwords, _element_type(size), active)
            paths.done([])
    _lane_by_lane(where, access_code(Access(space, size), Action.STORE), at, active, dwords)
    paths.done([])
    paths.join()


def _scatter(pointer: Any, offsets: Any, dwords: list[Any], element: Any, active: Any) -> None:
    """Store for each active lane in ascending order. There is at least one."""
    here, build = frame(), frame().builder
    rows = [here.worker_row("low"), *(here.worker_row("data", index) for index in range(len(dwords)))]
    for row, vector in zip(rows, [offsets, *dwords], strict=True):
        row[here.lane] = vector
    initial = build.shl(active, here.lane)
    before, loop = build.block, build.append_basic_block()
    build.branch(loop)
    build.position_at_end(loop)
    remaining = build.phi(I64)
    lane = call(build, "llvm.cttz.i64", I64, remaining, ir.IntType(1)(1))
    offset, *values = (build.load(row.pointer(lane, I32)) for row in rows)
    place = build.gep(pointer, [build.zext(offset, I64)])
    for index, value in enumerate(values):
        build.store(build.trunc(value, element), here.pointer(place, 4 * index, element), align=1)
    rest = build.and_(remaining, build.sub(remaining, I64(1)))
    remaining.add_incoming(initial, before)
    remaining.add_incoming(rest, loop)
    here.proceed_if(build.icmp_unsigned("==", rest, I64(0)), loop, (1, 8))


@emits(ops.ATOMIC)
def atomic(code: Any, base: Any, low: Any, high: Any, mask: Any, *operands: Any, at: Any) -> list[Row]:
    here = frame()
    for lane in here.steps():
        _stage(in_step(low, lane), in_step(high, lane), [in_step(operand, lane) for operand in operands])
        active = ballot(in_step(mask, lane))
    call_routine("access_routine", code, at, base, active)
    results = [here.new_row(), here.new_row()]
    for lane in here.steps():
        for index, result in enumerate(results):
            result[lane] = here.worker_row("data", index)[lane]
    return results


@emits(ops.OBSERVE)
def observe(code: Any, detail: Any, base: Any, low: Any, high: Any, mask: Any) -> None:
    for lane in frame().steps():
        _stage(in_step(low, lane), in_step(high, lane), ())
        active = ballot(in_step(mask, lane))
    call_routine("observe_routine", code, detail, base, active)


@emits(ops.SCALAR_LOAD)
def scalar_load(count: int, address: Any, in_range: Any, at: Any) -> list[Any]:
    here, build, paths = frame(), frame().builder, Paths()
    bounds, in_range = _mapped_at(address, writing=False), as_value(in_range)
    with paths.attempt() as otherwise:
        here.proceed_if(build.icmp_unsigned(">=", in_range, I32(4 * count)), otherwise)
        here.proceed_if(bounds.hold(address, 4 * count), otherwise)
        paths.done([bounds.pointer(address)])
    call_routine("scalar_load_routine", at, address, count, in_range)
    paths.done([here.pointer(here.worker, Worker.layout["data"].offset, I8)])
    (source,) = paths.join()
    return [build.load(here.pointer(source, 4 * index, I32), align=1) for index in range(count)]


@emits(ops.FENCE)
def fence() -> None:
    frame().builder.fence("seq_cst")
