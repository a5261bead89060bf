"""A kernel's machine code, found by following control flow and cut into blocks and regions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from itertools import accumulate

import numpy as np

from fastgcn.ir.builder import Builder, InstructionBuilder, with_remarks
from fastgcn.ir.code import Region, partition
from fastgcn.ir.nodes import Block
from fastgcn.isa import Flow, Instruction, decode
from fastgcn.isa.targets import Target
from fastgcn.machine.host import HostTarget
from fastgcn.machine.keys import ADDRESS_MASK, address_of
from fastgcn.semantics.half_loads import fills_both_halves
from fastgcn.semantics.lift import Shape, is_image_access, lift
from fastgcn.semantics.pacing import pausing

Locate = Callable[[int], tuple[bytes, int]]  # gives the image that has an address, and the offset in it
MAX_BLOCK = 200  # instructions
_DIVISION_STEPS = {"v_div_scale": 1, "v_div_fixup": -2}
_MEMORY_PREFIXES = 0b110110, 0b110111, 0b111000  # DS, FLAT and MUBUF


class MachineCode:
    def __init__(self, locate: Locate, shape: Shape, host: HostTarget, is_paced: bool = False) -> None:
        self._locate, self._shape, self._host, self._is_paced = locate, shape, host, is_paced
        self._has_left_image = False
        self._pauses: set[int] = set()
        self._instructions: dict[int, Instruction] = {}
        self._leaders: set[int] = set()
        self._regions: dict[int, Region] = {}
        self._blocks: dict[int, Block] = {}
        self._by_instruction: dict[tuple[int, int], Block] = {}
        self.uses_gds = False  # in the code reached so far

    def settings(self) -> str:
        """What its blocks depend on, besides the image and the host. A change ends its history."""
        shape = (str(getattr(self._shape, field.name)) for field in fields(Shape))
        return repr([*shape, self._is_paced, self._has_left_image])

    def instructions_from(self, addresses: Iterable[int]) -> list[Instruction]:
        """All that has been reached so far, and from these addresses by direct branches."""
        for address in addresses:
            self._discover(address)
        return [self._instructions[address] for address in sorted(self._instructions)]

    def instruction_at(self, address: int) -> Instruction:
        image, offset = self._locate(address)
        self._has_left_image |= offset != address
        return decode(image, offset, self._shape.target, address - offset)

    def operations_from(self, entry: int) -> set[str] | None:
        """The names of all that `instructions_from` gives. None if one of them jumps anywhere."""
        self._discover(entry)
        reached = self._instructions.values()
        return None if any(map(jumps_anywhere, reached)) else _operations(reached)

    def region_at(self, address: int) -> Region:
        self._discover(address)
        return self._regions[address]

    def block(self, key: int) -> Block:
        if key not in self._blocks:
            self._blocks[key] = self.prefix(key, MAX_BLOCK)
        return self._blocks[key]

    def prefix(self, key: int, count: int) -> Block:
        return self._lifted(key, count, Builder)

    def _lifted(self, key: int, count: int, builder_type: type[Builder]) -> Block:
        address = address_of(key)
        run: list[Instruction] = []
        self._discover(address)
        while address in self._instructions and (not run or address not in self._leaders):
            run.append(self._instructions[address])
            address += run[-1].size
            if len(run) == count or not _falls_through(run[-1]):
                break
        return lift(run, key, self._shape, self._host, self._pauses, builder_type)

    def by_instruction(self, key: int, count: int) -> Block:
        """As `prefix`, but each instruction reads and writes its own registers, and keeps its remarks."""
        if (span := (key, min(count, MAX_BLOCK))) not in self._by_instruction:
            with with_remarks():
                self._by_instruction[span] = self._lifted(*span, InstructionBuilder)
        return self._by_instruction[span]

    def _discover(self, entry: int) -> None:
        if entry in self._instructions:
            return
        found: dict[int, Instruction] = {}
        pending = [entry]
        while pending:
            address = pending.pop()
            self._leaders.add(address)
            run: list[Instruction] = []
            while True:
                if address in found or address in self._instructions:
                    self._leaders.add(address)
                    break
                instruction = found[address] = self.instruction_at(address)
                run.append(instruction)
                if len(run) > MAX_BLOCK:
                    del run[: _best_cut(run)]
                    self._leaders.add(run[0].address)
                address += instruction.size
                if not _falls_through(instruction):
                    pending += _ways_on(instruction)
                    break
        self.uses_gds |= any(instruction.fields.get("gds") for instruction in found.values())
        in_order = [found[address] for address in sorted(found)]
        if self._shape.may_lack_ecc and fills_both_halves(in_order):
            self._shape = replace(self._shape, ecc=False, may_lack_ecc=False)
        for instruction in filter(is_image_access, in_order):
            self._leaders |= {instruction.address, instruction.address + instruction.size}
        for instruction in pausing(in_order) if self._is_paced else ():
            self._pauses.add(instruction.address)
            self._leaders.add(instruction.address + instruction.size)
        self._regions |= partition(in_order, self._leaders)
        self._instructions |= found  # last, so that Ctrl-C leaves nothing half discovered


def memory_operations_in(image: bytes, target: Target) -> set[str]:
    """An instruction's upper half names its operation, so one word of each kind is enough to decode."""
    halves = np.frombuffer(image, "<u2", len(image) // 2)[1::2]
    kinds = np.unique(halves[np.isin(halves >> 10, _MEMORY_PREFIXES)]).tolist()
    return _operations(decode((kind << 16).to_bytes(8, "little"), 0, target) for kind in kinds)


def _operations(instructions: Iterable[Instruction]) -> set[str]:
    return {each.opcode.operation for each in instructions if each.opcode}


def _best_cut(run: list[Instruction]) -> int:
    """How many go in the first block. A division is far quicker if it stays in one."""
    steps = (_DIVISION_STEPS.get(each.opcode.operation[:-4], 0) if each.opcode else 0 for each in run[:-1])
    gaps = [count for count, unfinished in enumerate(accumulate(steps), 1) if unfinished <= 0]
    return gaps[-1] if gaps and gaps[-1] > MAX_BLOCK // 4 else MAX_BLOCK


def _falls_through(instruction: Instruction) -> bool:
    return instruction.opcode is not None and instruction.opcode.flow is Flow.NEXT


def jumps_anywhere(instruction: Instruction) -> bool:
    jumps = instruction.opcode is not None and instruction.opcode.flow not in (Flow.NEXT, Flow.END)
    return jumps and instruction.branch_target is None


def _ways_on(instruction: Instruction) -> Iterator[int]:
    if instruction.branch_target is not None:
        yield instruction.branch_target & ADDRESS_MASK
    if instruction.opcode and instruction.opcode.flow in (Flow.BRANCH, Flow.CALL):
        yield instruction.address + instruction.size
