"""A compute shader, and its blocks of lane IR. A key's address is an instruction's number.

EXEC holds the lanes that run, and is never empty. Each label that holds lanes has a mask of them, which is
zero whenever none wait.
"""

from fastgcn.il import meanings  # noqa: F401  (it fills the tables of opcodes)
from fastgcn.il.analysis import BasicBlock, allocate
from fastgcn.il.context import LiftContext, ShaderInfo, Temporary, Variable
from fastgcn.il.flow import flattened
from fastgcn.il.instruction import Label
from fastgcn.il.parser import statements
from fastgcn.il.structure import structure_of
from fastgcn.il.syntax import COMPONENTS
from fastgcn.ir import state
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Block
from fastgcn.ir.values import U32, U64, Bit, ballot, pack, read_lane, select
from fastgcn.machine.host import PORTABLE, HostTarget
from fastgcn.machine.keys import STOP_SHIFT
from fastgcn.machine.registers import VECTOR, Register


class Shader:
    def __init__(self, text: str, stepwise: bool = False) -> None:
        """Raises LoadError, with line and column, for anything that is wrong in the text.

        If `stepwise`, each instruction is a block and every result goes to a register, for a debugger.
        """
        self.text, self.stepwise = text, stepwise
        structure = structure_of(statements(text))
        self.instructions, self.declarations = flattened(structure)
        self.resources: dict[str, int] = {}
        """The arrays that it needs, each with the offset of its descriptor in the argument segment."""
        self._info = ShaderInfo(structure, self.declarations, self.resources)
        allocation = allocate(self.instructions, self._info, stepwise)
        blocks, self._bits, self._registers, self._masks, self.rows = allocation
        self._blocks = {block.address: block for block in blocks}
        # A label may be reached with no lane left to run. If so it passes on, in a block of its own.
        self._guards = {
            block.address: block
            for block in blocks
            if block.instructions[0].label in self._masks and block.waiting
        }
        self._blocks |= {at + 1: block for at, block in self._guards.items() if len(block.instructions) > 1}
        self.starts = sorted(self._blocks)

    def temporaries(self) -> dict[int, str]:
        """Their names, by the registers that hold them. A macro's own also say where it was expanded."""
        return {
            register: f"{each.register}.{COMPONENTS[each.component]}" + f"@{each.scope}" * bool(each.scope)
            for each, register in self._registers.items()
            if isinstance(each, Temporary)
        }

    def block(self, address: int, host: HostTarget = PORTABLE, label_alone: bool = False) -> Block:
        """With `label_alone`, it ends as soon as waiting lanes have rejoined."""
        block = self._blocks.get(address) or self._blocks[address - 1]
        instructions = block.instructions[address - block.address :]
        with Builder(address, host):
            if address == 0:
                for first in sorted(set(self._masks.values())):
                    state.put_pair(first, U64(0))
            if (label := instructions[0].label) and label in self._masks:
                state.put_pair(Register.EXEC, state.get_pair(Register.EXEC) | self._waiting_for(label))
                state.put_pair(self._masks[label], U64(0))
            is_cut = label_alone and label in self._masks and len(instructions) > 1
            if address in self._guards or is_cut:
                instructions = instructions[:1]
            ctx = LiftContext(self._info, self._initial)
            for instruction in instructions:
                condition = ctx.run(instruction)
            self._keep(ctx, block)

            ways = [instruction.address + 1]
            if address in self._guards:
                assert block.waiting
                ways.append(block.waiting.address)
                key = select(state.get_pair(Register.EXEC) == 0, U64(ways[1]), ways[0])
            elif is_cut:
                key = U64(ways[0])
            elif block.target:
                key, taken = self._jump(block, block.target, condition)
                ways = [*ways, taken] if block.falls_through else [taken]
            else:
                key = U64(ways[0] | instruction.stop << STOP_SHIFT)
                ways = ways if block.falls_through else []
            count = sum(each.counted for each in instructions)
            cycles = sum(each.cycles for each in instructions)
            return state.leave(key, ways, count, cycles, may_loop=any(way <= address for way in ways))

    def _initial(self, variable: Variable) -> U32:
        """One without a register is read only for results that nothing uses."""
        return state.get(self._registers[variable]) if variable in self._registers else U32(0)

    def _keep(self, ctx: LiftContext, block: BasicBlock) -> None:
        for variable, value in ctx.written.items():
            if (bit := self._bits.get(variable, 0)) & block.live_out:
                state.put(self._registers[variable], value, ctx.active if bit & block.kept else None)

    def _waiting_for(self, label: Label) -> U64:
        first = self._masks[label]
        if first < VECTOR:
            return state.get_pair(first)
        return pack(*(read_lane(state.get(first + at), U32(0)) for at in range(2)))

    def _jump(self, block: BasicBlock, target: Label, condition: Bit | None) -> tuple[U64, int]:
        """The next key, and where that is if no lane goes straight on."""
        onward = block.instructions[-1].address + 1
        taken = Bit(1) if condition is None else condition
        if block.direct:
            return select(taken, U64(target.address), onward), target.address
        assert block.waiting
        active = state.get_pair(Register.EXEC)
        leaving = active & ballot(taken)
        state.put_pair(self._masks[target], self._waiting_for(target) | leaving)
        state.put_pair(Register.EXEC, staying := active ^ leaving)
        return select(staying == 0, U64(block.waiting.address), onward), block.waiting.address
