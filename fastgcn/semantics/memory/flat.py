"""FLAT, GLOBAL and SCRATCH. Any byte address will do, as under AMD's compute drivers."""

from collections.abc import Callable

from fastgcn.ir import effects, state
from fastgcn.ir.values import U32, U64, Bit, lane_id
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.machine.memory import SCRATCH, Atomic
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory import scratch, transfer
from fastgcn.semantics.memory.transfer import Datum, Part
from fastgcn.semantics.registry import Meaning, family

_FLAT_SCRATCH = 102
# Beyond any scratch. A larger offset would wrap back inside when it is interleaved.
_FAR_OFFSET = 1 << 25
# The size and signedness of the loads that have no register to give them a type.
_TO_LDS = {
    "ubyte": (1, False),
    "sbyte": (1, True),
    "ushort": (2, False),
    "sshort": (2, True),
    "dword": (4, False),
    "dwordx3": (12, False),
    "dwordx4": (16, False),
}


def _flat(ctx: LiftContext, size: int) -> list[Part]:
    address = ctx.read64("addr")
    return [Part(effects.in_memory(address + ctx.fields["offset"], flat=True), size, Bit(1))]


def _global(ctx: LiftContext, size: int) -> list[Part]:
    has_base = "saddr" in ctx.operands
    address = U64(ctx.read("addr")) + ctx.read64("saddr") if has_base else ctx.read64("addr")
    return [Part(effects.in_memory(address + ctx.fields["offset"]), size, Bit(1))]


def _scratch(ctx: LiftContext, size: int) -> list[Part]:
    is_architected = "architected_flat_scratch" in ctx.target.features
    frame = U64(SCRATCH) if is_architected else state.get_pair(_FLAT_SCRATCH)
    offset = sum((ctx.read(role) for role in ("addr", "saddr") if role in ctx.operands), U32(0))
    offset += ctx.fields["offset"]
    split = scratch.misaligned(offset, size)
    row = (offset.min(_FAR_OFFSET) & ~3) << 6
    interleaved = row if size >= 4 else row | offset & 3
    if offset.uniform:
        address = U64(lane_id() << 2) + (frame + U64(interleaved))
    else:
        address = U64((lane_id() << 2) + interleaved) + frame
    dwords = range((size + 3) // 4)
    parts = [Part(effects.in_memory(address + 256 * at), min(size, 4), ~split, at) for at in dwords]
    return [*parts, scratch.through_aperture(frame, offset, size, split)]


_ADDRESSING: dict[Format, Callable[[LiftContext, int], list[Part]]] = {
    Format.FLAT: _flat,
    Format.GLOBAL: _global,
    Format.SCRATCH: _scratch,
}


def _atomic(ctx: LiftContext, kind: Atomic, datum: Datum, part: Part) -> None:
    old = transfer.exchange(ctx, kind, datum, part.place, ctx.exec)
    if "vdst" in ctx.operands:
        ctx.write_dwords("vdst", old)


@family(*_ADDRESSING)
def _access(opcode: Opcode) -> Meaning | None:
    locate = _ADDRESSING[opcode.format]
    if "_load_lds_" in opcode.operation:
        datum = Datum("lds", *_TO_LDS[opcode.operation.rpartition("_")[2]], half=None)
    else:
        datum = Datum.of(opcode, "vdata" if "vdata" in opcode.types else "vdst")
    if (kind := transfer.atomic_kind(opcode)) is not None:
        return lambda ctx: _atomic(ctx, kind, datum, *locate(ctx, datum.size))
    move = transfer.store if datum.role == "vdata" else transfer.load
    return lambda ctx: move(ctx, datum, locate(ctx, datum.size))
