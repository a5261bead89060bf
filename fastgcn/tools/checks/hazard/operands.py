"""An instruction as the tables of hazards see it: its unit, and its registers as the bits of an integer."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from fastgcn.isa.instruction import Format, Instruction, OperandKind, Special
from fastgcn.isa.targets import Target
from fastgcn.machine.registers import VECTOR, Register

_UNITS = {
    **dict.fromkeys((Format.VOP1, Format.VOP2, Format.VOPC, Format.VOP3, Format.VOP3P), "valu"),
    **dict.fromkeys((Format.SOP1, Format.SOP2, Format.SOPK, Format.SOPC, Format.SOPP), "salu"),
    **dict.fromkeys((Format.SMRD, Format.SMEM), "smem"),
    **dict.fromkeys((Format.MUBUF, Format.MTBUF, Format.MIMG), "vmem"),
    **dict.fromkeys((Format.FLAT, Format.GLOBAL, Format.SCRATCH), "vmem"),
    Format.DS: "ds",
}
_RESULTS, _DATA = ("vdst", "sdst"), ("vdata", "sdata")
_NO_SOURCES = frozenset(_RESULTS + _DATA)
_KEEPS_THE_REST = re.compile("v_writelane|v_..._mix(lo|hi)|v_cvt_.*(fp8|bf8|fp4)_")
VCC, EXEC, M0 = 3 << Register.VCC, 3 << Register.EXEC, 1 << Register.M0
VECTORS = -1 << VECTOR


class Allocation(NamedTuple):
    """What the hazards depend on, besides the instructions."""

    target: Target
    sgprs: int
    vgprs: int
    accum_offset: int
    entry: int
    xnack: bool | None
    is_compiled: bool


@cache
def _unnamed_writes(name: str) -> int:
    return EXEC if re.match(r"v_cmps?x", name) else M0 if re.match(r"s_set_gpr_idx_(?!off)", name) else 0


class Issued:
    def __init__(self, instruction: Instruction, shape: Allocation) -> None:
        self.instruction, self.address, self.shape = instruction, instruction.address, shape
        self.fields, opcode = instruction.fields, instruction.opcode
        self.name = opcode.operation if opcode else ""
        self.unit = _UNITS.get(opcode.format, "") if opcode else ""
        self.traits = opcode.traits if opcode else frozenset()
        self.is_matrix = "matrix" in self.traits
        self.states = 1  # that it puts between the instructions around it
        if self.name == "s_nop":
            self.states += self.fields["simm16"] & (15 if shape.target.generation == 9 else 7)
        firsts = {
            OperandKind.SGPR: 0,
            OperandKind.VGPR: VECTOR,
            OperandKind.AGPR: VECTOR + shape.accum_offset,
        }
        self._registers = {
            role: (1 << operand.count) - 1 << firsts[operand.kind] + operand.index
            for role, operand in instruction.operands.items()
            if operand.kind in firsts
        }
        self._specials = [
            operand.index for operand in instruction.operands.values() if operand.kind is OperandKind.SPECIAL
        ]
        self.copies_with_lds = bool(self.fields.get("lds")) or "_load_lds_" in self.name
        self.stored, loaded = self._data()
        self.writes = self.registers(*_RESULTS) | loaded | _unnamed_writes(self.name)
        self.reads = self.registers(*self._registers.keys() - _NO_SOURCES) | self.stored
        if self.name.endswith("_swap_b32"):
            self.reads = self.writes = self.reads | self.writes
        elif _KEEPS_THE_REST.match(self.name):
            self.reads |= self.writes

    def _data(self) -> tuple[int, int]:
        """The registers that go to memory, and those that come back in the same operand."""
        data = 0 if self.copies_with_lds else self.registers(*_DATA)
        if "_atomic" in self.name:
            return data, data if self.fields["glc"] and "vdst" not in self._registers else 0
        return (data, 0) if "_store" in self.name else (0, data)

    def registers(self, *roles: str) -> int:
        found = 0
        for role in roles:
            found |= self._registers.get(role, 0)
        return found

    def names(self, special: Special) -> bool:
        return special in self._specials


Side = Callable[[Issued], int]
"""The registers, or other state, by which an instruction takes part in a hazard."""


IssuedAt = Callable[[int], Issued]


class Slack(NamedTuple):
    """How far short of a row AMD's assembly falls, where it has only useful instructions between the two."""

    targets: str
    states: int
    with_jump: int = 0  # how many more, across a branch that is taken


class Hazard(NamedTuple):
    targets: str
    """As `Target.matches` takes them."""
    states: int
    """Or the most that `exactly` can give."""
    reason: str
    first: Side
    second: Side
    exactly: Callable[[Issued, Issued], int] | None = None
    across: Callable[[Issued], bool] | None = None
    """It arises only if such an instruction lies between the two."""
    is_strict: bool = False
    """LLVM pads it, but kernels that AMD ships do not."""
    slacks: tuple[Slack, ...] = ()


def by_valu(each: Issued) -> int:
    return each.unit == "valu" and each.writes


def valu_sources(each: Issued) -> int:
    return each.unit == "valu" and each.reads & VECTORS
