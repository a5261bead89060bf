"""The memory operations of the lane IR.

A step whose lanes are contiguous, all equal, or at least within one buffer is checked and moved with a
few vector instructions. Anything else, faults included, goes lane by lane through `routines.py`.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from llvmlite import ir

from fastgcn.codegen import lane_moves
from fastgcn.codegen.addressing import Addresses, mapped_at
from fastgcn.codegen.frame import LIKELY, Row, as_value, frame
from fastgcn.codegen.lanes import EMITTERS, INTEGER_EMITTERS, ballot, emits, in_step
from fastgcn.ir import ops
from fastgcn.machine.layouts import Worker
from fastgcn.machine.memory import WINDOWS, Access, Action, Atomic, Space, access_code
from fastgcn.native.llvm import I8, I32, I64, constant
from fastgcn.native.processor import processor

EVEN = (1, 1)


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

    def unless_idle(self, mask: Any, values: list[Any]) -> None:
        here = frame()
        with self.attempt() as otherwise:
            here.proceed_if(here.builder.icmp_unsigned("==", here.bitmask(mask), I64(0)), otherwise, (1, 4))
            self.done(values)

    def join(self) -> list[Any]:
        build = frame().builder
        self._apart.close()
        build.position_at_end(self._joined)
        results = [build.phi(value.type) for value in self._arrivals[0][1]]
        for block, values in self._arrivals:
            for result, value in zip(results, values, strict=True):
                result.add_incoming(value, block)
        return results


def call_routine(name: str, *args: Any, failure: Any = None) -> None:
    """Routines take the worker first, and return nonzero after a fault."""
    here, build = frame(), frame().builder
    words = [I64(arg) if isinstance(arg, int) else build.zext(arg, I64) for arg in args]
    signature = ir.FunctionType(I64, [I64] * (1 + len(args)))
    routine = build.inttoptr(build.load(here.field(name)), signature.as_pointer())
    failed = build.call(routine, [build.ptrtoint(here.worker, I64), *words])
    here.proceed_if(build.icmp_unsigned("==", failed, I64(0)), failure or here.failure())


def _stage(low: Any, high: Any, dwords: Any) -> None:
    here = frame()
    here.worker_row("low")[here.lane], here.worker_row("high")[here.lane] = low, high
    for index, dword in enumerate(dwords):
        here.worker_row("data", index)[here.lane] = dword


def _lane_by_lane(where: Addresses, code: int, at: Any, dwords: Any = ()) -> None:
    here = frame()
    failure = None if where.in_window else here.failure_in_order()
    _stage(*where.low_and_high(), dwords)
    active = here.builder.shl(here.bitmask(where.mask), here.lane)
    call_routine("access_routine", code, at, where.base, active, failure=failure)


def _stride_if_contiguous(size: int, form: dict[str, Any]) -> int | None:
    """The stride that makes indices contiguous, unless another is expected."""
    stride, rest = divmod(size, 1 << form.get("shift", 0))
    return stride if not rest and form.get("stride") in (None, stride) else None


@emits(ops.LOAD)
def load(
    space: Space, size: int, base: Any, index: Any, high: Any, mask: Any, at: Any, **form: Any
) -> list[Any]:
    """`form` is as in `optimiser/indexing.py`. The interpreter gives none."""
    here, access, expected = frame(), Access(space, size), form.get("stride")
    where = Addresses(space, base, index, high, mask, False, **form)
    stride, weights = _stride_if_contiguous(size, form), EVEN if expected is None else LIKELY
    where.prepare(0 if expected == 0 else stride)
    paths = Paths()

    # The first two paths also read for inactive lanes, which is harmless within a buffer.
    if stride is not None:
        with paths.attempt() as otherwise:
            pointer = where.evenly_spaced(stride, size * here.step, otherwise, weights)
            if not where.in_window:
                lane_moves.prefetch(pointer, size)
            paths.done(lane_moves.contiguous(pointer, size))
    if expected == 0 or not form:
        with paths.attempt() as otherwise:
            pointer = where.evenly_spaced(0, size, otherwise, weights)
            paths.done(lane_moves.broadcast(pointer, size, not where.in_window))
    if expected is None or expected not in (0, stride):
        paths.unless_idle(where.mask, [constant(here.vector(I32), 0)] * access.dwords)
        with paths.attempt() as otherwise:
            paths.done(lane_moves.gathered(*where.scattered(max(size, 4), otherwise), where.mask, size))
    _lane_by_lane(where, access_code(access, Action.LOAD), at)
    paths.done([here.worker_row("data", dword)[here.lane] for dword in range(access.dwords)])
    return paths.join()


def store_run(
    space: Space,
    pointer: Any,
    dwords: list[Any],
    size: int,
    mask: Any,
    is_private: Callable[[], Any],
    paths: Paths,
    otherwise: Any,
) -> None:
    """Store for contiguous lanes, or go on `otherwise` if there is no quick way to skip the inactive."""
    here, build = frame(), frame().builder
    if space is Space.LDS and size <= 4:
        lane_moves.store_blended(pointer, dwords[0], size, mask)
        paths.done([])
        return
    if size == 4 and processor().lanes == 16:  # only AVX-512 masks a store at no cost
        lane_moves.prefetch(pointer, size)
        lane_moves.store_masked(pointer, dwords[0], mask)
        paths.done([])
        return
    with paths.attempt() as some_idle:
        is_full = build.icmp_unsigned("==", here.bitmask(mask), I64((1 << here.step) - 1))
        here.proceed_if(is_full, some_idle, (8, 1))
        lane_moves.store_contiguous(pointer, dwords, size, space >= WINDOWS)
        paths.done([])
    if size == 4 and space is Space.GLOBAL:
        with paths.attempt() as shared:
            here.proceed_if(is_private(), shared, EVEN)
            lane_moves.store_blended(pointer, dwords[0], size, mask)
            paths.done([])
    if size == 4 and processor().has("avx"):
        paths.unless_idle(mask, [])
        lane_moves.store_masked(pointer, dwords[0], mask)
        paths.done([])
    else:
        build.branch(otherwise)


@emits(ops.STORE)
def store(
    space: Space, size: int, base: Any, index: Any, high: Any, mask: Any, *data: Any, at: Any, **form: Any
) -> None:
    here, expected = frame(), form.get("stride")
    where = Addresses(space, base, index, high, mask, True, **form)
    dwords, stride = [here.spread(as_value(dword)) for dword in data], _stride_if_contiguous(size, form)
    where.prepare(stride)
    paths = Paths()

    paths.unless_idle(where.mask, [])
    if stride is not None:
        with paths.attempt() as otherwise:
            pointer = where.evenly_spaced(
                stride, size * here.step, otherwise, EVEN if expected is None else LIKELY
            )
            store_run(space, pointer, dwords, size, where.mask, where.is_private, paths, otherwise)
    if expected is None or expected not in (0, stride):
        with paths.attempt() as otherwise:
            lane_moves.scatter(*where.scattered(size, otherwise), where.mask, dwords, size)
            paths.done([])
    _lane_by_lane(where, access_code(Access(space, size), Action.STORE), at, dwords)
    paths.done([])
    paths.join()


@emits(ops.UPDATE)
def update(kind: int, base: Any, index: Any, limit: Any, mask: Any, value: Any, at: Any) -> None:
    here, atomic = frame(), Atomic(kind)
    where, dwords = Addresses(Space.LDS, base, index, limit, mask, True), [here.spread(as_value(value))]
    paths = Paths()
    if mask is not True:
        paths.unless_idle(where.mask, [])
    with paths.attempt() as otherwise:
        op, harmless = ops.UPDATES[atomic]
        pointer, offsets = where.scattered(4, otherwise)
        operands = as_value(value) if mask is True else EMITTERS[ops.SELECT](where.mask, dwords[0], harmless)
        combine = partial(INTEGER_EMITTERS[op], here.builder)
        lane_moves.update(pointer, here.builder.and_(offsets, where.mask), operands, combine)
        paths.done([])
    _lane_by_lane(where, access_code(Access(Space.LDS, 4, atomic), Action.ATOMIC), at, dwords)
    paths.done([])
    paths.join()


@emits(ops.ATOMIC)
def atomic(
    code: Any, base: Any, low: Any, high: Any, mask: Any, *operands: Any, at: Any, results: int = 2
) -> list[Row]:
    here = frame()
    for lane in here.steps():
        _stage(in_step(low, lane), in_step(high, lane), [in_step(operand, lane) for operand in operands])
        active = ballot(in_step(mask, lane))
    call_routine("access_routine", code, at, base, active)
    rows = [here.new_row() for _ in range(results)]
    for lane in here.steps() if rows else ():
        for index, row in enumerate(rows):
            row[lane] = here.worker_row("data", index)[lane]
    return rows


@emits(ops.OBSERVE)
def observe(code: Any, detail: Any, base: Any, low: Any, high: Any, mask: Any) -> None:
    for lane in frame().steps():
        _stage(in_step(low, lane), in_step(high, lane), ())
        active = ballot(in_step(mask, lane))
    call_routine("observe_routine", code, detail, base, active)


@emits(ops.SCALAR_LOAD)
def scalar_load(count: int, address: Any, in_range: Any, at: Any) -> list[Any]:
    here, build, paths = frame(), frame().builder, Paths()
    (start, end, to_host), in_range = mapped_at(address, writing=False), as_value(in_range)
    with paths.attempt() as otherwise:
        here.proceed_if(build.icmp_unsigned(">=", in_range, I32(4 * count)), otherwise)
        here.proceed_if(build.icmp_signed(">=", address, start), otherwise)
        here.proceed_if(build.icmp_signed("<=", address, build.sub(end, I64(4 * count))), otherwise)
        paths.done([build.inttoptr(build.add(address, to_host), I8.as_pointer())])
    call_routine("scalar_load_routine", at, address, count, in_range)
    paths.done([here.pointer(here.worker, Worker.layout["data"].offset, I8)])
    (source,) = paths.join()
    return [build.load(here.pointer(source, 4 * index, I32), align=1) for index in range(count)]


@emits(ops.FENCE)
def fence() -> None:
    frame().builder.fence("seq_cst")
