"""Keeps a workgroup's wavefronts in step where they use LDS.

On a GPU they advance together, and hand-tuned code leaves out barriers that this makes needless. If one
ran alone from barrier to barrier, it would overwrite what the others have yet to read.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from fastgcn.isa import Flow, Instruction


class _Event(Enum):
    READ = auto()
    WRITE = auto()
    BARRIER = auto()
    UNKNOWN = auto()  # whatever follows a jump


def pausing(instructions: Sequence[Instruction]) -> Iterator[Instruction]:
    """The LDS accesses that every wavefront is to make before any makes its next."""
    following = _Event.UNKNOWN
    for instruction in reversed(instructions):
        event = _event(instruction)
        is_safe = following is _Event.BARRIER or (event is _Event.READ and following is _Event.READ)
        if event in (_Event.READ, _Event.WRITE) and not is_safe:
            yield instruction
        following = event or following


def _event(instruction: Instruction) -> _Event | None:
    if instruction.opcode is None or instruction.opcode.flow is not Flow.NEXT:
        return _Event.UNKNOWN
    name = instruction.opcode.operation
    if name == "s_barrier":
        return _Event.BARRIER
    if name.startswith(("ds_read", "buffer_store_lds")):
        return _Event.READ
    if name.startswith("ds_"):
        spares_lds = instruction.fields["gds"] or name.startswith(
            ("ds_nop", "ds_swizzle", "ds_permute", "ds_bpermute")
        )
        return None if spares_lds else _Event.WRITE
    return _Event.WRITE if instruction.fields.get("lds") or "_load_lds_" in name else None
