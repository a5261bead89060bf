"""A load that reads ahead along each lane's row. See `jit/opt/read_ahead.py`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fastgcn.codegen import lane_moves
from fastgcn.codegen.addressing import Addresses
from fastgcn.codegen.frame import Frame, emits
from fastgcn.codegen.guards import GuardedBounds
from fastgcn.codegen.paths import Paths
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.ir.immediates import Indexed
from fastgcn.machine.registers import LANES, ROW_BYTES
from fastgcn.native.llvm import I8, I32, I64, as_value

_AHEAD = 64  # bytes of each lane
_QUAD = 16


class _Buffer(NamedTuple):
    rows: Any  # a pointer to one for each dword
    start: Any  # these two are variables: where its bytes were read, and how far from there a load may begin
    reach: Any


@emits(ops.READ_BUFFER)
def _read_buffer(frame: Frame) -> _Buffer:
    rows = frame.build.pointer(frame.state.worker, frame.state.temporary(_AHEAD * LANES), I8)
    return _Buffer(rows, *(frame.emit(ops.VARIABLE, I64(0)) for _ in range(2)))


def _rows_at(frame: Frame, buffer: _Buffer, offset: Any, size: int) -> list[Row]:
    first = frame.build.gep(buffer.rows, [frame.build.mul(offset, I64(LANES))])
    return [frame.row(first, ROW_BYTES * dword) for dword in range(size // 4)]


def _require_apart(
    frame: Frame, stored: Sequence[GuardedBounds], otherwise: Any, pointer: Any, offsets: Any, mask: Any
) -> None:
    """Of the bytes that are read ahead, and those that the loop stores to. It works modulo 2**32."""
    build, splat = frame.build, frame.vectors.splat
    for store in stored:
        last = build.add(build.sub(build.ptrtoint(pointer, I64), store.lowest), I64(_AHEAD - 1))
        width = build.intrinsic("umin", build.add(store.span, I64(_AHEAD - 2)), I64(0xFFFFFFFF))
        places = build.add(offsets, splat(build.trunc(last, I32)))
        meets = frame.emit(ops.ULE, places, splat(build.trunc(width, I32)))
        build.proceed_if(frame.vectors.all_zero(build.and_(meets, mask)), otherwise)


@emits(ops.BUFFERED_LOAD)
def _buffered_load(
    frame: Frame, failure: Any, buffer: _Buffer, *operands: Any, at: int, **fields: Any
) -> list[Row]:
    build, form, paths = frame.build, Indexed(**fields), Paths(frame)
    addend, base, index, high, mask, *stored = operands
    position = build.add(base, build.shl(build.sext(as_value(addend), I64), I64(form.shift)))

    def fill(size: int, read: Callable[[Any, Any, Any], None], otherwise: Any) -> None:
        for lane in frame.loop.chunks(frame.host.shortest_chunk):
            own = (index[lane], high[lane] if isinstance(high, Row) else high, frame.in_chunk(mask))
            where = Addresses(frame, form, (addend, base, *own), at, writing=False)
            is_active = build.icmp_unsigned("!=", frame.vectors.bitmask(where.mask), I64(0))
            with build.if_then(is_active):
                read(*where.scattered(size, otherwise), where.mask)
        build.store(position, buffer.start)
        # What was read for this pass alone may be stored to, and the next pass may come to the same place.
        build.store(I64(size - form.size + 1 if size == _AHEAD else 0), buffer.reach)
        paths.done([I64(0)])

    def read_at(offset: Any, size: int, pointer: Any, offsets: Any, active: Any) -> None:
        dwords = lane_moves.gathered(frame, build.gep(pointer, [offset]), offsets, active, size)
        for row, dword in zip(_rows_at(frame, buffer, offset, size), dwords, strict=True):
            row[frame.loop.lane] = dword

    with paths.attempt() as missed:
        offset = build.sub(position, build.load(buffer.start))
        build.proceed_if(build.icmp_unsigned("<", offset, build.load(buffer.reach)), missed, (15, 1))
        build.proceed_if(build.icmp_unsigned("==", build.and_(offset, I64(3)), I64(0)), missed)
        paths.done([offset])
    with paths.attempt() as too_near:

        def read_ahead(*lanes: Any) -> None:
            _require_apart(frame, stored, too_near, *lanes)
            build.repeat(I64(_AHEAD), lambda offset: read_at(offset, _QUAD, *lanes), _QUAD, _AHEAD // _QUAD)

        fill(_AHEAD, read_ahead, too_near)
    fill(form.size, lambda *lanes: read_at(I64(0), form.size, *lanes), failure)
    return _rows_at(frame, buffer, paths.join()[0], form.size)
