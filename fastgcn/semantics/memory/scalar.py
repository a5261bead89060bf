"""SMRD and SMEM. Each term of an address ignores its two lowest bits."""

from collections.abc import Callable

from fastgcn.ir import effects
from fastgcn.ir.values import U32, U64, Bit, lanes, read_lane, select
from fastgcn.isa.instruction import Format, Opcode
from fastgcn.machine.memory import Atomic
from fastgcn.semantics.memory import transfer
from fastgcn.semantics.memory.descriptor import Descriptor
from fastgcn.semantics.memory.transfer import Datum
from fastgcn.semantics.registry import Meaning, family, meaning
from fastgcn.semantics.step import Step

# Gives the address, and how many bytes from there on are in range.
Addressing = Callable[[Step], tuple[U64, U32]]

_ALL_BYTES = 0xFFFFFFFF


def _offset(step: Step, scale: int = 1) -> U64:
    """The sum does not wrap at 32 bits."""
    register = step.read("soffset") if "soffset" in step.operands else U32(0)
    immediate = step.fields["offset"]
    effects.remark_realigned(lambda: step.read("sbase") | register * scale | immediate, 4, lambda: Bit(1))
    return (U64(register) * scale & ~3) + (immediate & ~3)


def _by_pointer(step: Step, scale: int = 1) -> tuple[U64, U32]:
    return (step.read64("sbase") & ~3) + _offset(step, scale), U32(_ALL_BYTES)


def _in_scratch(step: Step) -> tuple[U64, U32]:
    return _by_pointer(step, scale=64)


def _by_descriptor(step: Step) -> tuple[U64, U32]:
    descriptor = Descriptor(*step.read_dwords("sbase"))
    offset = _offset(step)
    size = (U64(descriptor.records) * U64(descriptor.stride.max(1))).min(_ALL_BYTES)
    return (descriptor.base & ~3) + offset, U32(size - size.min(offset))


def _one_lane() -> Bit:
    return lanes(U64(1))


def _load(step: Step, datum: Datum, address: U64, in_range: U32) -> None:
    transfer.order_coherent_load(step)
    step.write_dwords("sdata", effects.scalar_load(address, datum.dwords, in_range))


def _store(step: Step, datum: Datum, address: U64, in_range: U32) -> None:
    for at, dword in enumerate(step.read_dwords("sdata")):
        effects.store(effects.in_memory(address + 4 * at), 4, [dword], _one_lane() & (in_range > 4 * at))


def _atomic(step: Step, kind: Atomic, datum: Datum, address: U64, in_range: U32) -> None:
    inside = in_range > datum.size - 4
    old = transfer.exchange(step, kind, datum, effects.in_memory(address), _one_lane() & inside)
    if step.fields["glc"]:
        step.write_dwords("sdata", [select(inside, read_lane(dword, U32(0)), 0) for dword in old])


@family(Format.SMRD, Format.SMEM)
def _access(opcode: Opcode) -> Meaning:
    name, datum = opcode.operation, Datum.of(opcode, "sdata")
    locate: Addressing = (
        _by_descriptor if "buffer" in name else _in_scratch if "scratch" in name else _by_pointer
    )
    if (kind := transfer.atomic_kind(opcode)) is not None:
        return lambda step: _atomic(step, kind, datum, *locate(step))
    move = _load if "_load_" in name else _store
    return lambda step: move(step, datum, *locate(step))


@meaning("s_memtime", "s_memrealtime")
def _time(step: Step) -> None:
    step.write("sdata", effects.clock() + step.cycles)
