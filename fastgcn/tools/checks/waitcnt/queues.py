"""Which counters an instruction takes part in, on each generation."""

from typing import NamedTuple

from fastgcn.isa.instruction import Format, Instruction
from fastgcn.isa.operands import largest_counts
from fastgcn.isa.targets import Target
from fastgcn.machine.registers import VECTOR
from fastgcn.tools.checks.layouts import Queue, Trait
from fastgcn.tools.checks.usage import Usage

_QUEUES = {
    Format.SMRD: Queue.SCALAR,
    Format.SMEM: Queue.SCALAR,
    Format.DS: Queue.LDS,
    Format.MUBUF: Queue.VECTOR,
    Format.MTBUF: Queue.VECTOR,
    Format.MIMG: Queue.VECTOR,
    Format.GLOBAL: Queue.VECTOR,
    Format.SCRATCH: Queue.VECTOR,
    Format.FLAT: Queue.FLAT_LDS,  # or VECTOR, if no lane turns out to touch LDS
}
_UNCOUNTED = ("buffer_wbinvl1", "buffer_invl2")  # as in LLVM, which does count `buffer_inv`
COUNTERS = {
    Queue.VECTOR: ("vmcnt",),
    Queue.LDS: ("lgkmcnt",),
    Queue.GDS: ("lgkmcnt",),
    Queue.STORE_DATA: ("expcnt",),
    Queue.GDS_DATA: ("expcnt",),
    Queue.SCALAR: ("lgkmcnt",),
    Queue.FLAT_LDS: ("vmcnt", "lgkmcnt"),
}
_SYNCHRONISING = ("s_endpgm", "s_barrier", "s_sendmsg")
_IN_ORDER = ("vmcnt", "expcnt", "lgkmcnt")
_NO_LIMIT = 0xFF


class Counting(NamedTuple):
    queue: Queue = Queue.NONE
    lock_queue: Queue = Queue.NONE
    locks: tuple[int, ...] = ()
    """Registers that must keep their values until the lock's queue has moved on."""
    traits: int = 0


def saturation(target: Target) -> dict[Queue, int]:
    return {queue: largest_counts(target)[names[0]] for queue, names in COUNTERS.items()}


def wait_text(counts: dict[str, int]) -> str:
    ordered = [name for name in _IN_ORDER if name in counts]
    return f"s_waitcnt {' '.join(f'{name}({counts[name]})' for name in ordered)}"


def awaited_counts(instruction: Instruction) -> dict[str, int]:
    """For `s_waitcnt`, the counters that it waits on."""
    if not instruction.opcode or "waitcnt" not in instruction.opcode.traits:
        return {}
    counts, limits = instruction.fields, largest_counts(instruction.target)
    return {name: counts[name] for name, largest in limits.items() if counts[name] < largest}


def packed_counts(counts: dict[str, int]) -> int:
    return int.from_bytes(bytes(counts.get(name, _NO_LIMIT) for name in _IN_ORDER), "little")


def counting_of(instruction: Instruction, usage: Usage) -> Counting:
    opcode, target = instruction.opcode, instruction.target
    if opcode is None:
        return Counting()
    queue = Queue.NONE if opcode.operation.startswith(_UNCOUNTED) else _QUEUES.get(opcode.format, Queue.NONE)
    traits = Trait.IS_BARRIER * (opcode.operation == "s_barrier")
    traits |= Trait.MOVES_LDS * (queue is Queue.VECTOR and usage.touches_lds)
    # CDNA 3 wants the wait at once. Elsewhere it is enough that nothing can be seen to happen before it.
    if (
        queue
        or opcode.operation.startswith(_SYNCHRONISING)
        or (target.has("cdna3") and "waitcnt" not in opcode.traits)
    ):
        traits |= Trait.FOLLOWS_GWS_WAIT
    if opcode.operation.startswith("s_cbranch_vcc") and target.generation in (6, 7):
        traits |= Trait.TESTS_VCCZ
    if queue is Queue.LDS and instruction.fields["gds"]:
        operands = tuple(register for register in usage.reads if register >= VECTOR)
        return Counting(Queue.GDS, Queue.GDS_DATA, operands, traits)
    if queue is Queue.VECTOR and usage.data and target.generation == 6:
        return Counting(queue, Queue.STORE_DATA, usage.data, traits)
    return Counting(queue, traits=traits)
