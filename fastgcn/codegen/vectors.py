"""A chunk's lanes as LLVM vectors, and rows of them in memory.

A value is an integer where all lanes agree, or else a vector. A bit per lane is a 32-bit word of all zeros
or all ones. In a chunk of one lane, all values are integers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from fastgcn.codegen.lane_loop import LaneLoop
from fastgcn.machine.host import HostTarget
from fastgcn.machine.registers import LANES, RUN
from fastgcn.native.llvm import (
    I1,
    I8,
    I32,
    I64,
    LaneBuilder,
    as_value,
    call,
    constant,
    is_vector,
    joined,
    like,
    numbers,
    shuffle,
    splat,
    suffix,
    vector_of,
    verbatim,
)


class Vectors:
    def __init__(self, build: LaneBuilder, loop: LaneLoop, host: HostTarget) -> None:
        self.build, self.loop, self._host = build, loop, host

    @property
    def _piece(self) -> int:
        return min(self.loop.chunk, self._host.lanes)

    def of(self, element: Any) -> Any:
        return element if self.loop.chunk == 1 else vector_of(element, self.loop.chunk)

    def splat(self, value: Any) -> Any:
        if self.loop.chunk == 1:
            return value
        if isinstance(value, ir.Constant):
            return constant(self.of(value.type), value.constant)
        return splat(self.build, value, self.loop.chunk)

    def spread(self, value: Any) -> Any:
        """The vector form of a lane value, or of a uniform one from before the loop."""
        value = as_value(value)
        if is_vector(value) or self.loop.chunk == 1:
            return value
        if isinstance(value, ir.Constant):
            key, word = (value, self.loop.chunk), I32(-value.constant) if value.type == I1 else value
            return self.loop.hoisted(key, lambda: self.splat(word))
        widened = (lambda: self.build.sext(value, I32)) if value.type == I1 else (lambda: value)
        return self.loop.hoisted((value, self.loop.chunk), lambda: self.splat(widened()))

    def truth(self, bits: Any) -> Any:
        """LLVM's form of a condition."""
        if not is_vector(bits):
            return bits
        return self.loop.shared(
            ("truth", bits), lambda: self.build.icmp_signed("<", bits, constant(bits.type, 0))
        )

    def as_bits(self, condition: Any) -> Any:
        if not is_vector(condition):
            return condition
        bits = self.build.sext(condition, like(condition, I32))
        if self._host.has_mask_registers and self.loop.lane is not None:
            self.loop.known["truth", bits] = self.loop.known["condition", bits] = condition
        return bits

    def is_condition(self, value: Any) -> bool:
        """Whether it is a bit for each lane that the host has in mask registers."""
        pieces = self.loop.known.get(("pieces", value), [value])
        return ("condition", pieces[0]) in self.loop.known

    def pieces(self, vector: Any) -> list[Any]:
        """A chunk's lanes, cut to the width of the host's registers."""
        piece, chunk = self._piece, self.loop.chunk
        if piece == chunk:
            return [vector]
        orders = (range(first, first + piece) for first in range(0, chunk, piece))
        return self.loop.shared(
            ("pieces", vector), lambda: [shuffle(self.build, vector, vector, order) for order in orders]
        )

    def piecewise(self, emit: Callable[..., Any], *operands: Any) -> Any:
        """Apply `emit` a host register at a time. LLVM packs and unpacks conditions that are any wider."""
        if not is_vector(operands[0]):
            return emit(*operands)
        return self._joined([emit(*parts) for parts in zip(*map(self.pieces, operands), strict=True)])

    def by_runs(self, emit: Callable[[], list[Any]]) -> list[Any]:
        """For a chunk of several runs, the values that `emit` gives for each as if it were the chunk."""
        loop, lane, runs = self.loop, self.loop.lane, []
        for first in range(0, loop.chunk, RUN):
            loop.lane = self.build.or_(lane, I64(first))
            with loop.with_chunk(RUN), loop.side_path():
                runs.append(emit())
        loop.lane = lane
        return [self._joined(list(pieces)) for pieces in zip(*runs, strict=True)]

    def _joined(self, pieces: list[Any]) -> Any:
        whole = joined(self.build, pieces)
        self.loop.known["pieces", whole] = pieces
        return whole

    def bitmask(self, bits: Any) -> Any:
        """The chunk's lanes as an integer, lowest first."""
        build, known = self.build, self.loop.known

        def gather() -> Any:
            if ("mask", bits) in known or not is_vector(bits):
                return build.zext(known.get(("mask", bits), bits), I64)
            total = None
            for number, piece in enumerate(self.pieces(bits)):
                mask = build.zext(self._signs(piece), I64)
                total = build.or_(total, build.shl(mask, I64(number * self._piece))) if number else mask
            return total

        return self.loop.shared(("bitmask", bits), gather)

    def _signs(self, piece: Any) -> Any:
        build = self.build
        if self._piece == 8:  # AVX's own instruction, which LLVM does not reliably find
            floats = build.bitcast(piece, like(piece, ir.FloatType()))
            return call(build, "llvm.x86.avx.movmsk.ps.256", I32, floats)
        return build.bitcast(self.truth(piece), ir.IntType(self._piece))

    def all_zero(self, vector: Any) -> Any:
        combined = call(self.build, f"llvm.vector.reduce.or.{suffix(vector.type)}", I32, vector)
        return self.build.icmp_unsigned("==", combined, I32(0))

    def lanes_of(self, mask: Any) -> Any:
        """The chunk's part of a wavefront's mask, a bit per lane."""
        build, loop, kind = self.build, self.loop, ir.IntType(self.loop.chunk)
        if loop.chunk == 1:
            return I1(1) if mask is loop.within else build.trunc(build.lshr(mask, loop.lane), I1)
        if self._host.has_mask_registers:
            part = build.trunc(build.lshr(mask, loop.lane), kind)
            bits = self.as_bits(build.bitcast(part, self.of(I1)))
        else:
            # A broadcast from memory takes the fewest instructions.
            stored = loop.hoisted(("stored", mask), lambda: build.in_memory(mask))
            offset = loop.shared("byte", lambda: build.lshr(loop.lane, I64(3)))
            place = verbatim(build, kind.as_pointer(), "getelementptr i8, {0}, {1}", stored, offset)
            part = build.load(place, align=1)
            bits = self.widened(part)
        loop.known["mask", bits] = part
        return bits

    def widened(self, part: Any) -> Any:
        """A bit per lane, from an integer of as many bits as the chunk has lanes."""
        build = self.build
        words = build.bitcast(splat(build, part, 32), self.of(I32))
        signs = build.shl(words, numbers(range(31, 31 - self.loop.chunk, -1)))
        return build.ashr(signs, constant(signs.type, 31))


class Row:
    """One value for each of a wavefront's lanes, in memory. Index it with a chunk's first lane."""

    def __init__(self, vectors: Vectors, base: Any, offset: int = 0, width: int = 32) -> None:
        self._vectors, self._build = vectors, vectors.build
        self.base, self.offset, self.element = base, offset, ir.IntType(max(width, 32))
        self._width = width

    def pointer(self, lane: Any, kind: Any) -> Any:
        if isinstance(lane, ir.Constant):
            return self._build.pointer(self.base, self.offset + lane.constant * self.element.width // 8, kind)
        template = f"getelementptr {self.element}, {{0}}, {{1}}"
        start = self._vectors.loop.shared(
            (template, self.base, lane),
            lambda: verbatim(self._build, self.base.type, template, self.base, lane),
        )
        return self._build.pointer(start, self.offset, kind)

    def __getitem__(self, lane: Any) -> Any:
        if self._vectors.loop.chunk == 1:
            return self._build.trunc(
                self._build.load(self.pointer(lane, self.element)), ir.IntType(self._width)
            )
        return self._build.load(self.pointer(lane, self._vectors.of(self.element)), align=32)

    def __setitem__(self, lane: Any, value: Any) -> None:
        vector = self._vectors.spread(value)
        if not is_vector(vector):
            self._build.store(self._build.sext(vector, self.element), self.pointer(lane, self.element))
            return
        # Volatile, or LLVM would turn a blend with the old value into a masked store, which is far slower.
        self._build.store(vector, self.pointer(lane, vector.type), align=32, volatile=True)


class HeldRow(Row):
    """One that stays in the host's registers, if it is only ever indexed with constants."""

    def __init__(self, vectors: Vectors, width: int) -> None:
        with vectors.build.goto_entry_block():
            size = LANES * max(width, 32) // 8
            base = verbatim(vectors.build, I8.as_pointer(), f"alloca [{size} x i8], align 64")
        super().__init__(vectors, base, 0, width)

    def __setitem__(self, lane: Any, value: Any) -> None:
        vector = self._vectors.spread(value)
        self._build.store(vector, self.pointer(lane, vector.type), align=32)
