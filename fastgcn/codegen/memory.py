"""The memory operations of the lane IR.

A chunk whose lanes are contiguous, all equal, or at least within one buffer is checked and moved with a
few vector instructions. Anything else, faults included, goes lane by lane through `memory/slow_path.py`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastgcn.codegen import lane_moves
from fastgcn.codegen.addressing import Addresses, mapped_at
from fastgcn.codegen.atomics import QuickAtomic, has_quick_way
from fastgcn.codegen.frame import Frame, emits
from fastgcn.codegen.lanes import INTEGER_EMITTERS
from fastgcn.codegen.paths import Paths
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.ir.immediates import Indexed
from fastgcn.machine.layouts import Worker
from fastgcn.machine.memory import OF_THE_GROUP, WINDOWS, Access, Action, Space, access_code, access_of
from fastgcn.native.llvm import EVEN, I8, I32, I64, as_value, constant


def _call_routine(frame: Frame, name: str, *args: Any, failure: Any = None) -> None:
    """One that returns nonzero after a fault."""
    failed = frame.state.call(frame.state.load(name), *args)
    frame.build.proceed_if(frame.build.icmp_unsigned("==", failed, I64(0)), failure or frame.exits.fault())


def _stage(frame: Frame, low: Any, high: Any, dwords: Any) -> None:
    frame.worker_row("low")[frame.loop.lane], frame.worker_row("high")[frame.loop.lane] = low, high
    for index, dword in enumerate(dwords):
        frame.worker_row("data", index)[frame.loop.lane] = dword


def _lane_by_lane(frame: Frame, where: Addresses, code: int, dwords: Any = ()) -> None:
    is_ordered = not where.in_window and not frame.exits.speculating
    failure = frame.loop.fault_in_order(frame.exits.fault()) if is_ordered else None
    _stage(frame, *where.low_and_high(), dwords)
    active = frame.build.shl(frame.vectors.bitmask(where.mask), frame.loop.lane)
    _call_routine(frame, "access_routine", code, where.at, where.base, active, failure=failure)


@emits(ops.CHECKED_LOAD)
def _load(frame: Frame, *operands: Any, at: Any, **fields: Any) -> list[Any]:
    where = Addresses(frame, Indexed(**fields), operands, at, writing=False)
    access = Access(where.space, where.size)
    idle = [constant(frame.vectors.of(I32), 0)] * access.dwords
    if frame.loop.chunk == 1:
        paths = Paths(frame)
        paths.unless_idle(where.mask, idle)
        with paths.attempt() as otherwise:
            paths.done(lane_moves.of_one_lane(frame, where.alone(otherwise), where.size))
    else:
        paths = _quick_loads(frame, where, idle)
    _lane_by_lane(frame, where, access_code(access, Action.LOAD))
    paths.done([frame.worker_row("data", dword)[frame.loop.lane] for dword in range(access.dwords)])
    return paths.join()


def _quick_loads(frame: Frame, where: Addresses, idle: list[Any]) -> Paths:
    size, stride = where.size, where.contiguous_stride
    where.prepare(0 if where.predicted_stride == 0 else stride)
    paths = Paths(frame)

    # The first two paths also read for inactive lanes, which is harmless within a buffer.
    if stride is not None:
        with paths.attempt() as otherwise:
            pointer = where.evenly_spaced(stride, size * frame.loop.chunk, otherwise)
            if not where.in_window:
                lane_moves.prefetch(frame, pointer, size)
            paths.done(lane_moves.contiguous(frame, pointer, size))
    if where.predicted_stride == 0 or where.is_plain:
        with paths.attempt() as otherwise:
            pointer = where.evenly_spaced(0, size, otherwise)
            paths.done(lane_moves.broadcast(frame, pointer, size, not where.in_window))
    if where.may_scatter:
        paths.unless_idle(where.mask, idle)
        with paths.attempt() as otherwise:
            pointer, offsets = where.scattered(max(size, 4), otherwise)
            paths.done(lane_moves.gathered(frame, pointer, offsets, where.mask, size))
    return paths


def store_run(
    frame: Frame,
    space: Space,
    pointer: Any,
    dwords: list[Any],
    size: int,
    mask: Any,
    is_private: Callable[[], Any],
    paths: Paths,
) -> None:
    """Store for contiguous lanes."""
    build = frame.build
    if space in OF_THE_GROUP and size <= 4:
        lane_moves.store_blended(frame, pointer, dwords[0], size, mask)
        paths.done([])
        return
    if size == 4 and frame.host.has_mask_registers:  # only AVX-512 masks a store at no cost
        lane_moves.prefetch(frame, pointer, size)
        lane_moves.store_masked(frame, pointer, dwords[0], mask)
        paths.done([])
        return
    with paths.attempt() as some_idle:
        is_full = build.icmp_unsigned("==", frame.vectors.bitmask(mask), I64((1 << frame.loop.chunk) - 1))
        build.proceed_if(is_full, some_idle, (8, 1))
        lane_moves.store_contiguous(frame, pointer, dwords, size, space >= WINDOWS)
        paths.done([])
    if size == 4 and space is Space.GLOBAL:
        with paths.attempt() as shared:
            build.proceed_if(is_private(), shared, EVEN)
            lane_moves.store_blended(frame, pointer, dwords[0], size, mask)
            paths.done([])
    paths.unless_idle(mask, [])
    if size == 4 and frame.host.has_masked_store:
        lane_moves.store_masked(frame, pointer, dwords[0], mask)
    else:
        lane_moves.scatter(frame, pointer, size, mask, dwords, size)
    paths.done([])


@emits(ops.CHECKED_STORE)
def _store(frame: Frame, *operands: Any, at: Any, **fields: Any) -> None:
    where = Addresses(frame, Indexed(**fields), operands[:5], at, writing=True)
    space, size, stride = where.space, where.size, where.contiguous_stride
    dwords = [frame.vectors.spread(dword) for dword in operands[5:]]
    is_alone = frame.loop.chunk == 1
    if not is_alone:
        where.prepare(stride)
    paths = Paths(frame)

    paths.unless_idle(where.mask, [])
    if is_alone:
        with paths.attempt() as otherwise:
            lane_moves.store_one_lane(frame, where.alone(otherwise), dwords, size)
            paths.done([])
    elif stride is not None:
        with paths.attempt() as otherwise:
            pointer = where.evenly_spaced(stride, size * frame.loop.chunk, otherwise)
            store_run(frame, space, pointer, dwords, size, where.mask, where.is_private, paths)
    if where.may_scatter and not is_alone:
        with paths.attempt() as otherwise:
            lane_moves.scatter(frame, *where.scattered(size, otherwise), where.mask, dwords, size)
            paths.done([])
    _lane_by_lane(frame, where, access_code(Access(space, size), Action.STORE), dwords)
    paths.done([])
    paths.join()


@emits(ops.LOAD)
def _plain_load(frame: Frame, *operands: Any, **fields: Any) -> list[Any]:
    return _load(frame, None, *operands, **fields)


@emits(ops.STORE)
def _plain_store(frame: Frame, *operands: Any, **fields: Any) -> None:
    _store(frame, None, *operands, **fields)


@emits(ops.UPDATE)
def _update(frame: Frame, *operands: Any, at: Any, **fields: Any) -> None:
    access, (*address, mask, value) = Access(**fields), operands
    where = Addresses(frame, Indexed(access.space, access.size), (None, *address, mask), at, writing=True)
    dwords = [frame.vectors.spread(value)]
    paths = Paths(frame)
    if mask is not True:
        paths.unless_idle(where.mask, [])
    with paths.attempt() as otherwise:
        op, harmless = ops.UPDATES[access.atomic]
        pointer, offsets = where.scattered(4, otherwise)
        terms = as_value(value) if mask is True else frame.emit(ops.SELECT, where.mask, dwords[0], harmless)
        combine = partial(INTEGER_EMITTERS[op], frame)
        lane_moves.update(frame, pointer, frame.build.and_(offsets, where.mask), terms, combine)
        paths.done([])
    _lane_by_lane(frame, where, access_code(access, Action.ATOMIC), dwords)
    paths.done([])
    paths.join()


def returned_rows(frame: Frame, rows: list[Row]) -> list[Row]:
    """Fills them with what a routine left in the worker."""
    for lane in frame.loop.chunks() if rows else ():
        for index, row in enumerate(rows):
            row[lane] = frame.worker_row("data", index)[lane]
    return rows


@emits(ops.ATOMIC)
def _atomic(frame: Frame, *operands: Any, code: Any, at: Any, results: int = 2) -> list[Row]:
    base, low, high, mask, *data = operands
    paths, rows = Paths(frame), []
    if isinstance(code, int) and has_quick_way(access := access_of(code)):
        rows = [frame.new_row() for _ in range(access.dwords if results else 0)]
        with paths.attempt() as otherwise:
            QuickAtomic(frame, access, operands, rows).attempt(at, otherwise)
            paths.done([])
    rows = rows[:results] or [frame.new_row() for _ in range(results)]
    for _ in frame.loop.chunks():
        _stage(frame, frame.in_chunk(low), frame.in_chunk(high), map(frame.in_chunk, data))
        active = frame.emit(ops.BALLOT, frame.in_chunk(mask))
    _call_routine(frame, "access_routine", code, at, base, active)
    returned_rows(frame, rows)
    paths.done([])
    paths.join()
    return rows


@emits(ops.SCALAR_LOAD)
def _scalar_load(frame: Frame, address: Any, in_range: Any, dwords: int, at: Any) -> list[Any]:
    build, paths = frame.build, Paths(frame)
    in_range = as_value(in_range)
    with paths.attempt() as otherwise:
        build.proceed_if(build.icmp_unsigned(">=", in_range, I32(4 * dwords)), otherwise)
        to_host = mapped_at(frame, address, I64(4 * dwords), False, otherwise, at).to_host
        paths.done([build.inttoptr(build.add(address, to_host), I8.as_pointer())])
    _call_routine(frame, "scalar_load_routine", at, address, dwords, in_range)
    paths.done([build.pointer(frame.state.worker, Worker.layout["data"].offset, I8)])
    (source,) = paths.join()
    return [build.load(build.pointer(source, 4 * index, I32), align=1) for index in range(dwords)]


@emits(ops.FENCE)
def _fence(frame: Frame) -> None:
    frame.build.fence("seq_cst")
