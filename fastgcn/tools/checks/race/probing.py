"""Adds the race check's own probes to a block."""

from collections.abc import Sequence

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.values import U32, U64, pack
from fastgcn.isa.instruction import OperandKind
from fastgcn.machine.memory import WINDOWS
from fastgcn.machine.registers import Register
from fastgcn.tools.checks.layouts import CheckState, Event, Touch
from fastgcn.tools.checks.probes import Prober, parts_of
from fastgcn.tools.checks.race.memory_model import level_reached
from fastgcn.tools.checks.race.touches import Touches
from fastgcn.tools.checks.race.values import spread
from fastgcn.tools.checks.race_layouts import MAX_SITES
from fastgcn.tools.checks.waitcnt.suspects import Step

_STORES = CheckState.layout["stores"].offset // 8


class RaceProbes:
    def __init__(self, prober: Prober, touches: Touches, slot: int) -> None:
        self._prober, self._touches, self._slot = prober, touches, slot
        self._loaded = 0  # the registers that depend on this block's vector loads

    def before_instruction(self, step: Step, may_race: bool) -> None:
        prober, each = self._prober, self._touches.polls.issued(step.instruction)
        if level := level_reached(step.instruction):
            prober.probe(Event.CACHE, level, U64(step.counting.queue).node)
        elif each.name == "v_cndmask_b32" and each.reads & self._loaded:
            condition = step.instruction.operands["src2"]
            if condition.kind is OperandKind.SGPR and not each.registers("src2") & self._loaded:
                self._note_choice(condition.index)
        if not may_race and each.unit in ("vmem", "ds"):
            self._touches.unprobed.add(each.address)
        if may_race and each.unit != "smem":
            self._loaded |= each.writes
        elif self._loaded:
            self._loaded = spread(each, self._loaded)

    def copy_access(self, node: Node, nodes: Sequence[Node], step: Step | None) -> None:
        """With its parts."""
        prober = self._prober
        number = self._touches.of_access(node, nodes, step.instruction if step else None)
        prober.probe_access(node, Event.ACCESS, number)
        parts = parts_of(node, nodes)
        for each in (node, *parts):
            prober.copy(each)
        site = self._touches.table[number]
        if site.touch == Touch.POLL or (node.op is ops.ATOMIC and parts):
            prober.probe_access(node, Event.ACQUIRE, number)
        elif site.touch == Touch.WRITE and site.space >= WINDOWS:
            prober.perform(ops.TALLY, *(U32(number).node for number in (self._slot, _STORES, 1)))

    def _note_choice(self, condition: int) -> None:
        """A compiler that hoists a load out of a branch leaves a select, which discards its value."""
        prober = self._prober
        chosen, active = (
            pack(U32.of(prober.get(low)), U32.of(prober.get(low + 1))) for low in (condition, Register.EXEC)
        )
        first, second = (self._touches.of_choice(prober.address, role) for role in ("src0", "src1"))
        prober.probe(
            Event.CHOICE,
            0,
            (active & ~chosen).node,
            (active & chosen).node,
            U64(second * MAX_SITES + first).node,
        )
