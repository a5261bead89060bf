"""The memory operations of the lane IR.

A chunk whose lanes are contiguous, all equal, or at least within one buffer is checked and moved with a
few vector instructions. Anything else, faults included, goes lane by lane through `memory/slow_path.py`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir

from fastgcn.codegen import lane_moves
from fastgcn.codegen.addressing import Addresses, mapped_at
from fastgcn.codegen.frame import Frame, emits
from fastgcn.codegen.lanes import INTEGER_EMITTERS
from fastgcn.codegen.paths import Paths
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.machine.layouts import Worker
from fastgcn.machine.memory import WINDOWS, Access, Action, Space, access_code
from fastgcn.native.llvm import EVEN, I8, I32, I64, LIKELY, as_value, constant


def call_routine(frame: Frame, name: str, *args: Any, failure: Any = None) -> None:
    """Routines take the worker first, and return nonzero after a fault."""
    build = frame.build
    words = [I64(arg) if isinstance(arg, int) else build.zext(arg, I64) for arg in args]
    signature = ir.FunctionType(I64, [I64] * (1 + len(args)))
    routine = build.inttoptr(frame.state.load(name), signature.as_pointer())
    failed = build.call(routine, [build.ptrtoint(frame.state.worker, I64), *words])
    build.proceed_if(build.icmp_unsigned("==", failed, I64(0)), failure or frame.exits.fault())


def _stage(frame: Frame, low: Any, high: Any, dwords: Any) -> None:
    frame.worker_row("low")[frame.loop.lane], frame.worker_row("high")[frame.loop.lane] = low, high
    for index, dword in enumerate(dwords):
        frame.worker_row("data", index)[frame.loop.lane] = dword


def _lane_by_lane(frame: Frame, where: Addresses, code: int, at: Any, dwords: Any = ()) -> None:
    is_ordered = not where.in_window and not frame.exits.speculating
    failure = frame.loop.fault_in_order(frame.exits.fault()) if is_ordered else None
    _stage(frame, *where.low_and_high(), dwords)
    active = frame.build.shl(frame.vectors.bitmask(where.mask), frame.loop.lane)
    call_routine(frame, "access_routine", code, at, where.base, active, failure=failure)


def _stride_if_contiguous(size: int, form: dict[str, Any]) -> int | None:
    """The stride that makes indices contiguous, unless another is expected."""
    stride, rest = divmod(size, 1 << form.get("shift", 0))
    return stride if not rest and form.get("stride") in (None, stride) else None


@emits(ops.LOAD)
def _load(
    frame: Frame,
    base: Any,
    index: Any,
    high: Any,
    mask: Any,
    *,
    space: Space,
    size: int,
    at: Any,
    **form: Any,
) -> list[Any]:
    """`form` is the rest of an Indexed, with the addend as `plus`. A plain load has none."""
    access, expected = Access(space, size), form.get("stride")
    where = Addresses(frame, space, base, index, high, mask, False, at, **form)
    stride, weights = _stride_if_contiguous(size, form), EVEN if expected is None else LIKELY
    gathers = expected is None or expected not in (0, stride)
    where.prepare(0 if expected == 0 else stride)
    paths = Paths(frame)

    # The first two paths also read for inactive lanes, which is harmless within a buffer.
    if stride is not None:
        with paths.attempt() as otherwise:
            pointer = where.evenly_spaced(stride, size * frame.loop.chunk, otherwise, weights, not gathers)
            if not where.in_window:
                lane_moves.prefetch(frame, pointer, size)
            paths.done(lane_moves.contiguous(frame, pointer, size))
    if expected == 0 or not form:
        with paths.attempt() as otherwise:
            pointer = where.evenly_spaced(0, size, otherwise, weights, not gathers)
            paths.done(lane_moves.broadcast(frame, pointer, size, not where.in_window))
    if gathers:
        paths.unless_idle(where.mask, [constant(frame.vectors.of(I32), 0)] * access.dwords)
        with paths.attempt() as otherwise:
            paths.done(
                lane_moves.gathered(frame, *where.scattered(max(size, 4), otherwise), where.mask, size)
            )
    _lane_by_lane(frame, where, access_code(access, Action.LOAD), at)
    paths.done([frame.worker_row("data", dword)[frame.loop.lane] for dword in range(access.dwords)])
    return paths.join()


def store_run(
    frame: Frame,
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
    build = frame.build
    if space is Space.LDS and size <= 4:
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
    if size == 4 and frame.host.has_masked_store:
        paths.unless_idle(mask, [])
        lane_moves.store_masked(frame, pointer, dwords[0], mask)
        paths.done([])
    else:
        build.branch(otherwise)


@emits(ops.STORE)
def _store(
    frame: Frame,
    base: Any,
    index: Any,
    high: Any,
    mask: Any,
    *data: Any,
    space: Space,
    size: int,
    at: Any,
    **form: Any,
) -> None:
    expected = form.get("stride")
    where = Addresses(frame, space, base, index, high, mask, True, at, **form)
    dwords, stride = [frame.vectors.spread(dword) for dword in data], _stride_if_contiguous(size, form)
    scatters = expected is None or expected not in (0, stride)
    where.prepare(stride)
    paths = Paths(frame)

    paths.unless_idle(where.mask, [])
    if stride is not None:
        with paths.attempt() as otherwise:
            pointer = where.evenly_spaced(
                stride, size * frame.loop.chunk, otherwise, EVEN if expected is None else LIKELY, not scatters
            )
            store_run(frame, space, pointer, dwords, size, where.mask, where.is_private, paths, otherwise)
    if scatters:
        with paths.attempt() as otherwise:
            lane_moves.scatter(frame, *where.scattered(size, otherwise), where.mask, dwords, size)
            paths.done([])
    _lane_by_lane(frame, where, access_code(Access(space, size), Action.STORE), at, dwords)
    paths.done([])
    paths.join()


@emits(ops.CHECKED_LOAD)
def _checked_load(frame: Frame, addend: Any, *operands: Any, **form: Any) -> list[Any]:
    return _load(frame, *operands, **_with_addend(form, addend))


@emits(ops.CHECKED_STORE)
def _checked_store(frame: Frame, addend: Any, *operands: Any, **form: Any) -> None:
    _store(frame, *operands, **_with_addend(form, addend))


def _with_addend(form: dict[str, Any], addend: Any) -> dict[str, Any]:
    return {"stride": None, **form} | ({} if addend == 0 else {"plus": addend})


@emits(ops.UPDATE)
def _update(
    frame: Frame, base: Any, index: Any, limit: Any, mask: Any, value: Any, at: Any, **fields: Any
) -> None:
    access = Access(**fields)
    where, dwords = (
        Addresses(frame, Space.LDS, base, index, limit, mask, True, at),
        [frame.vectors.spread(value)],
    )
    paths = Paths(frame)
    if mask is not True:
        paths.unless_idle(where.mask, [])
    with paths.attempt() as otherwise:
        op, harmless = ops.UPDATES[access.atomic]
        pointer, offsets = where.scattered(4, otherwise)
        operands = (
            as_value(value) if mask is True else frame.emit(ops.SELECT, where.mask, dwords[0], harmless)
        )
        combine = partial(INTEGER_EMITTERS[op], frame)
        lane_moves.update(frame, pointer, frame.build.and_(offsets, where.mask), operands, combine)
        paths.done([])
    _lane_by_lane(frame, where, access_code(access, Action.ATOMIC), at, dwords)
    paths.done([])
    paths.join()


def returned_rows(frame: Frame, count: int) -> list[Row]:
    """Copies of what a routine left in the worker."""
    rows = [frame.new_row() for _ in range(count)]
    for lane in frame.loop.chunks() if rows else ():
        for index, row in enumerate(rows):
            row[lane] = frame.worker_row("data", index)[lane]
    return rows


@emits(ops.ATOMIC)
def _atomic(frame: Frame, base: Any, *operands: Any, code: Any, at: Any, results: int = 2) -> list[Row]:
    low, high, mask, *data = operands
    for _ in frame.loop.chunks():
        _stage(frame, frame.in_chunk(low), frame.in_chunk(high), map(frame.in_chunk, data))
        active = frame.emit(ops.BALLOT, frame.in_chunk(mask))
    call_routine(frame, "access_routine", code, at, base, active)
    return returned_rows(frame, results)


@emits(ops.SCALAR_LOAD)
def _scalar_load(frame: Frame, address: Any, in_range: Any, dwords: int, at: Any) -> list[Any]:
    build, paths = frame.build, Paths(frame)
    in_range = as_value(in_range)
    with paths.attempt() as otherwise:
        build.proceed_if(build.icmp_unsigned(">=", in_range, I32(4 * dwords)), otherwise)
        to_host = mapped_at(frame, address, I64(4 * dwords), False, otherwise, at).to_host
        paths.done([build.inttoptr(build.add(address, to_host), I8.as_pointer())])
    call_routine(frame, "scalar_load_routine", at, address, dwords, in_range)
    paths.done([build.pointer(frame.state.worker, Worker.layout["data"].offset, I8)])
    (source,) = paths.join()
    return [build.load(build.pointer(source, 4 * index, I32), align=1) for index in range(dwords)]


@emits(ops.FENCE)
def _fence(frame: Frame) -> None:
    frame.build.fence("seq_cst")
