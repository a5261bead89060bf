"""What an instruction's meaning works with: its operands, EXEC, the mode and the way out of the block."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fastgcn.errors import Error, UnsupportedInstruction
from fastgcn.ir import effects, state
from fastgcn.ir.builder import current
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import under
from fastgcn.ir.values import I32, U32, U64, Bit, Value, halves, lanes, pack, select
from fastgcn.isa.instruction import Format, Instruction, Operand, OperandKind, Special
from fastgcn.isa.operands import sgpr_count
from fastgcn.isa.targets import Target
from fastgcn.machine.keys import Stop
from fastgcn.machine.memory import Aperture, Space
from fastgcn.machine.registers import VECTOR, Register
from fastgcn.semantics.mode import Mode, mode_from_key

ISSUE_CYCLES = 4

_SGPR, _VGPR = OperandKind.SGPR, OperandKind.VGPR
_CONSTANT, _SPECIAL = OperandKind.CONSTANT, OperandKind.SPECIAL
_EXEC = int(Register.EXEC)
_VECTOR_ALU = frozenset({Format.VOP1, Format.VOP2, Format.VOPC, Format.VOP3, Format.VOP3P})
# The bit of M0[15:12] that makes VGPR indexing apply to a role.
_INDEXED_ROLES = {"src0": 0, "src1": 1, "src2": 2, "vdst": 3}
_APERTURES = {
    Special.SHARED_BASE: (0, Aperture.LDS),
    Special.SHARED_LIMIT: (-1, Aperture.LDS),
    Special.PRIVATE_BASE: (0, Aperture.PRIVATE),
    Special.PRIVATE_LIMIT: (-1, Aperture.PRIVATE),
}


@dataclass(frozen=True, slots=True)
class Shape:
    """What a kernel's code means beyond its words. AGPR n is vector register `accum_offset + n`."""

    target: Target
    vgprs: int
    agprs: int = 0
    accum_offset: int = 0
    ecc: bool = False
    """Registers have ECC, so a 16-bit load clears the other half."""
    may_lack_ecc: bool = False
    """Cards come with and without it, and the file does not say which it is for."""

    @property
    def rows(self) -> int:
        return max(self.vgprs, self.accum_offset + self.agprs)


class Unsupported(Exception):
    """Raised by a meaning, with the reason. The instruction then fails if it is executed."""

    error: type[Error] = UnsupportedInstruction


class Jump(NamedTuple):
    taken: Bit
    target: int | U32
    """An offset in the code."""


class LiftContext:
    """One of these walks through a block; `instruction`, `operands` and `fields` are the current ones."""

    instruction: Instruction
    operands: dict[str, Operand]
    fields: dict[str, int]
    mode: Mode

    def __init__(self, shape: Shape, mode_key: int, image_mode: int = 0) -> None:
        self.shape = shape
        self.image_mode = image_mode
        """See `memory/image_descriptors.py`."""
        self.target = shape.target
        self.cycles = 0
        """Of the block so far. A meaning adds what it takes beyond `ISSUE_CYCLES`."""
        self.index_modes: int | None = None
        """M0[15:12], while they are known."""
        self.jump: Jump | None = None
        self.stop = Stop.NONE
        self.mode_is_known = True
        self._builder = current()
        self._active: dict[tuple[Node, Node], Bit] = {}
        self.change_mode(mode_key)

    def begin(self, instruction: Instruction) -> None:
        self.instruction = instruction
        self.operands = instruction.operands
        self.fields = instruction.fields
        self.cycles += ISSUE_CYCLES

    def change_mode(self, key: int) -> None:
        self.mode = mode = mode_from_key(key)
        self._builder.float_rules.update({16: mode.f16(self.target.generation), 32: mode.f32, 64: mode.f64})

    @property
    def next_address(self) -> int:
        return self.instruction.address + self.instruction.size

    @property
    def exec_mask(self) -> U64:
        return state.get_pair(Register.EXEC)

    @exec_mask.setter
    def exec_mask(self, mask: U64) -> None:
        state.put_pair(Register.EXEC, mask)

    @property
    def exec(self) -> Bit:
        """Whether each lane is active."""
        get = self._builder.get
        source = get(_EXEC), get(_EXEC + 1)
        if source not in self._active:
            self._active[source] = lanes(self.exec_mask)
        return self._active[source]

    @property
    def vcc(self) -> U64:
        return state.get_pair(Register.VCC)

    @property
    def scc(self) -> Bit:
        return state.get(Register.SCC) != 0

    @scc.setter
    def scc(self, bit: Bit) -> None:
        state.put(Register.SCC, U32(bit))

    @property
    def m0(self) -> U32:
        return state.get(Register.M0)

    def read(self, role: str, *, all_lanes: bool = False, index: U32 | None = None) -> U32:
        """The operand's first dword, without modifiers."""
        operand = self.operands[role]
        if operand.kind is _CONSTANT:
            return U32(operand.bits)
        if operand.kind is _VGPR and index is None and not (all_lanes or self.mode.indexes_vgprs):  # most are
            register = self._first_register(operand, 1)
            return U32.of(under(self.exec.node, self._builder.get(register)))
        return self.read_dwords(role, 1, all_lanes=all_lanes, index=index)[0]

    def read64(self, role: str, *, all_lanes: bool = False, index: U32 | None = None) -> U64:
        operand = self.operands[role]
        if operand.kind is _CONSTANT:
            return U64(operand.bits)
        return pack(*self.read_dwords(role, 2, all_lanes=all_lanes, index=index))

    def read_dwords(
        self, role: str, count: int | None = None, *, all_lanes: bool = False, index: U32 | None = None
    ) -> list[U32]:
        """Inactive lanes hold anything, unless `all_lanes`. `index` is added to the register's number."""
        operand = self.operands[role]
        kind, count = operand.kind, count or operand.count
        if kind is _CONSTANT:
            return [U32(operand.bits >> 32 * at) for at in range(count)]
        if kind is _SPECIAL:
            return [*self._special(Special(operand.index)), *[U32(0)] * count][:count]
        first = self._first_register(operand, count)
        if kind is _VGPR and index is None and self.mode.indexes_vgprs:
            index = self._mode_index(role)
        if index is not None:
            return [self._get_indexed(operand, index, at) for at in range(count)]
        if kind is _SGPR or all_lanes:
            return [state.get(first + at) for at in range(count)]
        active, get = self.exec.node, self._builder.get
        return [U32.of(under(active, get(first + at))) for at in range(count)]

    def write(self, role: str, value: Value, mask: Bit | None = None, *, index: U32 | None = None) -> None:
        """A 32- or 64-bit value; see `write_dwords`."""
        self.write_dwords(role, halves(value) if value.width == 64 else (value,), mask, index=index)

    def write_dwords(
        self, role: str, dwords: Sequence[Value], mask: Bit | None = None, *, index: U32 | None = None
    ) -> None:
        """Vector registers change in the lanes of `mask`, by default EXEC as it is now."""
        operand = self.operands[role]
        if operand.kind is _CONSTANT or operand.kind is _SPECIAL:
            raise Unsupported("its destination is not a register")
        first = self._first_register(operand, len(dwords))
        if operand.kind is _SGPR:
            if not all(dword.uniform for dword in dwords):
                raise Unsupported("it would put a value for each lane in a scalar register")
            if first <= Register.M0 < first + len(dwords):
                self.index_modes = None
            mask = None
        elif mask is None:
            mask = self.exec
        if operand.kind is _VGPR and index is None and self.mode.indexes_vgprs:
            index = self._mode_index(role)
        for at, dword in enumerate(dwords):
            if index is None:
                state.put(first + at, dword, mask)
            else:
                self._put_indexed(operand, index, at, U32(dword), mask)

    def _first_register(self, operand: Operand, count: int) -> int:
        kind, end = operand.kind, operand.index + count
        if kind is _SGPR:
            if end > Register.SCC:
                raise Unsupported("its operand runs past the last scalar register")
            return operand.index
        letter, allocated = ("v", self.shape.vgprs) if kind is _VGPR else ("a", self.shape.agprs)
        if end > allocated:
            raise Unsupported(f"it uses {letter}{end - 1}, and the kernel has only {allocated} {kind.name}s")
        return VECTOR + operand.index + (0 if kind is _VGPR else self.shape.accum_offset)

    def _mode_index(self, role: str) -> U32 | None:
        """What `s_set_gpr_idx_on` adds to an operand's number."""
        opcode = self.instruction.opcode
        assert opcode is not None
        if opcode.format not in _VECTOR_ALU:
            return None
        place = _INDEXED_ROLES["vdst" if "accumulates" in opcode.traits and role == "src2" else role]
        if self.index_modes is None:
            return select(self.m0.bit(12 + place), self.m0 & 0xFF, 0)
        return self.m0 & 0xFF if self.index_modes >> place & 1 else None

    def _indexed(self, operand: Operand, index: U32, at: int) -> tuple[range, U32, Bit]:
        """The register file, a place in it, and whether that is the operand's. If not, it is register 0."""
        if operand.kind is _VGPR:
            file = range(VECTOR, VECTOR + self.shape.vgprs)
        elif operand.kind is _SGPR:
            file = range(sgpr_count(self.target))
        else:
            raise Unsupported("accumulation registers cannot be indexed")
        inside = index < max(0, len(file) - operand.index - at)
        return file, select(inside, index + (operand.index + at), 0), inside

    def _get_indexed(self, operand: Operand, index: U32, at: int) -> U32:
        file, place, _ = self._indexed(operand, index, at)
        return state.get_indexed(file, place)

    def _put_indexed(self, operand: Operand, index: U32, at: int, value: U32, mask: Bit | None) -> None:
        file, place, inside = self._indexed(operand, index, at)
        written = inside if mask is None else mask & inside
        state.put_indexed(file, place, select(written, value, state.get_indexed(file, place)))

    def _special(self, special: Special) -> list[U32]:
        if special in _APERTURES:
            return [U32(half) for half in _APERTURES[special]]
        match special:
            case Special.SCC:
                return [U32(self.scc)]
            case Special.VCCZ:
                return [U32(self.vcc == 0)]
            case Special.EXECZ:
                return [U32(self.exec_mask == 0)]
            case Special.LDS_DIRECT:
                return [self._lds_direct()]
        raise Unsupported(f"only pixel shaders have {special.name.lower()}")

    def _lds_direct(self) -> U32:
        """M0[15:0] is the address, M0[17:16] picks a byte, a word or a dword, and M0[18] sign-extends."""
        assert self.instruction.opcode is not None
        if self.instruction.opcode.format not in _VECTOR_ALU:
            raise Unsupported("only the vector ALU can read lds_direct")
        m0 = self.m0
        (dword,) = effects.load(effects.in_window(Space.LDS, m0 & 0xFFFC), 4, Bit(1))
        unused_bits = select(m0.bit(17), 0, select(m0.bit(16), U32(16), 24))
        at_top = dword << (unused_bits - (m0 << 3 & unused_bits))
        return select(m0.bit(18), U32(I32(at_top) >> unused_bits), at_top >> unused_bits)
