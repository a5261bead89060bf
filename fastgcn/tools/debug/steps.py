"""One executed instruction, the registers that it changed, and how they read as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fastgcn.device.program import Program
from fastgcn.ir.nodes import Origin
from fastgcn.isa import Instruction
from fastgcn.isa.instruction import Operand, OperandKind
from fastgcn.isa.operand_text import register_text
from fastgcn.isa.operands import scalar_banks
from fastgcn.machine.registers import VECTOR, Register, register_name

Value = int | np.ndarray
_LANES_SHOWN = 4
_INSTRUCTION_WIDTH = 52
_PAIRS = ("vcc", "exec")


class Registers(NamedTuple):
    scalars: np.ndarray
    vectors: np.ndarray  # a row for each register

    def copy(self) -> "Registers":
        return Registers(self.scalars.copy(), self.vectors.copy())

    def pair(self, first: int) -> int:
        return int(self.scalars[first]) | int(self.scalars[first + 1]) << 32


class _Vector(NamedTuple):
    """A changed register or pair, in the type of the instruction's result."""

    name: str
    values: np.ndarray
    changed: np.ndarray  # a bool for each lane

    def listed(self, lanes: Sequence[int]) -> str:
        return " ".join(f"{lane}:{_value_text(self.values[lane])}" for lane in lanes)

    def summary(self, exec_mask: int) -> str:
        lanes = np.flatnonzero(lanes_of(exec_mask) | self.changed)
        bits = self.values[lanes].view(f"u{self.values.itemsize}")
        if len(lanes) > 1 and (bits == bits[0]).all():
            return _value_text(self.values[lanes[0]])
        if len(lanes) > _LANES_SHOWN and self.values.dtype.kind == "u":
            stride = np.diff(bits[:2]).view(np.int32)[0] // (lanes[1] - lanes[0])
            starts = (bits - stride * lanes) % 2**32
            if (starts == starts[0]).all():
                return f"{starts[0]:#x} {'-' if stride < 0 else '+'} {abs(stride)}*lane"
        changed = np.flatnonzero(self.changed).tolist()
        return self.listed(changed[:_LANES_SHOWN]) + " ..." * (len(changed) > _LANES_SHOWN)


@dataclass(frozen=True)
class Step:
    number: int
    """How many instructions the wavefront ran before this one."""
    instruction: Origin
    exec: int
    """As the instruction found it."""
    changes: dict[str, Value]
    """New values by name: an int, or for a vector register 64 of uint32."""
    _vectors: list[_Vector] = field(repr=False)

    @property
    def address(self) -> int:
        return self.instruction.address

    def to_json(self) -> dict[str, Any]:
        """Masks are hexadecimal text, since many readers of JSON would round them."""
        changes = {
            name: value.tolist() if isinstance(value, np.ndarray) else hex(value) if name in _PAIRS else value
            for name, value in self.changes.items()
        }
        return {
            "number": self.number,
            "address": self.address,
            "text": str(self.instruction),
            "exec": hex(self.exec),
            "changes": changes,
        }

    def text(self, lanes: Sequence[int] | None = None, line: str = "") -> str:
        """Vector registers show these lanes, or by default a summary. `line` is a source line's number."""
        place = f"{self.address:#06x}  :{line:<4}" if line else f"{self.address:#06x}"
        head = f"{self.number:>6}  {place}  {self.instruction!s:<{_INSTRUCTION_WIDTH}}  "
        lines = [
            f"{vector.name} = {vector.summary(self.exec) if lanes is None else vector.listed(lanes)}"
            for vector in self._vectors
        ]
        scalars = [_scalar_text(*change) for change in self.changes.items() if isinstance(change[1], int)]
        lines += [", ".join(scalars[at : at + 4]) for at in range(0, len(scalars), 4)]
        return (head + ("\n" + " " * len(head)).join(lines)).rstrip()

    __str__ = text


class Names:
    """A kernel's registers, without the emulator's own."""

    def __init__(self, program: Program) -> None:
        info, shader, target = program.info, program.image.code.shader, program.image.code.target
        self.first_agpr = info.accum_offset or info.vgprs
        if shader:
            self.vectors = {register - VECTOR: name for register, name in shader.temporaries().items()}
            self._scalars = {number: register_name(number) for number in (Register.EXEC, Register.EXEC + 1)}
            return
        self.vectors = {row: f"v{row}" for row in range(info.vgprs)}
        self.vectors |= {self.first_agpr + number: f"a{number}" for number in range(info.agprs)}
        self._scalars = {
            number: register_text(Operand(OperandKind.SGPR, number), target)
            for bank in scalar_banks(target)
            for number in range(bank.first, bank.first + bank.size)
        }
        self._scalars |= {n: register_name(n) for n in range(Register.SCC, Register.WAVE_IN_GROUP)}

    def step(self, number: int, instruction: Origin, before: Registers, after: Registers) -> Step:
        changed = before.vectors != after.vectors
        rows = [row for row in np.flatnonzero(changed.any(axis=1)).tolist() if row in self.vectors]
        written = {self._name(row, instruction): after.vectors[row].copy() for row in rows}
        first, kind = _result_of(instruction)
        if rows and kind == "f64" and set(rows) <= {first, first + 1}:
            pair = slice(first, first + 2)
            values = after.vectors[pair].T.copy().view(np.float64)[:, 0]
            vectors = [_Vector(f"v[{pair.start}:{pair.start + 1}]", values, changed[pair].any(axis=0))]
        else:
            dtype = np.float32 if kind == "f32" else np.uint32
            vectors = [
                _Vector(name, values.view(dtype), changed[row].copy())
                for row, (name, values) in zip(rows, written.items(), strict=True)
            ]
        changes = {**written, **dict(self._scalar_changes(before, after))}
        return Step(number, instruction, before.pair(Register.EXEC), changes, vectors)

    def _name(self, row: int, instruction: Origin) -> str:
        """In a unified register file an AGPR is a VGPR too, and goes by the instruction's name for it."""
        operands = instruction.operands.values() if isinstance(instruction, Instruction) else ()
        if any(each.kind is OperandKind.VGPR and 0 <= row - each.index < each.count for each in operands):
            return f"v{row}"
        return self.vectors[row]

    def _scalar_changes(self, before: Registers, after: Registers) -> Iterator[tuple[str, Value]]:
        for number in np.flatnonzero(before.scalars != after.scalars).tolist():
            if name := self._scalars.get(number):
                if name[:-3] in _PAIRS:
                    yield name[:-3], after.pair(number & ~1)
                else:
                    yield name, int(after.scalars[number])


def _result_of(instruction: Origin) -> tuple[int, str | None]:
    """The first vector register of its result, and its type."""
    if isinstance(instruction, Instruction) and instruction.opcode and "vdst" in instruction.operands:
        return instruction.operands["vdst"].index, str(instruction.opcode.types.get("vdst"))
    return 0, "f32" if getattr(instruction, "gives_floats", False) else None


def lanes_of(mask: int) -> np.ndarray:
    return np.unpackbits(np.array([mask], np.uint64).view(np.uint8), bitorder="little").view(bool)


def _scalar_text(name: str, value: Value) -> str:
    return f"{name} = {value:{'#018x' if name in _PAIRS else 'd' if name == 'scc' else '#x'}}"


def _value_text(value: Any) -> str:
    return str(value) if isinstance(value, np.floating) else hex(value)
