"""The guards with which a compiled block tests its predictions, and the accesses that rely on them.

A guard's first operand is the basic block to go to if it fails. See `jit/opt/guards.py` and `accesses.py`.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

from llvmlite import ir

from fastgcn.codegen import lane_moves
from fastgcn.codegen.addressing import Bounds, mapped_at, require_within
from fastgcn.codegen.frame import Frame, emits
from fastgcn.codegen.memory import store_run
from fastgcn.codegen.paths import Paths
from fastgcn.codegen.prefetching import Prefetcher
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.ir.immediates import AffineForm, Extent
from fastgcn.machine.memory import SCRATCH, WINDOWS, Space
from fastgcn.machine.registers import LANES, RUN
from fastgcn.native.llvm import I1, I8, I32, I64, as_value, numbers


class _Indices(NamedTuple):
    first: Callable[[Any], Any]  # for the first lane of a run, the index that it would have if it were active
    least: Any  # of those
    greatest: Any


class GuardedBounds(NamedTuple):
    indices: _Indices
    shift: int
    stride: int
    pointer: Any  # where index 0 points in host memory
    start: Any  # the device address of its buffer
    ahead: Any  # in global memory, a Prefetcher
    lowest: Any  # the host address of the first byte that any lane reaches
    span: Any


@emits(ops.COMMIT)
def _commit(frame: Frame) -> None:
    frame.exits.commit()


@emits(ops.GUARD)
def _guard(frame: Frame, failure: Any, condition: Any) -> None:
    frame.build.proceed_if(as_value(condition), failure)


def _is_full(mask: Any) -> bool:
    return getattr(mask, "constant", None) == (1 << LANES) - 1


@emits(ops.AFFINE_GUARD)
def _affine_guard(frame: Frame, failure: Any, value: Row, first: Any, row_stride: Any, **fields: Any) -> None:
    build, row_stride, paths = frame.build, as_value(row_stride), Paths(frame)
    stride, run, register = AffineForm(**fields)
    if register is not None:
        with paths.attempt() as unknown:
            is_affine = build.and_(frame.state.load("affine_rows"), I64(1 << register))
            build.proceed_if(build.icmp_unsigned("!=", is_affine, I64(0)), unknown, (8, 1))
            to_second, to_third = (
                (row_stride, build.shl(row_stride, I32(1))) if run == RUN else (I32(RUN * stride), row_stride)
            )
            for lane, difference in ((1, I32(stride)), (RUN, to_second), (2 * RUN, to_third)):
                found = build.load(value.pointer(I64(lane), I32))
                build.proceed_if(build.icmp_unsigned("==", found, build.add(first, difference)), failure)
            paths.done([])
    with frame.loop.with_chunk(chunk := min(RUN, frame.host.shortest_chunk)):
        start, row_strides, errors = frame.vectors.splat(first), frame.vectors.splat(row_stride), []
        for lane in range(0, LANES, chunk):
            start = build.add(start, row_strides) if lane and lane % run == 0 else start
            across = numbers([stride * ((lane + at) % run) for at in range(chunk)])
            errors.append(build.xor(value[I64(lane)], build.add(start, across)))
    build.proceed_if(frame.vectors.all_zero(reduce(build.or_, errors)), failure)
    paths.done([])
    paths.join()


@emits(ops.AFFINE_INDICES)
def _affine_indices(frame: Frame, row_stride: Any, active: Any, stride: int, run: int = RUN) -> _Indices:
    """Lanes are read `RUN` at a time. Where none of those is active, the nearest that are stand in."""
    build = frame.build
    row_stride = build.zext(as_value(row_stride), I64)

    def index_at(lane: Any) -> Any:
        down = build.mul(build.lshr(lane, I64(run.bit_length() - 1)), row_stride)
        return build.add(down, build.mul(build.and_(lane, I64(run - RUN)), I64(stride)))

    if _is_full(active):
        return _Indices(index_at, I64(0), index_at(I64(LANES - 1)))
    lowest = build.lowest_lane(active, LANES)
    highest = build.xor(build.intrinsic("ctlz", build.or_(active, I64(1)), I1(0)), I64(LANES - 1))
    if run > RUN:  # then the index need not grow with the lane, except from one whole run to the next
        lowest, highest = build.and_(lowest, I64(-run)), build.or_(highest, I64(run - 1))
    return _Indices(
        lambda lane: index_at(build.intrinsic("umin", build.intrinsic("umax", lane, lowest), highest)),
        index_at(lowest),
        index_at(highest),
    )


@emits(ops.STRIDE_GUARD)
def _stride_guard(frame: Frame, failure: Any, index: Row, steady: Any, active: Any, stride: int) -> _Indices:
    """Fails unless `index` has the stride in each run and `steady` is one value, in the active lanes."""
    build, firsts, paths = frame.build, frame.new_row(), Paths(frame)
    test = partial(_test_runs, frame, failure, index, steady, stride, firsts)
    # A branch lets the host run ahead of whatever made the mask.
    if not _is_full(active):
        with paths.attempt() as all_active:
            build.proceed_if(build.icmp_unsigned("!=", active, I64(-1)), all_active, (1, 3))
            paths.done(test(active))
    paths.done(test(None, is_unrolled=_is_full(active)))
    least, greatest = (build.sext(limit, I64) for limit in paths.join())
    return _Indices(lambda lane: build.sext(build.load(firsts.pointer(lane, I32)), I64), least, greatest)


def _test_runs(
    frame: Frame,
    failure: Any,
    index: Row,
    steady: Any,
    stride: int,
    firsts: Row,
    active: Any,
    is_unrolled: bool = False,
) -> list[Any]:
    """Fills in `firsts`, and gives the least and the greatest. `active` is None for all lanes."""
    build, vectors = frame.build, frame.vectors

    def first_of_run(lane: Any, within: Any) -> Any:
        own = build.load(index.pointer(build.add(lane, within), I32))
        return build.sub(own, build.mul(build.trunc(within, I32), I32(stride)))

    leader = I64(0) if active is None else build.lowest_lane(active, LANES)
    spare = first_of_run(build.and_(leader, I64(-RUN)), build.and_(leader, I64(RUN - 1)))
    if active is not None:
        spare = build.select(build.icmp_unsigned("==", active, I64(0)), I32(0), spare)
    wanted = build.load(steady.pointer(leader, I32)) if isinstance(steady, Row) else None
    for lane in (frame.loop.unrolled_chunks if is_unrolled else frame.loop.chunks)(RUN):
        if active is None:
            first = first_of_run(lane, I64(0))
        else:
            # A run without active lanes still reads, so it borrows the place of one that has some.
            mask = vectors.lanes_of(active)
            own = first_of_run(lane, build.lowest_lane(vectors.bitmask(mask), RUN))
            first = build.select(build.icmp_unsigned("==", vectors.bitmask(mask), I64(0)), spare, own)
        build.store(first, firsts.pointer(lane, I32))
        expected = build.add(vectors.splat(first), numbers([stride * at for at in range(RUN)]))
        errors = build.xor(index[lane], expected)
        if wanted is not None:
            errors = build.or_(errors, build.xor(steady[lane], vectors.spread(wanted)))
        errors = reduce(build.or_, vectors.pieces(errors if active is None else build.and_(errors, mask)))
        errors = frame.loop.carry(errors.type(None), partial(build.or_, errors))
        limits = [frame.loop.carry(spare, partial(build.intrinsic, name, first)) for name in ("smin", "smax")]
    build.proceed_if(frame.vectors.all_zero(errors), failure)
    return limits


@emits(ops.BOUNDS_GUARD)
def _bounds_guard(
    frame: Frame, failure: Any, indices: _Indices, base: Any, addend: Any, limit: Any, at: int, **fields: Any
) -> GuardedBounds:
    """Fails unless every lane's bytes are in bounds."""
    build, extent = frame.build, Extent(**fields)
    space, shift, addend = extent.space, I64(extent.shift), build.sext(as_value(addend), I64)
    least = build.add(indices.least, addend)
    greatest = build.add(build.add(indices.greatest, addend), I64(extent.stride * (RUN - 1)))
    first = build.add(build.add(base, I64(extent.first)), build.shl(least, shift))
    span = build.add(build.shl(build.sub(greatest, least), shift), I64(extent.end - extent.first))
    if space < WINDOWS:
        limit = build.zext(as_value(limit), I64)
        size = build.intrinsic("umin", frame.state.load("window_size", space), limit)
        start, to_host = I64(0), frame.state.load("window_address", space)
        require_within(frame, Bounds(start, size, to_host), first, span, failure)
    else:
        lowest, beyond = I64(-(1 << 31) if extent.signed else 0), I64(1 << 31)
        if not extent.signed and not extent.shift and not isinstance(indices.least, ir.Constant):
            # The lower half of an address may have its top bit set, and then counts as 2**32 too little.
            is_negative = build.ashr(least, I64(63))
            lower = build.and_(is_negative, I64(1 << 31))
            lowest, beyond = build.sub(lowest, lower), build.sub(beyond, lower)
            base, first = (build.add(each, build.and_(is_negative, I64(1 << 32))) for each in (base, first))
        build.proceed_if(build.icmp_signed(">=", least, lowest), failure)
        build.proceed_if(build.icmp_signed("<", greatest, beyond), failure)
        start, _, to_host = mapped_at(frame, first, span, extent.writing, failure, at)
    ahead = Prefetcher(frame, first, extent, at) if space >= WINDOWS else None
    origin = build.add(build.add(base, to_host), build.shl(addend, shift))
    pointer = build.inttoptr(origin, I8.as_pointer())
    return GuardedBounds(
        indices, extent.shift, extent.stride, pointer, start, ahead, build.add(first, to_host), span
    )


def _place(frame: Frame, bounds: GuardedBounds, offset: int) -> Any:
    """Where the chunk's first lane points."""
    build, loop, (indices, shift, stride, origin, *_) = frame.build, frame.loop, bounds

    def first_index() -> Any:
        if loop.chunk == RUN:
            return indices.first(loop.lane)
        run, within = (build.and_(loop.lane, I64(bits)) for bits in (-RUN, RUN - 1))
        return build.add(indices.first(run), build.mul(within, I64(stride)))

    index = loop.shared(("first index", indices, stride), first_index)
    pointer = loop.shared(("place", bounds), lambda: build.gep(origin, [build.shl(index, I64(shift))]))
    return build.gep(pointer, [I64(offset)])


@emits(ops.GUARDED_SCALAR_LOAD)
def _scalar_load(frame: Frame, bounds: GuardedBounds, space: Space, size: int, offset: int = 0) -> list[Any]:
    places = (frame.build.pointer(bounds.pointer, offset + at, I32) for at in range(0, size, 4))
    return [frame.build.load(place, align=1) for place in places]


@emits(ops.STRIDED_LOAD)
def _load(frame: Frame, bounds: GuardedBounds, space: Space, size: int, offset: int = 0) -> list[Any]:
    if frame.loop.chunk > RUN:
        return frame.vectors.by_runs(partial(_load, frame, bounds, space, size, offset))
    pointer, apart = _place(frame, bounds, offset), bounds.stride << bounds.shift
    if frame.loop.chunk == 1:
        return lane_moves.of_one_lane(frame, pointer, size)
    if apart == size:
        if bounds.ahead:
            bounds.ahead.prefetch(pointer, size)
        return lane_moves.contiguous(frame, pointer, size)
    if apart:
        return lane_moves.strided(frame, pointer, apart, size)
    return lane_moves.broadcast(frame, pointer, size, space >= WINDOWS)


@emits(ops.STRIDED_STORE)
def _store(
    frame: Frame, bounds: GuardedBounds, mask: Any, *data: Any, space: Space, size: int, offset: int = 0
) -> None:
    pointer, apart = _place(frame, bounds, offset), bounds.stride << bounds.shift
    dwords = [frame.vectors.spread(dword) for dword in data]
    if frame.loop.chunk == 1:
        with frame.build.if_then(as_value(mask)):
            lane_moves.store_one_lane(frame, pointer, dwords, size)
        return
    if mask is True:
        if apart == size:
            if bounds.ahead:
                bounds.ahead.prefetch(pointer, size)
            lane_moves.store_contiguous(frame, pointer, dwords, size, streams=False)
        else:
            lane_moves.store_strided(frame, pointer, apart, dwords, size)
        return

    def is_private() -> Any:
        return frame.build.icmp_unsigned("==", bounds.start, I64(SCRATCH))

    mask, paths = frame.vectors.spread(mask), Paths(frame)
    if apart == size:
        store_run(frame, space, pointer, dwords, size, mask, is_private, paths)
    else:
        paths.unless_idle(mask, [])
        lane_moves.scatter(frame, pointer, apart, mask, dwords, size)
        paths.done([])
    paths.join()
