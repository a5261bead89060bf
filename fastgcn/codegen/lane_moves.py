"""Moves one step's data between lanes and host memory that has been checked."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Row, frame
from fastgcn.codegen.lanes import EMITTERS
from fastgcn.ir import ops
from fastgcn.native.llvm import I8, I32, I64, VOID, call, constant, is_vector, like, shuffle, suffix, verbatim

_QUAD = ir.VectorType(I32, 4)  # host shuffles are cheapest within 16 bytes
_SCATTER_UNROLL = 4
_PREFETCH_BYTES = 2048


def element_type(size: int) -> Any:
    return ir.IntType(8 * min(size, 4))


def lane_type(size: int) -> Any:
    return ir.VectorType(I32, size // 4) if size > 4 else element_type(size)


def _joined(vectors: list[Any]) -> Any:
    build = frame().builder
    while len(vectors) > 1:
        order = range(2 * vectors[0].type.count)
        vectors = [shuffle(build, vectors[at], vectors[at + 1], order) for at in range(0, len(vectors), 2)]
    return vectors[0]


def _within_quads(a: Any, b: Any, picks: tuple[int, ...]) -> Any:
    """Picks 0 to 3 are from each quad of `a`, and 4 to 7 from that of `b`."""
    count = a.type.count
    order = [quad + pick % 4 + pick // 4 * count for quad in range(0, count, 4) for pick in picks]
    return shuffle(frame().builder, a, b, order)


def _transposed(rows: list[Any]) -> list[Any]:
    """Each 4 by 4 square of four vectors."""
    low, high = (
        [_within_quads(rows[at], rows[at + 1], picks) for at in (0, 2)]
        for picks in ((0, 4, 1, 5), (2, 6, 3, 7))
    )
    return [_within_quads(a, b, picks) for a, b in (low, high) for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]


def _from_quads(quads: list[Any], count: int) -> list[Any]:
    """The 2 or 4 dwords of each lane, from 16 bytes at a time in the order of memory."""
    rows = [_joined(quads[at::count]) for at in range(count)]
    if count == 4:
        return _transposed(rows)
    return [_within_quads(rows[0], rows[1], picks) for picks in ((0, 2, 4, 6), (1, 3, 5, 7))]


def interleaved(dwords: list[Any], size: int) -> Any:
    """The lanes' data as it lies in memory."""
    build, step, count = frame().builder, frame().step, len(dwords)
    if count == 1:
        return build.trunc(dwords[0], like(dwords[0], element_type(size)))
    if count == 3:
        return shuffle(
            build,
            _joined(dwords[:2]),
            _joined(dwords[2:] * 2),
            [at * step + lane for lane in range(step) for at in range(3)],
        )
    rows = (
        _transposed(dwords)
        if count == 4
        else [_within_quads(dwords[0], dwords[1], picks) for picks in ((0, 4, 1, 5), (2, 6, 3, 7))]
    )
    order = [row * step + quad + at for quad in range(0, step, 4) for row in range(count) for at in range(4)]
    whole = _joined(rows)
    return shuffle(build, whole, whole, order)


def _read(pointer: Any, offset: int, kind: Any) -> Any:
    return frame().builder.load(frame().pointer(pointer, offset, kind), align=1)


def _staged(row: Row, dword: int, kind: Any) -> Any:
    """Volatile, or LLVM would take the vector that was just stored apart with slower instructions."""
    return verbatim(
        frame().builder, kind, f"load volatile {kind}, {{0}}, align 4", row.pointer(I64(dword), kind)
    )


def contiguous(pointer: Any, size: int) -> list[Any]:
    here, build, count = frame(), frame().builder, (size + 3) // 4
    if count in (2, 4):
        return _from_quads([_read(pointer, at, _QUAD) for at in range(0, size * here.step, 16)], count)
    block = _read(pointer, 0, ir.VectorType(element_type(size), count * here.step))
    if count == 1:
        return [build.zext(block, here.vector(I32)) if size < 4 else block]
    return [shuffle(build, block, block, range(at, count * here.step, count)) for at in range(count)]


def broadcast(pointer: Any, size: int, is_shared: bool) -> list[Any]:
    """Where other threads may be storing, one access reads it all, so that it never gets half a store."""
    here = frame()
    if is_shared and size in (8, 16):
        kind = lane_type(size)
        data = verbatim(
            here.builder, kind, f"load volatile {kind}, {{0}}, align 1", here.pointer(pointer, 0, kind)
        )
        return [shuffle(here.builder, data, data, [at] * here.step) for at in range(size // 4)]
    return [
        here.splat(here.builder.zext(_read(pointer, at, element_type(size)), I32)) for at in range(0, size, 4)
    ]


def _gathered_dwords(pointer: Any, offsets: Any, mask: Any) -> Any:
    here, build = frame(), frame().builder

    def gather(offsets: Any, mask: Any) -> Any:
        kind = like(offsets, I8.as_pointer())
        places = verbatim(build, kind, "getelementptr i8, {0}, {1}", pointer, offsets)
        name = f"llvm.masked.gather.{suffix(offsets.type)}.v{kind.count}p0"
        return call(build, name, offsets.type, places, I32(1), here.truth(mask), constant(offsets.type, 0))

    return here.piecewise(gather, offsets, mask)


def gathered(pointer: Any, offsets: Any, mask: Any, size: int) -> list[Any]:
    """It reads at least a dword for each active lane, of which there must be one."""
    here, build = frame(), frame().builder
    if size not in (8, 16):
        dwords = [_gathered_dwords(build.gep(pointer, [I64(at)]), offsets, mask) for at in range(0, size, 4)]
        return [build.and_(dwords[0], constant(offsets.type, 256**size - 1))] if size < 4 else dwords
    staged = here.worker_row("low")
    staged[I64(0)] = build.and_(offsets, mask)
    places = [_staged(staged, lane, I32) for lane in range(here.step)]
    return _from_places([build.gep(pointer, [build.zext(place, I64)]) for place in places], size)


def strided(pointer: Any, apart: int, size: int) -> list[Any]:
    return _from_places(
        [frame().builder.gep(pointer, [I64(apart * lane)]) for lane in range(frame().step)], size
    )


def _from_places(places: list[Any], size: int) -> list[Any]:
    here, build = frame(), frame().builder
    if size in (8, 16):
        parts = [_read(place, 0, lane_type(size)) for place in places]
        quads = parts if size == 16 else [_joined(parts[at : at + 2]) for at in range(0, here.step, 2)]
        return _from_quads(quads, size // 4)
    dwords = []
    for at in range(0, size, 4):
        dword = here.vector(I32)(ir.Undefined)
        for lane, place in enumerate(places):
            dword = build.insert_element(
                dword, build.zext(_read(place, at, element_type(size)), I32), I32(lane)
            )
        dwords.append(dword)
    return dwords


def store_contiguous(pointer: Any, dwords: list[Any], size: int, streams: bool) -> None:
    if streams:
        prefetch(pointer, size)
    block = interleaved(dwords, size)
    frame().builder.store(block, frame().pointer(pointer, 0, block.type), align=1)


def store_strided(pointer: Any, apart: int, dwords: list[Any], size: int) -> None:
    here, build = frame(), frame().builder
    staged, kind = here.worker_row("data"), lane_type(size)
    block = interleaved(dwords, 4 * len(dwords))
    build.store(block, staged.pointer(I64(0), block.type), align=32)
    for lane in range(here.step):
        build.store(
            _staged(staged, lane * len(dwords), kind), here.pointer(pointer, apart * lane, kind), align=1
        )


def store_blended(pointer: Any, dword: Any, size: int, mask: Any) -> None:
    """It writes the inactive lanes' bytes back, so no other thread may be using them."""
    here, build = frame(), frame().builder
    (old,) = contiguous(pointer, size)
    block = interleaved([EMITTERS[ops.SELECT](mask, dword, old)], size)
    verbatim(build, VOID, "store volatile {0}, {1}, align 1", block, here.pointer(pointer, 0, block.type))


def store_masked(pointer: Any, block: Any, mask: Any) -> None:
    name = f"llvm.masked.store.{suffix(block.type)}.p0"
    call(frame().builder, name, VOID, block, pointer, I32(1), frame().truth(mask))


def scatter(pointer: Any, offsets: Any, mask: Any, dwords: list[Any], size: int) -> None:
    """Lanes store in ascending order. The inactive ones store to a spare place, which saves branching."""
    here, build = frame(), frame().builder
    start = build.ptrtoint(pointer, I64)
    spare = build.ptrtoint(here.worker_row("high").pointer(I64(0), I8), I64)
    targets, data = here.worker_row("low"), here.worker_row("data")
    wide = like(offsets, I64)
    # Offsets from the spare place, so that masking one makes it point there.
    away = build.add(build.zext(offsets, wide), here.splat(build.sub(start, spare)))
    block = interleaved(dwords, 4 * len(dwords))
    for row, vector in ((targets, build.and_(away, build.sext(mask, wide))), (data, block)):
        build.store(vector, row.pointer(I64(0), vector.type), align=32)

    before, loop = build.block, build.append_basic_block()
    build.branch(loop)
    build.position_at_end(loop)
    first = build.phi(I64)
    kind = lane_type(size)
    offsets_at = targets.pointer(build.shl(first, I64(1)), I8)
    data_at = data.pointer(build.mul(first, I64(len(dwords))), I8)
    for lane in range(_SCATTER_UNROLL):
        place = build.inttoptr(build.add(spare, _read(offsets_at, 8 * lane, I64)), kind.as_pointer())
        build.store(_read(data_at, 4 * len(dwords) * lane, kind), place, align=1)
    following = build.add(first, I64(_SCATTER_UNROLL))
    first.add_incoming(I64(0), before)
    first.add_incoming(following, loop)
    here.proceed_if(build.icmp_unsigned("==", following, I64(here.step)), loop, (1, 3))


def update(pointer: Any, offsets: Any, operands: Any, combine: Callable[[Any, Any], Any]) -> None:
    """Change a dword for every lane in turn, from its old value and the lane's operand."""
    here, build = frame(), frame().builder
    places, data = here.worker_row("low"), here.worker_row("data")
    places[I64(0)] = offsets
    if is_vector(operands):
        data[I64(0)] = operands
    for lane in range(here.step):
        offset = _staged(places, lane, I32)
        operand = _staged(data, lane, I32) if is_vector(operands) else operands
        place = here.pointer(build.gep(pointer, [build.zext(offset, I64)]), 0, I32)
        build.store(combine(build.load(place, align=1), operand), place, align=1)


def prefetch(pointer: Any, size: int) -> None:
    """For lanes of that size, which wavefronts to come are likely to carry on from."""
    for line in range(0, size * frame().step, 64):
        place = frame().builder.gep(pointer, [I64(_PREFETCH_BYTES + line)])
        call(frame().builder, "llvm.prefetch.p0", VOID, place, I32(0), I32(3), I32(1))
