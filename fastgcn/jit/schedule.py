"""Sorts a block's operations into loops over the lanes, with what is uniform between them.

A loop takes a chunk of lanes at a time through all of its operations, so their values stay in the host's
registers. It has to end wherever one lane's work depends on another's.
"""

from dataclasses import dataclass, field

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Kind
from fastgcn.machine.memory import WINDOWS, Access, Space

_LATENCIES = {ops.FDIV: 12, ops.SQRT: 15, ops.MUL: 4, ops.MUL_HIGH: 6, ops.TO_SIGNED: 6, ops.TO_UNSIGNED: 10}
_SCALAR_LOADS = (ops.SCALAR_LOAD, ops.GUARDED_SCALAR_LOAD)
_OVERLAPS = {Space.FLAT: (Space.FLAT, Space.GLOBAL, Space.LDS), Space.GLOBAL: (Space.GLOBAL,)}


@dataclass(eq=False)
class Loop:
    nodes: list[Node] = field(default_factory=list)
    environment: int | None = None
    loaded: set[Space] = field(default_factory=set)
    stored: set[Space] = field(default_factory=set)
    updates: set[Access | None] = field(default_factory=set)  # None for any other access that can reach LDS
    can_fault: bool = False
    is_scalar: bool = False  # it is the kernel's own loop, and takes one lane at a time

    def admits(self, node: Node) -> bool:
        if node.op.kind is Kind.FLOAT:
            return self.environment in (None, node.imm)
        if node.op is ops.UPDATE and self.updates == {node.imm}:  # their order makes no difference
            return True
        if node.op.kind is Kind.ACCESS:
            earlier = self.stored if node.op.result else self.stored | self.loaded
            return earlier.isdisjoint(_spaces(node))
        return True

    def is_serial(self) -> bool:
        """Whether the host would mostly be waiting for results, unless it had more lanes in hand."""
        ready: dict[Node, int] = {}
        for node in self.nodes:
            latency = _LATENCIES.get(node.op, 4 if node.op.kind is Kind.FLOAT else 1)
            ready[node] = latency + max((ready.get(arg, 0) for arg in node.args), default=0)
        return max(ready.values()) * 2 > len(self.nodes)

    def spans_runs(self) -> bool:
        """Whether a chunk can be longer than a run of lanes."""
        return all(node.op is ops.STRIDED_LOAD for node in self.nodes if node.op.kind is Kind.ACCESS)

    def peak_dwords(self) -> int:
        """The most that is alive at once for each lane, if operations keep their order."""
        alive: set[Node] = set()
        dwords = peak = 0
        for node in reversed(self.nodes):
            if node in alive:
                alive.remove(node)
                dwords -= 1 + (node.width == 64)
            for arg in node.args:
                if arg.varying and arg not in alive:
                    alive.add(arg)
                    dwords += 1 + (arg.width == 64)
            peak = max(peak, dwords)
        return peak

    def add(self, node: Node) -> None:
        self.nodes.append(node)
        if node.op.kind is Kind.FLOAT:
            self.environment = node.imm
        elif node.op.kind is Kind.ACCESS:
            self.can_fault |= node.op in ops.FAULTING and node.imm.space >= WINDOWS
            (self.loaded if node.op.result else self.stored).update(_spaces(node))
            if Space.LDS in _spaces(node):
                self.updates.add(node.imm if node.op is ops.UPDATE else None)


def _spaces(node: Node) -> tuple[Space, ...]:
    return _OVERLAPS.get(node.imm.space, (node.imm.space,))


def is_recomputed(node: Node) -> bool:
    """Whether each loop that uses the value makes it anew."""
    return node.op.kind is Kind.SOURCE or (node.op is ops.GET and node.varying)


def runs_by_lane(node: Node) -> bool:
    if node.op is ops.PART:
        return node.args[0].op.kind is Kind.ACCESS or node.args[0].op is ops.LANE_LOAD
    return node.op is ops.BALLOT or (node.varying and node.op.kind not in (Kind.ACROSS, Kind.EFFECT))


class _Scheduler:
    def __init__(self) -> None:
        self.items: list[Node | Loop] = []
        self._loop = Loop()
        self._after: list[Node] = []
        self._inside: set[Node] = set()
        self._replaced: dict[Node, Node] = {}
        self._late: set[Node] = set()  # not known until the open loop has ended

    def close(self) -> None:
        self.items += [self._loop, *self._after] if self._loop.nodes else self._after
        self._loop, self._after, self._inside, self._late = Loop(), [], set(), set()

    def add(self, node: Node) -> None:
        if self._replaced and not self._replaced.keys().isdisjoint(node.args):
            args = tuple(self._replaced.get(arg, arg) for arg in node.args)
            node = self._replaced.setdefault(node, node.with_args(args))
        late = not self._late.isdisjoint(node.args)
        if is_recomputed(node):
            if late:
                self._late.add(node)
        elif runs_by_lane(node):
            if late or not self._loop.admits(node):
                self.close()
            self._loop.add(node)
            (self._late if node.op is ops.BALLOT else self._inside).add(node)
        elif node.op.kind in (Kind.ACROSS, Kind.EFFECT):
            self._add_whole(node, late)
        elif late:
            self._after.append(node)
            self._late.add(node)
        else:
            self.items.append(node)

    def _add_whole(self, node: Node, late: bool) -> None:
        if any(arg.op.kind is Kind.SOURCE for arg in node.args):
            node = self._with_sources_stored(node)
        overtakes = self._loop.stored or (
            self._loop.can_fault and (node.op in ops.FAULTING or node.op is ops.PROBE)
        )
        only_looks = node.op in _SCALAR_LOADS or (node.op is ops.PROBE and not node.args[3:])
        movable = node.op.kind is Kind.ACROSS or (only_looks and not overtakes)
        if late or not movable or not self._inside.isdisjoint(node.args):
            self.close()
        self.items.append(node)

    def _with_sources_stored(self, node: Node) -> Node:
        def stored(arg: Node) -> Node:
            copy = Node(ops.COPY, arg.width, True, (arg,), None, node.address)
            self.add(copy)
            return copy

        whole = node.with_args(tuple(stored(arg) if arg.op.kind is Kind.SOURCE else arg for arg in node.args))
        self._replaced[node] = whole
        return whole


def _of_scalar_loop(nodes: list[Node]) -> list[Node | Loop]:
    start, *body, following, terminator = (node for node in nodes if node.op is not ops.CONST)
    loop, uniform = Loop(is_scalar=True), []
    for node in body:
        if node.varying or node.op is ops.LOOP_WRITE:
            loop.add(node)
        else:
            uniform.append(node)
    return [*uniform, start, loop, following, terminator]


def schedule(nodes: list[Node]) -> list[Node | Loop]:
    """Constants and recomputed values are left out."""
    if nodes[0].op is ops.SCALAR_LOOP:
        return _of_scalar_loop(nodes)
    scheduler = _Scheduler()
    for node in nodes:
        if node.op is not ops.CONST:
            scheduler.add(node)
    return scheduler.items
