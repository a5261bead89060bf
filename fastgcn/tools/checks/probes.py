"""Builds a block anew from the nodes of its instructions, with probes among them.

Registers pass from one instruction to the next as values again, and probes take their operands as values
too, so the optimiser treats the block much as it would without them.
"""

from collections.abc import Container, Sequence

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.immediates import Oddity, Probe
from fastgcn.ir.nodes import Node
from fastgcn.ir.values import U32, U64, Bit, ballot
from fastgcn.machine.keys import MODE_SHIFT, STOP_SHIFT, Stop
from fastgcn.machine.memory import Space
from fastgcn.tools.checks.layouts import (
    ADDRESS_SHIFT,
    DETAIL_SHIFT,
    SIZE_SHIFT,
    TOUCH_SHIFT,
    Event,
    Rule,
    Touch,
)
from fastgcn.tools.checks.names import RANGE
from fastgcn.tools.checks.sites import Sites
from fastgcn.tools.checks.waitcnt.batches import Batch

ODDITIES = {  # each with its check
    Oddity.REALIGNED: ("bounds", Rule.REALIGNED_ACCESS),
    Oddity.OUT_OF_RANGE: (RANGE, Rule.OUT_OF_RANGE),
    Oddity.ERRATUM: ("hazard", Rule.ERRATUM),
}
_READ_COUNTERS = (Event.ISSUE, Event.ACCESS, Event.ACQUIRE, Event.CACHE, Event.STOP)
_RARE = (Event.REPORT, Event.UNDEFINED)
_PROBE_WORDS = 3


def parts_of(access: Node, instruction: Sequence[Node]) -> list[Node]:
    return [node for node in instruction if node.op is ops.PART and node.args[0] is access]


class Prober(Builder):
    batch: Batch | None = None  # if the counters are followed that way
    next_key: Node  # once the LEAVE has been copied

    def __init__(self, key: int, slot: int, sites: Sites, oddities: Container[Oddity]) -> None:
        super().__init__(key)
        self._slot, self._sites, self._oddities = slot, sites, oddities
        self.values: dict[Node, Node] = {}  # for each node that has been copied

    def probe(
        self,
        event: Event,
        detail: int = 0,
        *words: Node,
        rows: Sequence[Node] = (),
        results: int = 0,
        sees_registers: bool = False,
    ) -> list[Node]:
        if event in _READ_COUNTERS:
            self.end_batch(for_probe=True)
        code = event | self._sites.at(self.address) << ADDRESS_SHIFT | detail << DETAIL_SHIFT
        wide = [self.apply(ops.ZERO_EXTEND, word) if word.width == 32 else word for word in words]
        wide += [self.const(64, 0)] * (_PROBE_WORDS - len(words))
        op = ops.REGISTER_PROBE if sees_registers else ops.PROBE
        return self.parts(
            self.perform(op, *wide, *rows, imm=Probe(self._slot, code, results, event in _RARE)), results
        )

    def end_batch(self, for_probe: bool = False) -> None:
        if self.batch and (words := self.batch.take(for_probe)):
            self.probe(Event.BATCH, 0, *(self.const(64, word) for word in words))

    def copy(self, node: Node) -> None:
        op, args = node.op, tuple([self.values[arg] for arg in node.args])
        if op is ops.GET:
            self.values[node] = self.get(node.imm)
        elif op is ops.PUT:
            self.put(node.imm, args[0])
        elif op is ops.LEAVE:
            self.next_key = args[0]
        elif op is ops.REMARK:
            if node.imm.oddity in self._oddities:
                self.probe(Event.REPORT, ODDITIES[node.imm.oddity][1], *args, self.const(64, node.imm.number))
        else:
            if op in ops.TOUCH_REGISTERS:
                self.flush()
            self.values[node] = self.again(node, args)

    def probe_access(self, node: Node, event: Event = Event.ACCESS, site: int = 0) -> None:
        args, number = [self.values[arg] for arg in node.args], U64(site).node
        if node.op is ops.SCALAR_LOAD:
            self.probe(event, Space.GLOBAL, args[0], U64(U32.of(args[1]) != 0).node, number)
            return
        base, low, high, mask, *data = args
        access, touch = node.imm, Touch.READ if node.op is ops.LOAD else Touch.WRITE
        rows = [low, high, *data[: access.dwords]] if event is Event.ACCESS else [low, high]
        detail = access.space | touch << TOUCH_SHIFT | access.size << SIZE_SHIFT
        self.probe(event, detail, base, ballot(Bit.of(mask)).node, number, rows=rows)

    def probe_stop(self, key: Node) -> None:
        """If the block can end at a barrier, with a request or for good."""
        stops = self._stops_of(key)
        if not stops.isdisjoint((Stop.BARRIER, Stop.REQUEST, Stop.END)):
            self.probe(Event.STOP, 0, key, sees_registers=Stop.REQUEST in stops)

    def _stops_of(self, key: Node) -> set[int]:
        if key.op is ops.PREEMPTIBLE:
            return self._stops_of(key.args[0])
        if key.op is ops.SELECT:
            return self._stops_of(key.args[1]) | self._stops_of(key.args[2])
        upper = self.apply(ops.HIGH, key)
        return {upper.imm >> STOP_SHIFT - MODE_SHIFT} if upper.op is ops.CONST else set(Stop)
