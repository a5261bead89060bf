"""An instruction as the tables of wait states see it: its unit, and its registers by role."""

from collections.abc import Callable, Collection, Hashable
from functools import cached_property
from typing import NamedTuple

from fastgcn.isa.instruction import Format, Instruction, OperandKind, Special
from fastgcn.isa.targets import Target
from fastgcn.machine.registers import VECTOR
from fastgcn.tools.checks.usage import Usage

_UNITS = {
    **dict.fromkeys((Format.VOP1, Format.VOP2, Format.VOPC, Format.VOP3, Format.VOP3P), "valu"),
    **dict.fromkeys((Format.SOP1, Format.SOP2, Format.SOPK, Format.SOPC, Format.SOPP), "salu"),
    **dict.fromkeys((Format.SMRD, Format.SMEM), "smem"),
    **dict.fromkeys((Format.MUBUF, Format.MTBUF, Format.FLAT, Format.GLOBAL, Format.SCRATCH), "vmem"),
    Format.DS: "ds",
}
SOURCES = ("src0", "src1", "src2")


class Allocation(NamedTuple):
    target: Target
    sgprs: int
    accum_offset: int


class Issued:
    def __init__(self, instruction: Instruction, usage: Usage, shape: Allocation) -> None:
        self.instruction, self.usage, self.shape = instruction, usage, shape
        self.fields = instruction.fields
        opcode = instruction.opcode
        self.name = opcode.operation if opcode else ""
        self.unit = _UNITS.get(opcode.format, "") if opcode else ""
        self.is_matrix = opcode is not None and "matrix" in opcode.traits

    @cached_property
    def writes(self) -> frozenset[int]:
        return frozenset(self.usage.writes)

    def registers(self, *roles: str, kind: OperandKind | None = None) -> set[int]:
        found: set[int] = set()
        firsts = {
            OperandKind.SGPR: 0,
            OperandKind.VGPR: VECTOR,
            OperandKind.AGPR: VECTOR + self.shape.accum_offset,
        }
        for role in roles:
            operand = self.instruction.operands.get(role)
            if operand and operand.kind in firsts and kind in (None, operand.kind):
                first = firsts[operand.kind] + operand.index
                found.update(range(first, first + operand.count))
        return found

    def names(self, special: Special) -> bool:
        operands = self.instruction.operands.values()
        return any(operand.kind is OperandKind.SPECIAL and operand.index == special for operand in operands)


Side = Callable[[Issued], Collection[Hashable] | bool]
"""The registers, or other state, by which an instruction takes part in a hazard; nothing if it does not."""


class Hazard(NamedTuple):
    targets: str
    """As `Target.matches` takes them."""
    states: int
    """Or the most that `exactly` can give."""
    reason: str
    first: Side
    second: Side
    exactly: Callable[[Issued, Issued], int] | None = None


def written_by(unit: str) -> Side:
    return lambda each: each.unit == unit and each.writes
