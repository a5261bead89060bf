"""Decides which variables need a register, and which of those can be one value for the whole wavefront.

Lanes that take a jump without the others wait for its label, which then *holds* them. A write needs a blend
only if waiting lanes will read the variable. A variable is uniform if it is only ever given uniform values,
without a blend. A jump is *direct*, and needs no mask, if its condition is uniform and it passes no label
that holds lanes.

What each instruction reads and writes is found by lowering it once, on the assumption that all is uniform.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from fastgcn.il import abi
from fastgcn.il.context import LiftContext, ShaderInfo, Variable
from fastgcn.il.instruction import Instruction, Label
from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Node
from fastgcn.ir.values import U32
from fastgcn.machine.keys import Stop

_MAX_BLOCK = 64  # instructions, each of up to four components
_MAX_VARIABLES = 1 << 16
_MAX_SWEEPS = 24
_VARYING = 1  # sets of variables are bit masks, and this bit stands for anything that differs by lane


@dataclass(eq=False)
class BasicBlock:
    """The instructions of one block. Only the first can have a label, and only the last a jump or a stop."""

    instructions: Sequence[Instruction]
    needed: int = 0  # by its effects and its jump
    condition: int = 0
    sources: dict[Variable, int] = field(default_factory=dict)  # of each variable that it writes
    live_in: int = 0
    live_out: int = 0
    waiting: Label | None = None  # the nearest label after it that may hold lanes
    kept: int = 0  # what waiting lanes will read
    direct: bool = True
    falls_through: bool = True

    @property
    def address(self) -> int:
        return self.instructions[0].address

    @property
    def target(self) -> Label | None:
        return self.instructions[-1].target


class Allocation(NamedTuple):
    blocks: list[BasicBlock]
    bits: dict[Variable, int]
    registers: dict[Variable, int]
    masks: dict[Label, int]  # the first of two registers, for each label that holds lanes
    rows: int


def _cut(instructions: list[Instruction], longest: int) -> Iterator[BasicBlock]:
    targets = {instruction.target for instruction in instructions} - {None}
    start = 0
    for at, instruction in enumerate(instructions, 1):
        ends = instruction.target or instruction.stop or at - start == longest
        if ends or instructions[at].label in targets:
            yield BasicBlock(instructions[start:at])
            start = at


class _Analysis:
    def __init__(self, instructions: list[Instruction], info: ShaderInfo, longest: int) -> None:
        self.bits: dict[Variable, int] = {}  # of those that some block reads before it writes them
        self.blocks = list(_cut(instructions, longest))
        for block in self.blocks:
            self._scan(block, info)
        self.written = dict.fromkeys(variable for block in self.blocks for variable in block.sources)
        for block in self.blocks:
            block.sources = {each: used for each, used in block.sources.items() if each in self.bits}
        self._numbers = {block.address: number for number, block in enumerate(self.blocks)}
        self.holding: dict[Label, None] = {}
        self.varying = _VARYING

    def _scan(self, block: BasicBlock, info: ShaderInfo) -> None:
        origins: dict[Node, int] = {}
        read: dict[Variable, U32] = {}

        def initial(variable: Variable) -> U32:
            if variable not in read:
                if len(self.bits) == _MAX_VARIABLES:
                    limit = _MAX_VARIABLES // 4
                    raise ctx.statement.error(f"the shader needs more than {limit:,} registers")
                read[variable] = U32.of(Node(ops.GET, 32, False, (), 0, 0))
                origins[read[variable].node] = self.bits.setdefault(variable, 2 << len(self.bits))
            return read[variable]

        with Builder(block.address) as builder:
            ctx = LiftContext(info, initial)
            for instruction in block.instructions:
                condition = ctx.run(instruction)
        for node in builder.nodes:
            used = _VARYING if node.varying else 0
            for arg in node.args:
                used |= origins[arg]
            origins[node] = used
            block.needed |= used if node.op in ops.ROOTS else 0
        block.sources = {variable: origins[value.node] for variable, value in ctx.written.items()}
        block.condition = 0 if condition is None else origins[condition.node]
        block.needed |= block.condition
        block.falls_through = condition is not None if block.target else instruction.stop != Stop.END

    def find_live(self) -> None:
        """As each lane sees it, on its own way through the shader."""
        predecessors: list[list[int]] = [[] for _ in self.blocks]
        for number, block in enumerate(self.blocks):
            if block.falls_through:
                predecessors[number + 1].append(number)
            if block.target:
                predecessors[self._numbers[block.target.address]].append(number)
        pending = list(range(len(self.blocks)))
        budget = _MAX_SWEEPS * len(self.blocks)
        while pending:
            block = self.blocks[number := pending.pop()]
            budget -= 1  # once it is gone, even a value that nothing uses keeps its sources alive
            written, live = 0, block.needed
            for variable, used in block.sources.items():
                written |= self.bits[variable]
                live |= used if budget < 0 or block.live_out & self.bits[variable] else 0
            block.live_in |= (live | block.live_out & ~written) & ~_VARYING
            for before in predecessors[number]:
                if block.live_in & ~self.blocks[before].live_out:
                    self.blocks[before].live_out |= block.live_in
                    pending += [before] if not pending or pending[-1] != before else []

    def keep_everything(self) -> None:
        """In place of `find_live`: each variable has a vector register, which is always up to date."""
        for variable in self.written:
            self.bits.setdefault(variable, 2 << len(self.bits))
        self.varying = -1
        everything = sum(self.bits.values())
        for block in self.blocks:
            block.live_in = block.live_out = everything

    def _hold(self, label: Label) -> None:
        if label in self.holding:
            return
        self.holding[label] = None
        number = self._numbers[label.address]
        live = self.blocks[number].live_in
        assert label.opens is not None
        while number and self.blocks[number].address > label.opens:
            number -= 1
            block = self.blocks[number]
            if block.instructions[-1].address > label.opens:  # the first jump's block has done its writing
                block.kept |= live
            if block.waiting is None or label.address < block.waiting.address:
                block.waiting = label

    def find_varying(self) -> None:
        for sweep in count():
            before = self.varying, len(self.holding)
            if sweep == _MAX_SWEEPS:  # a chain this long gains little, and would take quadratic time
                self.varying = -1
            for block in self.blocks:
                for variable, used in block.sources.items():
                    bit = self.bits[variable]
                    if block.live_out & bit and (used & self.varying or block.kept & bit):
                        self.varying |= bit
                if (target := block.target) and target.address > block.address:
                    passes = block.waiting is not None and block.waiting.address < target.address
                    if passes or block.condition & self.varying:
                        block.direct = False
                        self._hold(target)
            if before == (self.varying, len(self.holding)):
                return


def _mask_numbers(labels: list[Label]) -> dict[Label, int]:
    """Labels that never hold lanes at the same time share one."""
    numbers, used = {}, 0
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for label in sorted(labels, key=lambda label: label.opens or 0):
        while busy and busy[0][0] < (label.opens or 0):
            heappush(free, heappop(busy)[1])
        numbers[label] = heappop(free) if free else used
        used = max(used, numbers[label] + 1)
        heappush(busy, (label.address, numbers[label]))
    return numbers


def allocate(instructions: list[Instruction], info: ShaderInfo, stepwise: bool) -> Allocation:
    """Raises LoadError for an instruction whose operands are wrong."""
    analysis = _Analysis(instructions, info, 1 if stepwise else _MAX_BLOCK)
    analysis.keep_everything() if stepwise else analysis.find_live()
    analysis.find_varying()
    live = 0
    for block in analysis.blocks:
        live |= block.live_in
    bits = {variable: bit for variable, bit in analysis.bits.items() if live & bit}
    uniform = [bit for bit in bits.values() if not analysis.varying & bit]
    if excess := uniform[len(abi.UNIFORM_VARIABLES) :]:
        analysis.varying |= sum(excess)
        analysis.find_varying()

    scalars = [variable for variable, bit in bits.items() if not analysis.varying & bit]
    vectors = [variable for variable, bit in bits.items() if analysis.varying & bit]
    registers = dict(zip(scalars, abi.UNIFORM_VARIABLES, strict=False))
    registers |= {variable: abi.FIRST_ROW + at for at, variable in enumerate(vectors)}
    end, room = abi.FIRST_ROW + len(vectors), len(abi.WAITING_MASKS)
    masks = {
        label: abi.WAITING_MASKS[number] if number < room else end + 2 * (number - room)
        for label, number in _mask_numbers(list(analysis.holding)).items()
    }
    rows = max([end, *(first + 2 for first in masks.values())]) - abi.THREAD_ID
    return Allocation(analysis.blocks, bits, registers, masks, rows)
