"""How much of each value can still matter: which of its lanes, and whether it matters which NaN it is.

A write under EXEC need not keep the register's other lanes if nothing will read them, and a float need
not be made canonical if it only ever goes into float operations.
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
_KEEP_NANS_NANS = (ops.FNEG, ops.FABS, ops.COPY)
_TAKE_INTEGERS = (ops.F32_FROM_SIGNED, ops.F32_FROM_UNSIGNED, ops.LDEXP)
ANY_NAN_WILL_DO = {ops.CANONICAL, ops.UNORDERED, ops.TO_SIGNED, ops.TO_UNSIGNED} | {
    op for op in ops.ALL if op.kind is Kind.FLOAT and op not in _TAKE_INTEGERS
}


class Demand(NamedTuple):
    lanes: Lanes
    exact: bool  # if not, it is an f32 and one NaN is as good as another

    def __or__(self, other: "Demand") -> "Demand":
        return self if self == other else Demand(united(self.lanes, other.lanes), self.exact or other.exact)


_WHOLE = Demand(EVERY_LANE, True)


class Start(NamedTuple):
    """How little of a new wavefront has to be set up. The fields are those of a Launch."""

    rows_to_clear: int
    reads_only_inputs: bool


class Live(NamedTuple):
    """The registers that matter at some point."""

    whole: int  # a bit for each; negative if that goes for all but a few
    partly: dict[int, Demand]  # other vector registers

    def __or__(self, other: "Live") -> "Live":
        whole, partly = self.whole | other.whole, self.partly | other.partly
        for register in self.partly.keys() & other.partly.keys():
            partly[register] |= self.partly[register]
        others = {register: demand for register, demand in partly.items() if not whole >> register & 1}
        return Live(whole, others)

    def with_no_lane_active(self) -> "Live":
        rest = ((register, when_idle(lanes), exact) for register, (lanes, exact) in self.partly.items())
        return Live(self.whole, {register: Demand(lanes, exact) for register, lanes, exact in rest if lanes})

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
        self.demands: dict[Node, Demand] = {}  # only of the nodes that matter
        self.replacements: dict[Node, Node] = {}  # operands that are as good as their nodes
        self.live_in = _LEAST
        self._live_out: Live | None = None
        self._masks = Masks(block.nodes)
        self.touches_registers = any(node.op in ops.TOUCH_REGISTERS for node in block.nodes)

    @classmethod
    def of_everything(cls, block: Block) -> "BlockDemand":
        demand = cls(block)
        demand.demands, demand.live_in = dict.fromkeys(block.nodes, _WHOLE), _ALL
        return demand

    def update(self, live_out: Live) -> bool:
        """Whether the demands before the block may have changed."""
        if live_out == self._live_out:
            return False
        self._live_out, before = live_out, self.live_in
        if self.touches_registers:
            self.demands, self.live_in = dict.fromkeys(self.block.nodes, _WHOLE), _ALL
        else:
            self.live_in = before | self._walk(live_out)
        return self.live_in != before

    def at_end_of(self, longer: Block) -> "BlockDemand":
        """The demands of a block that ends as this one does."""
        demand = BlockDemand(longer)
        demand.update(self._live_out or _ALL)
        return demand

    def _walk(self, live_out: Live) -> Live:
        earlier = {
            demand: Demand(self._masks.before(demand.lanes), demand.exact)
            for demand in set(live_out.partly.values())
        }
        whole, partly = live_out.whole, {register: earlier[n] for register, n in live_out.partly.items()}
        demands = self.demands = {}
        self.replacements, reads = {}, []
        for node in reversed(self.block.nodes):
            if node.op is ops.PUT:
                demand = _WHOLE if whole >> node.imm & 1 else partly.pop(node.imm, None)
                whole &= ~(1 << node.imm)
            else:
                demand = _WHOLE if node.op in ops.ROOTS else demands.get(node)
            if demand is None or (node.op is ops.PUT and not demand.lanes):
                continue
            demands[node] = demand
            if node.op is ops.GET:
                reads.append(node)
            for arg, wanted in self._of_operands(node, demand):
                if arg.varying:
                    demands[arg] = demands[arg] | wanted if arg in demands else wanted
                else:
                    demands[arg] = _WHOLE
        for node in reads:
            if demands[node] == _WHOLE:
                whole |= 1 << node.imm
            else:
                partly[node.imm] = partly[node.imm] | demands[node] if node.imm in partly else demands[node]
        named = {demand: Demand(at_entry(demand.lanes), demand.exact) for demand in set(partly.values())}
        return Live(whole, {register: named[demand] for register, demand in partly.items() if demand.lanes})

    def _of_operands(self, node: Node, demand: Demand) -> list[tuple[Node, Demand]]:
        op, args = node.op, node.args
        if op in _MASKED:
            active = Demand(self._masks[args[_MASK_OPERAND]].within, True)
            return [(arg, _WHOLE if at == _MASK_OPERAND else active) for at, arg in enumerate(args)]
        if op is ops.PUT or (op in _KEEP_NANS_NANS and node.width == 32):
            return [(args[0], demand)]
        if not node.varying or op.kind not in (Kind.LANEWISE, Kind.FLOAT):
            return [(arg, _WHOLE) for arg in args]
        exact = demand if demand.exact else Demand(demand.lanes, True)
        if op is ops.SELECT:
            return self._of_choices(node, demand, exact)
        if op in (ops.AND, ops.UNLIKELY) and node.width == 1:
            for mask, other in (args[::-1], args):
                if self._masks[mask].is_tracked:
                    return [(mask, exact), (other, self._restricted(exact, mask))]
        if op is ops.CANONICAL and not demand.exact:
            self.replacements[node] = args[0]
        inexact = op in ANY_NAN_WILL_DO and args[0].width == 32
        return [(arg, Demand(demand.lanes, False) if inexact else exact) for arg in args]

    def _restricted(self, demand: Demand, mask: Node) -> Demand:
        return Demand(intersected(self._masks[mask].within, demand.lanes), demand.exact)

    def _of_choices(self, node: Node, demand: Demand, exact: Demand) -> list[tuple[Node, Demand]]:
        condition, chosen, other = node.args
        mask = self._masks[condition]
        outside = frozenset(term for term in demand.lanes if not mask.covers(term))
        if not outside:
            self.replacements[node] = chosen
            return [(chosen, demand)]
        inside = self._restricted(demand, condition) if mask.is_tracked else demand
        if not inside.lanes:
            self.replacements[node] = other
            return [(other, demand)]
        return [(condition, exact), (chosen, inside), (other, Demand(outside, demand.exact))]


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
