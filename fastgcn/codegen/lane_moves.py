"""Moves one chunk's data between lanes and host memory that has been checked."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.prefetching import prefetch
from fastgcn.codegen.vectors import Row
from fastgcn.ir import ops
from fastgcn.native.llvm import (
    I8,
    I32,
    I64,
    VOID,
    call,
    constant,
    is_vector,
    joined,
    like,
    numbers,
    shuffle,
    suffix,
    undefined,
    verbatim,
)

_QUAD = ir.VectorType(I32, 4)  # host shuffles are cheapest within 16 bytes
_STAGED_DWORDS = 8


def element_type(size: int) -> Any:
    return ir.IntType(8 * min(size, 4))


def lane_type(size: int) -> Any:
    return ir.VectorType(I32, size // 4) if size > 4 else element_type(size)


def _within_quads(frame: Frame, a: Any, b: Any, picks: tuple[int, ...]) -> Any:
    """Picks 0 to 3 are from each quad of `a`, and 4 to 7 from that of `b`."""
    count = a.type.count
    order = [quad + pick % 4 + pick // 4 * count for quad in range(0, count, 4) for pick in picks]
    return shuffle(frame.build, a, b, order)


def _transposed(frame: Frame, rows: list[Any]) -> list[Any]:
    """Each 4 by 4 square of four vectors."""
    low, high = (
        [_within_quads(frame, rows[at], rows[at + 1], picks) for at in (0, 2)]
        for picks in ((0, 4, 1, 5), (2, 6, 3, 7))
    )
    return [
        _within_quads(frame, a, b, picks) for a, b in (low, high) for picks in ((0, 1, 4, 5), (2, 3, 6, 7))
    ]


def _from_quads(frame: Frame, quads: list[Any], count: int) -> list[Any]:
    """The 2 or 4 dwords of each lane, from 16 bytes at a time in the order of memory."""
    rows = [joined(frame.build, quads[at::count]) for at in range(count)]
    if count == 4:
        return _transposed(frame, rows)
    return [_within_quads(frame, rows[0], rows[1], picks) for picks in ((0, 2, 4, 6), (1, 3, 5, 7))]


def interleaved(frame: Frame, dwords: list[Any], size: int) -> Any:
    """The lanes' data as it lies in memory."""
    build, chunk, count = frame.build, frame.loop.chunk, len(dwords)
    if count == 1:
        return build.trunc(dwords[0], like(dwords[0], element_type(size)))
    if count == 3:
        order = [at * chunk + lane for lane in range(chunk) for at in range(3)]
        return shuffle(build, joined(build, dwords[:2]), joined(build, dwords[2:] * 2), order)
    if count == 4:
        rows = _transposed(frame, dwords)
    else:
        rows = [_within_quads(frame, dwords[0], dwords[1], picks) for picks in ((0, 4, 1, 5), (2, 6, 3, 7))]
    order = [
        row * chunk + quad + at for quad in range(0, chunk, 4) for row in range(count) for at in range(4)
    ]
    whole = joined(build, rows)
    return shuffle(build, whole, whole, order)


def _read(frame: Frame, pointer: Any, offset: int, kind: Any) -> Any:
    return frame.build.load(frame.build.pointer(pointer, offset, kind), align=1)


def _staged(frame: Frame, row: Row, dword: int, kind: Any) -> Any:
    """Volatile, or LLVM would take the vector that was just stored apart with slower instructions."""
    return frame.build.load(row.pointer(I64(dword), kind), align=4, volatile=True)


def of_one_lane(frame: Frame, pointer: Any, size: int) -> list[Any]:
    data = _read(frame, pointer, 0, lane_type(size))
    if is_vector(data):
        return [frame.build.extract_element(data, I32(at)) for at in range(data.type.count)]
    return [frame.build.zext(data, I32)]


def store_one_lane(frame: Frame, pointer: Any, dwords: list[Any], size: int) -> None:
    build, kind = frame.build, lane_type(size)
    data = undefined(kind) if size > 4 else build.trunc(dwords[0], kind)
    for at, dword in enumerate(dwords if size > 4 else ()):
        data = build.insert_element(data, dword, I32(at))
    build.store(data, build.pointer(pointer, 0, kind), align=1)


def contiguous(frame: Frame, pointer: Any, size: int) -> list[Any]:
    build, count = frame.build, (size + 3) // 4
    if count in (2, 4):
        quads = [_read(frame, pointer, at, _QUAD) for at in range(0, size * frame.loop.chunk, 16)]
        return _from_quads(frame, quads, count)
    block = _read(frame, pointer, 0, ir.VectorType(element_type(size), count * frame.loop.chunk))
    if count == 1:
        return [build.zext(block, frame.vectors.of(I32)) if size < 4 else block]
    return [shuffle(build, block, block, range(at, count * frame.loop.chunk, count)) for at in range(count)]


def broadcast(frame: Frame, pointer: Any, size: int, is_shared: bool) -> list[Any]:
    """Where other threads may be storing, one access reads it all, so that it never gets half a store."""
    if is_shared and size in (8, 16):
        data = frame.build.load(frame.build.pointer(pointer, 0, lane_type(size)), align=1, volatile=True)
        return [shuffle(frame.build, data, data, [at] * frame.loop.chunk) for at in range(size // 4)]
    return [
        frame.vectors.splat(frame.build.zext(_read(frame, pointer, at, element_type(size)), I32))
        for at in range(0, size, 4)
    ]


def _gathered_dwords(frame: Frame, pointer: Any, offsets: Any, mask: Any) -> Any:
    build = frame.build

    def gather(offsets: Any, mask: Any) -> Any:
        kind = like(offsets, I8.as_pointer())
        places = verbatim(build, kind, "getelementptr i8, {0}, {1}", pointer, offsets)
        name = f"llvm.masked.gather.{suffix(offsets.type)}.v{kind.count}p0"
        active = frame.vectors.truth(mask)
        return call(build, name, offsets.type, places, I32(1), active, constant(offsets.type, 0))

    return frame.vectors.piecewise(gather, offsets, mask)


def gathered(frame: Frame, pointer: Any, offsets: Any, mask: Any, size: int) -> list[Any]:
    """It reads at least a dword for each active lane, of which there must be one."""
    build = frame.build
    if size not in (8, 16):
        dwords = [
            _gathered_dwords(frame, build.gep(pointer, [I64(at)]), offsets, mask) for at in range(0, size, 4)
        ]
        return [build.and_(dwords[0], constant(offsets.type, 256**size - 1))] if size < 4 else dwords
    staged = frame.worker_row("low")
    _stage(frame, build.and_(offsets, mask), staged)
    places = [_staged(frame, staged, lane, I32) for lane in range(frame.loop.chunk)]
    return _from_places(frame, [build.gep(pointer, [build.zext(place, I64)]) for place in places], size)


def strided(frame: Frame, pointer: Any, apart: int, size: int) -> list[Any]:
    places = [frame.build.gep(pointer, [I64(apart * lane)]) for lane in range(frame.loop.chunk)]
    return _from_places(frame, places, size)


def _from_places(frame: Frame, places: list[Any], size: int) -> list[Any]:
    build = frame.build
    if size in (8, 16):
        parts = [_read(frame, place, 0, lane_type(size)) for place in places]
        if size == 8:
            parts = [joined(build, parts[at : at + 2]) for at in range(0, frame.loop.chunk, 2)]
        return _from_quads(frame, parts, size // 4)
    dwords = []
    for at in range(0, size, 4):
        dword = frame.vectors.of(I32)(ir.Undefined)
        for lane, place in enumerate(places):
            element = build.zext(_read(frame, place, at, element_type(size)), I32)
            dword = build.insert_element(dword, element, I32(lane))
        dwords.append(dword)
    return dwords


def store_contiguous(frame: Frame, pointer: Any, dwords: list[Any], size: int, streams: bool) -> None:
    if streams:
        prefetch(frame, pointer, size)
    block = interleaved(frame, dwords, size)
    frame.build.store(block, frame.build.pointer(pointer, 0, block.type), align=1)


def store_strided(frame: Frame, pointer: Any, apart: int, dwords: list[Any], size: int) -> None:
    build = frame.build
    staged, kind = frame.worker_row("data"), lane_type(size)
    _stage(frame, interleaved(frame, dwords, 4 * len(dwords)), staged)
    for lane in range(frame.loop.chunk):
        data = _staged(frame, staged, lane * len(dwords), kind)
        build.store(data, build.pointer(pointer, apart * lane, kind), align=1)


def store_blended(frame: Frame, pointer: Any, dword: Any, size: int, mask: Any) -> None:
    """It writes the inactive lanes' bytes back, so no other thread may be using them."""
    build = frame.build
    (old,) = contiguous(frame, pointer, size)
    block = interleaved(frame, [frame.emit(ops.SELECT, mask, dword, old)], size)
    build.store(block, build.pointer(pointer, 0, block.type), align=1, volatile=True)


def store_masked(frame: Frame, pointer: Any, block: Any, mask: Any) -> None:
    name = f"llvm.masked.store.{suffix(block.type)}.p0"
    call(frame.build, name, VOID, block, pointer, I32(1), frame.vectors.truth(mask))


def scatter(frame: Frame, pointer: Any, offsets: Any, mask: Any, dwords: list[Any], size: int) -> None:
    """The active lanes, of which there must be one, store in ascending order.

    `offsets` is a vector, or else the number of bytes from each lane to the next.
    """
    build, chunk, kind = frame.build, frame.loop.chunk, lane_type(size)
    block = interleaved(frame, dwords, 4 * len(dwords))
    if frame.host.has_quick_scatter and size in (4, 8):
        offsets = numbers([offsets * lane for lane in range(chunk)]) if type(offsets) is int else offsets
        places = verbatim(
            build, like(offsets, I8.as_pointer()), "getelementptr i8, {0}, {1}", pointer, offsets
        )
        block = build.bitcast(block, like(offsets, I32 if size == 4 else I64))
        name = f"llvm.masked.scatter.{suffix(block.type)}.v{chunk}p0"
        call(build, name, VOID, block, places, I32(1), frame.vectors.truth(mask))
        return
    places, data = frame.worker_row("low"), frame.worker_row("data")
    _stage(frame, block, data)
    if type(offsets) is not int:
        _stage(frame, offsets, places)

    def store(lane: Any) -> None:
        if type(offsets) is int:
            offset = build.mul(lane, I64(offsets))
        else:
            offset = build.zext(build.load(places.pointer(lane, I32)), I64)
        value = build.load(data.pointer(build.mul(lane, I64(len(dwords))), kind), align=4)
        build.store(value, build.pointer(build.gep(pointer, [offset]), 0, kind), align=1)

    build.for_each_bit(frame.vectors.bitmask(mask), store)


def _stage(frame: Frame, vector: Any, row: Row) -> None:
    """For reading a dword at a time. Intel's processors stall on the upper half of a recent 64-byte store."""
    for first in range(0, vector.type.count, _STAGED_DWORDS):
        piece = shuffle(frame.build, vector, vector, range(first, first + _STAGED_DWORDS))
        frame.build.store(piece, row.pointer(I64(first), piece.type), align=32, volatile=True)


def update(
    frame: Frame, pointer: Any, offsets: Any, operands: Any, combine: Callable[[Any, Any], Any]
) -> None:
    """Change a dword for every lane in turn, from its old value and the lane's operand."""
    build = frame.build
    places, data = frame.worker_row("low"), frame.worker_row("data")
    _stage(frame, offsets, places)
    if is_vector(operands):
        _stage(frame, operands, data)
    # Where loads may not pass a store whose address is unknown, each update would wait for the one before.
    for first in range(0, frame.loop.chunk, _STAGED_DWORDS):
        lanes = range(first, first + _STAGED_DWORDS)
        for lane, offset in zip(lanes, [_staged(frame, places, lane, I32) for lane in lanes], strict=True):
            operand = _staged(frame, data, lane, I32) if is_vector(operands) else operands
            place = build.pointer(build.gep(pointer, [build.zext(offset, I64)]), 0, I32)
            build.store(combine(build.load(place, align=1), operand), place, align=1)
