"""SMRD and SMEM. Each term of an address ignores its two lowest bits."""

from collections.abc import Callable

from fastgcn.ir import effects
from fastgcn.ir.values import U32, U64, Bit, lanes, read_lane, select
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.machine.memory import Atomic
from fastgcn.semantics.context import LiftContext
from fastgcn.semantics.memory import transfer
from fastgcn.semantics.memory.descriptor import Descriptor
from fastgcn.semantics.memory.transfer import Datum
from fastgcn.semantics.registry import Meaning, family, meaning

# Gives the address, and how many bytes from there on are in range.
Addressing = Callable[[LiftContext], tuple[U64, U32]]

_ALL_BYTES = 0xFFFFFFFF


def _offset(ctx: LiftContext, scale: int = 1) -> U64:
    """The sum does not wrap at 32 bits."""
    register = ctx.read("soffset") if "soffset" in ctx.operands else U32(0)
    immediate = ctx.fields["offset"]
    effects.remark_realigned(lambda: ctx.read("sbase") | register * scale | immediate, 4, lambda: Bit(1))
    return (U64(register) * scale & ~3) + (immediate & ~3)


def _by_pointer(ctx: LiftContext, scale: int = 1) -> tuple[U64, U32]:
    return (ctx.read64("sbase") & ~3) + _offset(ctx, scale), U32(_ALL_BYTES)


def _in_scratch(ctx: LiftContext) -> tuple[U64, U32]:
    return _by_pointer(ctx, scale=64)


def _by_descriptor(ctx: LiftContext) -> tuple[U64, U32]:
    descriptor = Descriptor(*ctx.read_dwords("sbase"))
    offset = _offset(ctx)
    size = (U64(descriptor.records) * U64(descriptor.stride.max(1))).min(_ALL_BYTES)
    return (descriptor.base & ~3) + offset, U32(size - size.min(offset))


def _one_lane() -> Bit:
    return lanes(U64(1))


def _load(ctx: LiftContext, datum: Datum, address: U64, in_range: U32) -> None:
    transfer.order_coherent_load(ctx)
    ctx.write_dwords("sdata", effects.scalar_load(address, datum.dwords, in_range))


def _store(ctx: LiftContext, datum: Datum, address: U64, in_range: U32) -> None:
    for at, dword in enumerate(ctx.read_dwords("sdata")):
        effects.store(effects.in_memory(address + 4 * at), 4, [dword], _one_lane() & (in_range > 4 * at))


def _atomic(ctx: LiftContext, kind: Atomic, datum: Datum, address: U64, in_range: U32) -> None:
    inside = in_range > datum.size - 4
    old = transfer.exchange(ctx, kind, datum, effects.in_memory(address), _one_lane() & inside)
    if ctx.fields["glc"]:
        ctx.write_dwords("sdata", [select(inside, read_lane(dword, U32(0)), 0) for dword in old])


@family(Format.SMRD, Format.SMEM)
def _access(opcode: Opcode) -> Meaning:
    name, datum = opcode.operation, Datum.of(opcode, "sdata")
    locate: Addressing = (
        _by_descriptor if "buffer" in name else _in_scratch if "scratch" in name else _by_pointer
    )
    if (kind := transfer.atomic_kind(opcode)) is not None:
        return lambda ctx: _atomic(ctx, kind, datum, *locate(ctx))
    move = _load if "_load_" in name else _store
    return lambda ctx: move(ctx, datum, *locate(ctx))


@meaning("s_memtime", "s_memrealtime")
def _time(ctx: LiftContext) -> None:
    ctx.write("sdata", effects.clock() + ctx.cycles)
