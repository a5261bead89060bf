"""Collects the guards that a compiled block tests before it changes anything.

If one fails, the block takes its side exit, and the fallback version or the interpreter runs it instead. What
follows the guards can then be straight-line code: constants are folded, rare cases left out, and accesses
made without any check.
"""

from functools import reduce
from typing import Any

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.immediates import SideExit
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Effect, Op
from fastgcn.ir.passes import order_writes
from fastgcn.ir.state import get_pair
from fastgcn.ir.values import U32, U64, Bit, ballot, lanes, pack
from fastgcn.machine.registers import Register

_READS = ops.having(Effect.READS)
_CHANGES = ops.having(Effect.WRITES | Effect.STATE | Effect.CLOCK | Effect.REGISTERS) - {ops.PUT, ops.COMPACT}


class Guards:
    """Works beside the builder that a block is being rebuilt with."""

    def __init__(self, build: Builder) -> None:
        self._build = build
        self._exit = Node.statement(ops.SIDE_EXIT, build.address, imm=SideExit(build.key))
        self._early: set[Node] = {self._exit}
        self._seen, self._has_changed = 0, False
        self._constants: dict[int, tuple[Node, int]] = {}  # reads and their values, by register
        self._rare: dict[Node, Bit] = {}  # by the mask of the lanes that count
        self._guards: dict[tuple[object, ...], Node] = {}

    def is_early(self, *nodes: Node) -> bool:
        """Whether they can be computed before anything is changed."""
        for node in self._build.nodes[self._seen :]:
            self._has_changed |= node.op in _CHANGES and node.op is not ops.PROBE  # which only looks
            is_late = node.op in _CHANGES or (self._has_changed and node.op in _READS)
            if not is_late and self._early.issuperset(node.args):
                self._early.add(node)
        self._seen = len(self._build.nodes)
        return self._early.issuperset(nodes)

    def add(self, op: Op, *args: Node, imm: Any = None, key: object = None) -> Node:
        """A guard, or an operand for one. It is made once for each `key`, or else for each `imm`."""
        assert self.is_early(*args)
        whole = (op, args, imm if key is None else key)
        if whole not in self._guards:
            side_exit = [self._exit] if op.operands[0] == "exit" else []
            self._guards[whole] = self._build.perform(op, *side_exit, *args, imm=imm)
        return self._guards[whole]

    def assume(self, condition: Bit) -> None:
        if condition.constant != 1:
            self.add(ops.GUARD, condition.node)

    def constant(self, read: Node, value: int) -> Node:
        """A vector register is assumed to hold it only in the lanes that are active at the start."""
        if read.varying:
            self.ruled_out((U32.of(read) != value).node, lanes(get_pair(Register.EXEC)).node)
        else:
            self._constants[read.imm] = read, value
        return U32(value).node

    def ruled_out(self, bit: Node, active: Node) -> Node | None:
        """False, if it can be assumed so in the active lanes."""
        if not self.is_early(bit, active):
            return None
        self._rare[active] = self._rare.get(active, Bit(0)) | Bit.of(bit)
        return Bit(0).node

    def _constants_hold(self) -> Bit:
        constants, holds = dict(self._constants), Bit(1)
        if Register.EXEC in constants and Register.EXEC + 1 in constants:
            (low, low_value), (high, high_value) = map(constants.pop, (Register.EXEC, Register.EXEC + 1))
            holds = pack(U32.of(low), U32.of(high)) == pack(low_value, high_value)
        differences = (U32.of(read) ^ value for read, value in constants.values())
        return holds & (reduce(U32.__or__, differences, U32(0)) == 0)

    def arranged(self) -> list[Node]:
        """The block's nodes, with the guards and all that they need in front."""
        build, body = self._build, len(self._build.nodes)
        build.address = self._exit.address
        self.assume(self._constants_hold())
        build.address = max((bits.node.address for bits in self._rare.values()), default=build.address)
        rare = (ballot(bits & Bit.of(active)) for active, bits in self._rare.items())
        self.assume(reduce(U64.__or__, rare, U64(0)) == 0)
        if not self._guards:
            return order_writes(build.nodes[:body])

        ahead = set(self._guards.values())
        for node in reversed(build.nodes):
            if node in ahead:
                ahead.update(node.args)
        ahead.update(node for node in build.nodes if node.op is ops.PART and node.args[0] in ahead)
        front = _by_rounds([self._exit, *(node for node in build.nodes if node in ahead)])
        rest = [node for node in build.nodes[:body] if node not in ahead]
        return order_writes([*front, Node.statement(ops.COMMIT, front[-1].address), *rest])


def _by_rounds(nodes: list[Node]) -> list[Node]:
    """A test of whole rows ends a loop over the lanes, so let as many as can be follow the same loop.

    Loops have the odd rounds, and all else the even ones. Within one, nodes go in their instructions' order.
    """
    places: dict[Node, tuple[int, int]] = {}
    for node in nodes:
        latest, address = 0, 0 if node.op is ops.CONST or node.op is ops.SIDE_EXIT else node.address
        for arg in node.args:
            latest, address = max(latest, places[arg][0]), max(address, places[arg][1])
        if node.op is ops.BALLOT or (node.varying and node.op is not ops.GET):
            latest |= 1
        elif not node.varying:
            latest += latest & 1
        places[node] = (latest, address) if node.op is not ops.PART else places[node.args[0]]
    return sorted(nodes, key=places.__getitem__)
