"""Which lanes of each value can still matter.

A write under EXEC need not keep the register's other lanes if nothing will read them.
"""

from collections.abc import Mapping
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.jit.opt.masks import (
    EVERY_LANE,
    Lanes,
    Masks,
    at_entry,
    intersected,
    key_when_idle,
    united,
    when_idle,
)
from fastgcn.machine.registers import FIRST_STATE, INPUT_SCALARS, VECTOR, Register

_READ_BY_SCHEDULER = 0xF << Register.REQUEST
_MASKED = (ops.LOAD, ops.STORE, ops.ATOMIC)
_MASK_OPERAND = 3


class Start(NamedTuple):
    """How little of a new wavefront has to be set up. The fields are those of a Launch."""

    rows_to_clear: int
    reads_only_inputs: bool


class Live(NamedTuple):
    """The registers that matter at some point."""

    whole: int  # a bit for each; negative if that goes for all but a few
    partly: dict[int, Lanes]  # other vector registers

    def __or__(self, other: "Live") -> "Live":
        whole, partly = self.whole | other.whole, self.partly | other.partly
        for register in self.partly.keys() & other.partly.keys():
            partly[register] = united(partly[register], self.partly[register])
        others = {register: demand for register, demand in partly.items() if not whole >> register & 1}
        return Live(whole, others)

    def with_no_lane_active(self) -> "Live":
        rest = ((register, when_idle(lanes)) for register, lanes in self.partly.items())
        return Live(self.whole, {register: lanes for register, lanes in rest if lanes})

    def has_any(self, scalars: range) -> bool:
        return any(self.whole >> register & 1 for register in scalars)

    def as_start(self) -> Start | None:
        """None if too little is known."""
        if self.whole < 0:
            return None
        rows = max(self.whole.bit_length(), max(self.partly, default=0) + 1, VECTOR) - VECTOR
        return Start(rows, not self.whole & (1 << FIRST_STATE) - (1 << INPUT_SCALARS))


_ALL, _LEAST = Live(-1, {}), Live(_READ_BY_SCHEDULER, {})


class BlockDemand:
    """What one block needs of its nodes and of the registers before it."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.demands: dict[Node, Lanes] = {}  # only of the nodes that matter
        self.replacements: dict[Node, Node] = {}  # operands that are as good as their nodes
        self.live_in = _LEAST
        self._live_out: Live | None = None
        self._masks = Masks(block.nodes)
        self.touches_registers = any(node.op in ops.TOUCH_REGISTERS for node in block.nodes)

    @classmethod
    def of_everything(cls, block: Block) -> "BlockDemand":
        demand = cls(block)
        demand.demands, demand.live_in = dict.fromkeys(block.nodes, EVERY_LANE), _ALL
        return demand

    def update(self, live_out: Live) -> bool:
        """Whether the demands before the block may have changed."""
        if live_out == self._live_out:
            return False
        self._live_out, before = live_out, self.live_in
        if self.touches_registers:
            self.demands, self.live_in = dict.fromkeys(self.block.nodes, EVERY_LANE), _ALL
        else:
            self.live_in = before | self._walk(live_out)
        return self.live_in != before

    def at_end_of(self, longer: Block) -> "BlockDemand":
        """The demands of a block that ends as this one does."""
        demand = BlockDemand(longer)
        demand.update(self._live_out or _ALL)
        return demand

    def _walk(self, live_out: Live) -> Live:
        earlier = {lanes: self._masks.before(lanes) for lanes in set(live_out.partly.values())}
        whole, partly = live_out.whole, {register: earlier[n] for register, n in live_out.partly.items()}
        demands = self.demands = {}
        self.replacements, reads = {}, []
        for node in reversed(self.block.nodes):
            if node.op is ops.PUT:
                demand = EVERY_LANE if whole >> node.imm & 1 else partly.pop(node.imm, None)
                whole &= ~(1 << node.imm)
            else:
                demand = EVERY_LANE if node.op in ops.ROOTS else demands.get(node)
            if demand is None or (node.op is ops.PUT and not demand):
                continue
            demands[node] = demand
            if node.op is ops.GET:
                reads.append(node)
            for arg, wanted in self._of_operands(node, demand):
                if arg.varying:
                    demands[arg] = united(demands[arg], wanted) if arg in demands else wanted
                else:
                    demands[arg] = EVERY_LANE
        for node in reads:
            if demands[node] == EVERY_LANE:
                whole |= 1 << node.imm
            else:
                partly[node.imm] = (
                    united(partly[node.imm], demands[node]) if node.imm in partly else demands[node]
                )
        named = {lanes: at_entry(lanes) for lanes in set(partly.values())}
        return Live(whole, {register: named[lanes] for register, lanes in partly.items() if lanes})

    def _of_operands(self, node: Node, demand: Lanes) -> list[tuple[Node, Lanes]]:
        op, args = node.op, node.args
        if op in _MASKED:
            active = self._masks[args[_MASK_OPERAND]].within
            return [(arg, EVERY_LANE if at == _MASK_OPERAND else active) for at, arg in enumerate(args)]
        if op is ops.PUT:
            return [(args[0], demand)]
        if not node.varying or op.kind not in (Kind.LANEWISE, Kind.FLOAT):
            return [(arg, EVERY_LANE) for arg in args]
        if op is ops.SELECT:
            return self._of_choices(node, demand)
        if op in (ops.AND, ops.UNLIKELY) and node.width == 1:
            for mask, other in (args[::-1], args):
                if self._masks[mask].is_tracked:
                    return [(mask, demand), (other, intersected(self._masks[mask].within, demand))]
        return [(arg, demand) for arg in args]

    def _of_choices(self, node: Node, demand: Lanes) -> list[tuple[Node, Lanes]]:
        condition, chosen, other = node.args
        mask = self._masks[condition]
        outside = frozenset(term for term in demand if not mask.covers(term))
        if not outside:
            self.replacements[node] = chosen
            return [(chosen, demand)]
        inside = intersected(mask.within, demand) if mask.is_tracked else demand
        if not inside:
            self.replacements[node] = other
            return [(other, demand)]
        return [(condition, demand), (chosen, inside), (other, outside)]


def demands_of(blocks: Mapping[int, Block], least: Live = _LEAST) -> dict[int, BlockDemand]:
    """By key. Everything matters on the way to a block outside the set, and `least` after any."""
    results = {key: BlockDemand(blocks[key]) for key in sorted(blocks, reverse=True)}
    idle_keys = {key: key_when_idle(block) for key, block in blocks.items()}
    changed = True
    while changed:
        changed = False
        for key, result in results.items():
            successors = result.block.successors
            live = _ALL if successors is None else least
            for successor in successors or ():
                after = results[successor].live_in if successor in results else _ALL
                live |= after.with_no_lane_active() if successor == idle_keys[key] else after
            changed |= result.update(live)
    return results
