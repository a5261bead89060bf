"""Private memory, which is interleaved by dword."""

from fastgcn.ir import effects
from fastgcn.ir.alignment import is_aligned
from fastgcn.ir.state import rarely
from fastgcn.ir.values import U32, U64, Bit, pack
from fastgcn.machine.memory import Aperture
from fastgcn.semantics.memory.transfer import Part


def misaligned(offset: U32, size: int) -> Bit:
    alignment = min(size, 4)
    return Bit(0) if is_aligned(offset, alignment) else rarely(offset & alignment - 1 != 0)


def through_aperture(frame: U64, offset: U32, size: int, condition: Bit) -> Part:
    """Native code takes apart an access that straddles dwords. `frame` is an interleaved address."""
    address = pack(offset + (U32(frame) >> 6), Aperture.PRIVATE)
    return Part(effects.in_memory(address, flat=True), size, condition)
