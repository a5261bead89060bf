"""Runs a long loop over only the active lanes, by moving them to the front of spare rows and back."""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir

from fastgcn.codegen.frame import Row, frame
from fastgcn.machine.layouts import BITS_IN_ENTRY, Worker, register_offset
from fastgcn.machine.registers import LANES, VECTOR
from fastgcn.native.llvm import I1, I8, I32, I64, call
from fastgcn.native.processor import processor

_PIECE = BITS_IN_ENTRY


class Packed:
    """Iterate over it in place of `steps`. With more than `most` lanes in the mask, nothing is moved."""

    def __init__(self, mask: Any, most: int, reads: list[int], writes: list[int]) -> None:
        here, build = frame(), frame().builder
        self._mask, self._reads, self._writes = mask, reads, writes
        self._is_possible = processor().has("avx2") and processor().has("bmi2")
        if self._is_possible:
            self._count = call(build, "llvm.ctpop.i64", I64, mask)
            self._is_packed = build.icmp_unsigned("<", build.sub(self._count, I64(1)), I64(most))
            spare = [here.new_row() for _ in range(max(reads + writes, default=0) + 1)]
            self._spare = here.pointer(spare[0].base, spare[0].offset - register_offset(VECTOR), I8)

    def mask_in(self, mask: Any) -> Any:
        """A mask of the wavefront's lanes, for those of the loop."""
        return self._moved("pext", mask)

    def mask_out(self, ballot: Any) -> Any:
        return self._moved("pdep", ballot)

    def _moved(self, instruction: str, mask: Any) -> Any:
        if not self._is_possible:
            return mask
        build = frame().builder
        lanes = build.select(self._is_packed, self._mask, I64(-1))
        return call(build, f"llvm.x86.bmi.{instruction}.64", I64, mask, lanes)

    def steps(self) -> Iterator[Any]:
        here, build, step = frame(), frame().builder, processor().shortest_step
        if not self._is_possible:
            yield from here.steps(step)
            return
        with build.if_then(self._is_packed):
            self._for_each_piece(self._pack)
        rounded = build.and_(build.add(self._count, I64(step - 1)), I64(-step))
        end = build.select(self._is_packed, rounded, I64(LANES))
        here.vector_registers = build.select(self._is_packed, self._spare, here.wave)
        yield from here.steps(step, end)
        here.vector_registers = here.wave
        with build.if_then(self._is_packed):
            self._for_each_piece(self._unpack)

    def _for_each_piece(self, move: Callable[[Any, Any, Any], None]) -> None:
        """`move` gets a piece's first lane, its mask, which is not zero, and the active lanes before it."""
        here, build = frame(), frame().builder
        before, loop = build.block, build.append_basic_block()
        build.branch(loop)
        build.position_at_end(loop)
        waiting, done = build.phi(I64), build.phi(I64)
        lane = build.and_(call(build, "llvm.cttz.i64", I64, waiting, I1(1)), I64(-_PIECE))
        bits = build.and_(build.lshr(waiting, lane), I64((1 << _PIECE) - 1))
        with here.unrolled(_PIECE):
            move(lane, bits, done)
        others = build.xor(waiting, build.shl(bits, lane))
        total = build.add(done, call(build, "llvm.ctpop.i64", I64, bits))
        for variable, first, following in ((waiting, self._mask, others), (done, I64(0), total)):
            variable.add_incoming(first, before)
            variable.add_incoming(following, loop)
        here.proceed_if(build.icmp_unsigned("==", others, I64(0)), loop, (1, 4))

    def _rows(self, register: int) -> tuple[Row, Row]:
        offset = register_offset(VECTOR + register)
        return Row(frame().wave, offset), Row(self._spare, offset)

    def _pack(self, lane: Any, bits: Any, done: Any) -> None:
        order = _entry("active_lanes", bits)
        for own, spare in map(self._rows, self._reads):
            frame().builder.store(_permuted(own[lane], order), spare.pointer(done, order.type), align=4)

    def _unpack(self, lane: Any, bits: Any, done: Any) -> None:
        build, order = frame().builder, _entry("lanes_before", bits)
        active = frame().widened(build.trunc(bits, I8))
        for own, spare in map(self._rows, self._writes):
            results = _permuted(build.load(spare.pointer(done, order.type), align=4), order)
            own[lane] = build.select(frame().truth(active), results, own[lane])


def _entry(table: str, bits: Any) -> Any:
    here, build = frame(), frame().builder
    entry = build.gep(here.worker, [build.mul(bits, I64(4 * _PIECE))])
    return build.load(here.pointer(entry, Worker.layout[table].offset, ir.VectorType(I32, _PIECE)), align=16)


def _permuted(values: Any, order: Any) -> Any:
    return call(frame().builder, "llvm.x86.avx2.permd", values.type, values, order)
