"""Where a buffer instruction goes, and whether that is in range.

The descriptor is known only at run time, so one formula serves linear and swizzled buffers, and all that
depends on the descriptor alone is computed once for the wavefront.
"""

from collections.abc import Callable

from fastgcn.ir import effects
from fastgcn.ir.alignment import aligned_in_memory, is_aligned
from fastgcn.ir.effects import Place
from fastgcn.ir.immediates import Oddity
from fastgcn.ir.state import rarely
from fastgcn.ir.values import U32, U64, Bit, halves, lane_id, select
from fastgcn.isa.instruction import Format
from fastgcn.machine.memory import RESERVED, Aperture, Space
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory import scratch
from fastgcn.semantics.memory.descriptor import Descriptor
from fastgcn.semantics.memory.transfer import Part

_NEGATIVE_BASES = (1 << 48) - RESERVED.stop
_NO_LIMIT = 0xFFFFFFFF


def _less(limit: U32, amount: U32) -> U32:
    """Stops at 0. Adding the amount to each offset instead could wrap it into range."""
    return limit - limit.min(amount)


class _Buffer:
    def __init__(self, ctx: LiftContext) -> None:
        self.ctx = ctx
        self.descriptor = Descriptor(*ctx.read_dwords("srsrc"))
        self.scalar_offset = ctx.read("soffset")
        self.start = self.descriptor.base + U64(self.scalar_offset)
        self.immediate = ctx.fields["offset"]

    def forced_alignment(self, size: int) -> int:
        """gfx6 rounds addresses down. Later chips have an unaligned mode, which the drivers set."""
        return min(size, 4) if self.ctx.target.generation == 6 else 1


class UncheckedBuffer(_Buffer):
    """With `addr64`, each lane adds 64 bits to the base."""

    def __init__(self, ctx: LiftContext) -> None:
        super().__init__(ctx)
        # Addresses wrap at 48 bits, and LLVM relies on it: it puts negative offsets in the base.
        start = ((self.start + _NEGATIVE_BASES) & (1 << 48) - 1) - _NEGATIVE_BASES
        self.address = ctx.read64("addr") + start

    def place(self, displacement: int, size: int) -> Place:
        return aligned_in_memory(self.address, self.immediate + displacement, self.forced_alignment(size))

    def holds(self, displacement: int, size: U32 | int) -> Bit:
        return Bit(1)

    def remark_dropped(self, inside: Callable[[], Bit]) -> None:
        """Nothing is."""

    def remark(self, size: int) -> None:
        effects.remark_realigned(
            lambda: U32(self.address) + self.immediate, self.forced_alignment(size), lambda: self.ctx.exec
        )

    def parts(self, size: int, is_load: bool = False) -> list[Part]:
        self.remark(size)
        return [Part(self.place(0, size), size, Bit(1))]


class CheckedBuffer(_Buffer):
    """Each lane gives an index, an offset, both or neither."""

    def __init__(self, ctx: LiftContext, formatted: bool) -> None:
        super().__init__(ctx)
        descriptor, fields = self.descriptor, ctx.fields
        self.target = ctx.target
        self.has_index = bool(fields["idxen"])
        given = ctx.read_dwords("addr") if "addr" in ctx.operands else []
        self.offset = (given[-1] if fields["offen"] else U32(0)) + self.immediate
        self.swizzled, adds_lane = descriptor.swizzled, descriptor.adds_lane
        if self.target.has("cdna2") and self.has_index:
            adds_lane &= self.swizzled
        elif self.target.has("cdna2"):
            self.swizzled &= adds_lane
        self.index = (lane_id() & -U32(adds_lane)) + (given[0] if self.has_index else 0)

        self.stride = descriptor.stride
        if self.target.generation in (8, 9) and not formatted:
            self.stride |= select(adds_lane, descriptor.data_format << 14, 0)
        has_own_format = ctx.instruction.encoding is Format.MTBUF
        self.is_bound = (descriptor.data_format != 0) | descriptor.adds_lane | has_own_format

        # A linear buffer is a swizzled one whose index stride is 1.
        self.log_index_stride = select(self.swizzled, descriptor.log_index_stride, 0)
        log_element_size = U32(2) if self.target.generation == 9 else descriptor.log_element_size
        self.element_mask = (U32(1) << log_element_size) - 1
        in_group = self.index & (U32(1) << self.log_index_stride) - 1
        self.record_start = (self.index - in_group) * self.stride + (in_group << log_element_size)

    def _within_record(self, offset: U32, kept_bits: U32 | int = -1) -> U32:
        elements = (offset & ~self.element_mask) << self.log_index_stride
        return elements + (offset & (self.element_mask & kept_bits))

    def place(self, displacement: int, size: int) -> Place:
        """A swizzled offset is always rounded down, since the bytes past an element are another index's."""
        alignment, offset = self.forced_alignment(size), self.offset + displacement
        kept_bits = select(self.swizzled & (alignment == 1), U32(-min(size, 4)), -1)
        within = self._within_record(offset, kept_bits)
        start, spare = self.start & -alignment, U32(self.start) & alignment - 1
        own = self.record_start + spare
        if within.uniform and is_aligned(self.offset, alignment):
            start += U64(within)
        else:
            own += within
        return effects.in_memory(U64(own & -alignment) + start)

    def holds(self, displacement: int, size: U32 | int) -> Bit:
        """Whether all of `size` bytes, that far into the access, are in range."""
        adds_lane, last = self.descriptor.adds_lane, U32(size) + (displacement - 1)
        records = select(self.is_bound, self.descriptor.records, 0)
        room = _less(records, self.scalar_offset)
        by_index = self.stride != 0
        if self.target.generation == 9:
            if not self.has_index:
                return self.offset < _less(select(adds_lane, _NO_LIMIT, room), last)
            return select(by_index, self.index, self.offset) < select(by_index, records, _less(room, last))
        if self.target.generation == 8:
            by_index &= self.swizzled
            record_size = self.stride
        else:
            record_size = select(adds_lane | self.has_index, self.stride, _NO_LIMIT)
        position = select(by_index, self.offset, self.record_start + self._within_record(self.offset))
        limit = _less(select(by_index, record_size, room), select(by_index, last, self._within_record(last)))
        if self.target.generation == 6:  # Rounding the limit up stands for rounding each position down.
            ignored_bits = U32(size).min(4) - 1
            limit = (limit + ignored_bits) & ~ignored_bits
        return (position < limit) & ((self.index < records) | ~by_index)

    def remark_dropped(self, inside: Callable[[], Bit]) -> None:
        effects.remark(Oddity.OUT_OF_RANGE, lambda: self.ctx.exec & ~inside())
        if self.target.generation in (6, 7) and self.scalar_offset.constant is None:
            effects.remark(
                Oddity.ERRATUM, lambda: self.ctx.exec & ~inside() & (self.scalar_offset != 0), Space.GLOBAL
            )

    def remark(self, size: int) -> None:
        self.remark_dropped(lambda: self.holds(0, size))
        is_rounded = self.forced_alignment(size) > 1
        effects.remark_realigned(
            lambda: U32(self.start) + self.record_start + self.offset if is_rounded else self.offset,
            min(size, 4),
            lambda: (
                self.ctx.exec & self.holds(0, 1) & (self.swizzled | is_rounded) & ~self._splits_scratch(size)
            ),
        )

    def parts(self, size: int, is_load: bool = False) -> list[Part]:
        self.remark(size)
        split, each = self._splits_scratch(size), min(size, 4)
        parts, by_dwords = [], ~split
        # One load will do, unless the buffer is swizzled or ends within it. Stores keep their order.
        if is_load and size > 4:
            is_whole = ~self.swizzled & self.holds(size - 4, 4)
            parts.append(Part(self.place(0, size), size, is_whole))
            by_dwords &= rarely(self.swizzled | (self.holds(0, 4) ^ is_whole))
        parts += [
            Part(self.place(at, size), each, self.holds(at, each) & by_dwords, at // 4)
            for at in range(0, size, 4)
        ]
        if split.constant != 0:
            parts.append(scratch.through_aperture(self.start, self.offset, size, split))
        return parts

    def _splits_scratch(self, size: int) -> Bit:
        """From gfx9 on, compilers count on scratch to take any byte address."""
        target = self.target
        if target.generation in (6, 7, 8) or self.has_index or target.has("architected_flat_scratch"):
            return Bit(0)
        is_scratch = self.swizzled & (halves(self.start)[1] == Aperture.SCRATCH)
        return scratch.misaligned(self.offset, size) & is_scratch


Buffer = UncheckedBuffer | CheckedBuffer


def buffer_of(ctx: LiftContext, formatted: bool = False) -> Buffer:
    return UncheckedBuffer(ctx) if ctx.fields["addr64"] else CheckedBuffer(ctx, formatted)
