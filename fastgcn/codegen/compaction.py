"""Runs a long loop over only the active lanes, by moving them to the front of spare rows and back."""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Frame
from fastgcn.codegen.vectors import Row
from fastgcn.machine.layouts import BITS_IN_ENTRY, Worker, register_offset
from fastgcn.machine.registers import LANES, VECTOR
from fastgcn.native.llvm import I1, I8, I32, I64, call

_PIECE = BITS_IN_ENTRY


class Compacted:
    """Use its `chunks` in place of the frame's. With more than `most` lanes in the mask, nothing is moved."""

    def __init__(self, frame: Frame, mask: Any, most: int, reads: list[int], writes: list[int]) -> None:
        build = frame.build
        self._frame, self._mask, self._reads, self._writes = frame, mask, reads, writes
        self._is_possible = frame.host.can_compact_lanes
        if self._is_possible:
            self._count = build.intrinsic("ctpop", mask)
            self._is_compacted = build.icmp_unsigned("<", build.sub(self._count, I64(1)), I64(most))
            spare = [frame.new_row() for _ in range(max(reads + writes, default=0) + 1)]
            self._spare = build.pointer(spare[0].base, spare[0].offset - register_offset(VECTOR), I8)

    def mask_in(self, mask: Any) -> Any:
        """A mask of the wavefront's lanes, for those of the loop."""
        return self._moved("pext", mask)

    def mask_out(self, ballot: Any) -> Any:
        return self._moved("pdep", ballot)

    def _moved(self, instruction: str, mask: Any) -> Any:
        if not self._is_possible:
            return mask
        build = self._frame.build
        lanes = build.select(self._is_compacted, self._mask, I64(-1))
        return call(build, f"llvm.x86.bmi.{instruction}.64", I64, mask, lanes)

    def chunks(self) -> Iterator[Any]:
        frame, build, chunk = self._frame, self._frame.build, self._frame.host.shortest_chunk
        if not self._is_possible:
            yield from frame.loop.chunks(chunk)
            return
        with build.if_then(self._is_compacted):
            self._for_each_piece(self._pack)
        rounded = build.and_(build.add(self._count, I64(chunk - 1)), I64(-chunk))
        end = build.select(self._is_compacted, rounded, I64(LANES))
        frame.state.vector_registers = build.select(self._is_compacted, self._spare, frame.state.wave)
        yield from frame.loop.chunks(chunk, end)
        frame.state.vector_registers = frame.state.wave
        with build.if_then(self._is_compacted):
            self._for_each_piece(self._unpack)

    def _for_each_piece(self, move: Callable[[Any, Any, Any], None]) -> None:
        """`move` gets a piece's first lane, its mask, which is not zero, and the active lanes before it."""
        frame, build = self._frame, self._frame.build
        before, loop = build.block, build.next_block()
        waiting, done = build.phi(I64), build.phi(I64)
        lane = build.and_(build.intrinsic("cttz", waiting, I1(1)), I64(-_PIECE))
        bits = build.and_(build.lshr(waiting, lane), I64((1 << _PIECE) - 1))
        with frame.loop.with_chunk(_PIECE):
            move(lane, bits, done)
        others = build.xor(waiting, build.shl(bits, lane))
        total = build.add(done, build.intrinsic("ctpop", bits))
        for variable, first, following in ((waiting, self._mask, others), (done, I64(0), total)):
            variable.add_incoming(first, before)
            variable.add_incoming(following, loop)
        build.proceed_if(build.icmp_unsigned("==", others, I64(0)), loop, (1, 4))

    def _rows(self, register: int) -> tuple[Row, Row]:
        offset = register_offset(VECTOR + register)
        return self._frame.row(self._frame.state.wave, offset), self._frame.row(self._spare, offset)

    def _pack(self, lane: Any, bits: Any, done: Any) -> None:
        order = _entry(self._frame, "active_lanes", bits)
        for own, spare in map(self._rows, self._reads):
            packed = _permuted(self._frame, own[lane], order)
            self._frame.build.store(packed, spare.pointer(done, order.type), align=4)

    def _unpack(self, lane: Any, bits: Any, done: Any) -> None:
        frame, build, order = self._frame, self._frame.build, _entry(self._frame, "lanes_before", bits)
        active = frame.vectors.widened(build.trunc(bits, I8))
        for own, spare in map(self._rows, self._writes):
            results = _permuted(frame, build.load(spare.pointer(done, order.type), align=4), order)
            own[lane] = build.select(frame.vectors.truth(active), results, own[lane])


def _entry(frame: Frame, table: str, bits: Any) -> Any:
    build = frame.build
    entry = build.gep(frame.state.worker, [build.mul(bits, I64(4 * _PIECE))])
    return build.load(build.pointer(entry, Worker.layout[table].offset, ir.VectorType(I32, _PIECE)), align=16)


def _permuted(frame: Frame, values: Any, order: Any) -> Any:
    return call(frame.build, "llvm.x86.avx2.permd", values.type, values, order)
