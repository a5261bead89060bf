"""The operations with which a compiled block tests its assumptions, and the accesses that rely on them.

See `optimiser/speculation.py` and `optimiser/accesses.py`.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

from fastgcn.codegen import lane_moves
from fastgcn.codegen.addressing import all_zero, extreme, mapped_at
from fastgcn.codegen.frame import Row, as_value, frame
from fastgcn.codegen.lanes import emits, in_step
from fastgcn.codegen.memory import Paths, store_run
from fastgcn.ir import ops
from fastgcn.machine.memory import SLOT_SHIFT, WINDOWS, Slot, Space
from fastgcn.machine.registers import LANES, RUN
from fastgcn.native.llvm import I1, I8, I32, I64, call, numbers
from fastgcn.native.processor import processor


class _Spacing(NamedTuple):
    first: Callable[[Any], Any]  # for the first lane of a run, the index that it would have if it were active
    least: Any  # of those
    greatest: Any


class _Reach(NamedTuple):
    pointer: Any  # where index 0 points in host memory
    start: Any  # the device address of its buffer


@emits(ops.SPECULATE)
def _speculate(key: Any) -> None:
    frame().speculate(key)


@emits(ops.COMMIT)
def _commit() -> None:
    frame().commit()


@emits(ops.ASSUME)
def assume(condition: Any) -> None:
    frame().proceed_if(as_value(condition), frame().failure())


def _lowest_lane(mask: Any, lanes: int) -> Any:
    build = frame().builder
    return build.and_(call(build, "llvm.cttz.i64", I64, mask, I1(0)), I64(lanes - 1))


@emits(ops.SPACING)
def _spacing(index: Row, steady: Any, active: Any, stride: int) -> _Spacing:
    """Fails unless `index` has the stride in each run and `steady` is one value, in the active lanes."""
    here, build, firsts, paths = frame(), frame().builder, frame().new_row(), Paths()
    # A branch lets the host run ahead of whatever made the mask.
    if not _is_full(active):
        with paths.attempt() as all_active:
            here.proceed_if(build.icmp_unsigned("!=", active, I64(-1)), all_active, (1, 3))
            paths.done(_test_runs(index, steady, active, stride, firsts))
    paths.done(_test_runs(index, steady, None, stride, firsts))
    least, greatest = (build.sext(limit, I64) for limit in paths.join())
    return _Spacing(lambda lane: build.sext(build.load(firsts.pointer(lane, I32)), I64), least, greatest)


@emits(ops.PLANE)
def _plane(value: Row, first: Any, rise: Any, stride: int, run: int, row: int | None = None) -> None:
    here, build, rise, paths = frame(), frame().builder, as_value(rise), Paths()
    if row is not None:
        with paths.attempt() as unknown:
            noted = build.and_(build.load(here.field("notes")), I64(1 << row))
            here.proceed_if(build.icmp_unsigned("!=", noted, I64(0)), unknown, (8, 1))
            for lane, slope in ((1, I32(stride)), (run, rise)):
                found = build.load(value.pointer(I64(lane), I32))
                assume(build.icmp_unsigned("==", found, build.add(first, slope)))
            paths.done([])
    with here.unrolled(min(RUN, processor().shortest_step)):
        start, rises, errors = here.splat(first), here.splat(rise), []
        for lane in range(0, LANES, here.step):
            start = build.add(start, rises) if lane and lane % run == 0 else start
            across = numbers([stride * ((lane + at) % run) for at in range(here.step)])
            errors.append(build.xor(value[I64(lane)], build.add(start, across)))
    assume(all_zero(reduce(build.or_, errors)))
    paths.done([])
    paths.join()


@emits(ops.NOTE)
def _note(known: Any, forgotten: Any) -> None:
    build, noted = frame().builder, frame().field("notes")
    build.store(build.or_(build.and_(build.load(noted), build.not_(forgotten)), known), noted)


@emits(ops.PLANE_SPACING)
def _plane_spacing(rise: Any, active: Any, stride: int, run: int) -> _Spacing:
    """Lanes are read `RUN` at a time. Where none of those is active, the nearest that are stand in."""
    build = frame().builder
    rise = build.zext(as_value(rise), I64)

    def index_at(lane: Any) -> Any:
        down = build.mul(build.lshr(lane, I64(run.bit_length() - 1)), rise)
        return build.add(down, build.mul(build.and_(lane, I64(run - RUN)), I64(stride)))

    if _is_full(active):
        return _Spacing(index_at, I64(0), index_at(I64(LANES - 1)))
    lowest = _lowest_lane(active, LANES)
    highest = build.xor(call(build, "llvm.ctlz.i64", I64, build.or_(active, I64(1)), I1(0)), I64(LANES - 1))
    if run > RUN:  # then the index need not grow with the lane, except from one whole run to the next
        lowest, highest = build.and_(lowest, I64(-run)), build.or_(highest, I64(run - 1))
    return _Spacing(
        lambda lane: index_at(extreme("umin", extreme("umax", lane, lowest), highest)),
        index_at(lowest),
        index_at(highest),
    )


def _is_full(mask: Any) -> bool:
    return getattr(mask, "constant", None) == (1 << LANES) - 1


def _test_runs(index: Row, steady: Any, active: Any, stride: int, firsts: Row) -> list[Any]:
    """Fills in `firsts`, and gives the least and the greatest. `active` is None for all lanes."""
    here, build = frame(), frame().builder

    def first_of_run(lane: Any, within: Any) -> Any:
        own = build.load(index.pointer(build.add(lane, within), I32))
        return build.sub(own, build.mul(build.trunc(within, I32), I32(stride)))

    leader = I64(0) if active is None else _lowest_lane(active, LANES)
    spare = first_of_run(build.and_(leader, I64(-RUN)), build.and_(leader, I64(RUN - 1)))
    if active is not None:
        spare = build.select(build.icmp_unsigned("==", active, I64(0)), I32(0), spare)
    wanted = build.load(steady.pointer(leader, I32)) if isinstance(steady, Row) else None
    for lane in here.steps(RUN):
        if active is None:
            first = first_of_run(lane, I64(0))
        else:
            # A run without active lanes still reads, so it borrows the place of one that has some.
            mask = here.lanes_of(active)
            own = first_of_run(lane, _lowest_lane(here.bitmask(mask), RUN))
            first = build.select(build.icmp_unsigned("==", here.bitmask(mask), I64(0)), spare, own)
        build.store(first, firsts.pointer(lane, I32))
        errors = build.xor(
            index[lane], build.add(here.splat(first), numbers([stride * at for at in range(RUN)]))
        )
        if wanted is not None:
            errors = build.or_(errors, build.xor(steady[lane], in_step(wanted, lane)))
        errors = reduce(build.or_, here.pieces(errors if active is None else build.and_(errors, mask)))
        errors = here.carry(errors.type(None), partial(build.or_, errors))
        limits = [here.carry(spare, partial(extreme, name, first)) for name in ("smin", "smax")]
    assume(all_zero(errors))
    return limits


@emits(ops.REACH)
def _reach(space: Space, spacing: _Spacing, base: Any, addend: Any, limit: Any, **form: Any) -> _Reach:
    """Fails unless every lane's bytes are in bounds."""
    here, build, shift = frame(), frame().builder, I64(form["shift"])
    addend = build.sext(as_value(addend), I64)
    least = build.add(spacing.least, addend)
    greatest = build.add(build.add(spacing.greatest, addend), I64(form["stride"] * (RUN - 1)))
    if space < WINDOWS:
        size = extreme("umin", build.load(here.field("window_size", space)), build.zext(as_value(limit), I64))
        start, end, to_host = I64(0), size, build.load(here.field("window_address", space))
    else:
        assume(build.icmp_signed(">=", least, I64(-(1 << 31) if form["signed"] else 0)))
        assume(build.icmp_signed("<", greatest, I64(1 << 31)))
    first = build.add(build.add(base, I64(form["first"])), build.shl(least, shift))
    if space >= WINDOWS:
        start, end, to_host = mapped_at(first, form["writing"])
    span = build.add(build.shl(build.sub(greatest, least), shift), I64(form["end"] - form["first"]))
    assume(build.icmp_signed(">=", first, start))
    assume(build.icmp_signed("<=", span, build.sub(end, first)))
    origin = build.add(build.add(base, to_host), build.shl(addend, shift))
    return _Reach(build.inttoptr(origin, I8.as_pointer()), start)


def _place(spacing: _Spacing, reach: _Reach, shift: int, stride: int, offset: int) -> Any:
    """Where the step's first lane points."""
    here, build = frame(), frame().builder

    def first_index() -> Any:
        if here.step == RUN:
            return spacing.first(here.lane)
        run, within = (build.and_(here.lane, I64(bits)) for bits in (-RUN, RUN - 1))
        return build.add(spacing.first(run), build.mul(within, I64(stride)))

    index = here.shared(("first index", spacing, stride), first_index)
    pointer = here.shared(("place", reach), lambda: build.gep(reach.pointer, [build.shl(index, I64(shift))]))
    return build.gep(pointer, [I64(offset)])


@emits(ops.REACHED_SCALARS)
def _scalars(reach: _Reach, offset: int, size: int) -> list[Any]:
    here = frame()
    return [
        here.builder.load(here.pointer(reach.pointer, offset + at, I32), align=1) for at in range(0, size, 4)
    ]


@emits(ops.SPACED_LOAD)
def _load(
    space: Space, size: int, spacing: _Spacing, reach: _Reach, shift: int, stride: int, offset: int
) -> list[Any]:
    if frame().step > RUN:
        return frame().by_runs(partial(_load, space, size, spacing, reach, shift, stride, offset))
    pointer, apart = _place(spacing, reach, shift, stride, offset), stride << shift
    if apart == size:
        if space >= WINDOWS:
            lane_moves.prefetch(pointer, size)
        return lane_moves.contiguous(pointer, size)
    if apart:
        return lane_moves.strided(pointer, apart, size)
    return lane_moves.broadcast(pointer, size, space >= WINDOWS)


@emits(ops.SPACED_STORE)
def _store(
    space: Space,
    size: int,
    spacing: _Spacing,
    reach: _Reach,
    mask: Any,
    *data: Any,
    shift: int,
    stride: int,
    offset: int,
) -> None:
    here, build = frame(), frame().builder
    pointer, apart = _place(spacing, reach, shift, stride, offset), stride << shift
    dwords = [here.spread(as_value(dword)) for dword in data]
    if mask is True:
        if apart == size:
            lane_moves.store_contiguous(pointer, dwords, size, space >= WINDOWS)
        else:
            lane_moves.store_strided(pointer, apart, dwords, size)
        return
    mask = here.spread(as_value(mask))

    def is_private() -> Any:
        return build.icmp_unsigned("==", reach.start, I64(Slot.SCRATCH << SLOT_SHIFT))

    paths = Paths()
    if apart == size:
        with paths.attempt() as otherwise:
            store_run(space, pointer, dwords, size, mask, is_private, paths, otherwise)
    paths.unless_idle(mask, [])
    lane_moves.scatter(pointer, numbers([apart * lane for lane in range(here.step)]), mask, dwords, size)
    paths.done([])
    paths.join()
