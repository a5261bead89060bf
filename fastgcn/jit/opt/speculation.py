"""Collects the assumptions that a compiled block tests before it changes anything.

If a test fails, the interpreter runs the block instead. What follows the tests can then be straight-line
code with no way out: constants are folded, rare cases left out, and accesses made without any check.
"""

from typing import Any

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Kind, Op
from fastgcn.ir.passes import order_writes
from fastgcn.ir.state import get_pair
from fastgcn.ir.values import U32, U64, Bit, ballot, lanes
from fastgcn.machine.registers import Register

_GUARDS = (ops.ASSUME, ops.PLANE, ops.SPACING, ops.PLANE_SPACING, ops.REACH)
_READS = (ops.LOAD, ops.SPACED_LOAD, ops.SCALAR_LOAD, ops.REACHED_SCALARS)


class Speculation:
    """Works beside the builder that a block is being rebuilt with."""

    def __init__(self, build: Builder) -> None:
        self._build = build
        self._early: set[Node] = set()
        self._seen, self._has_changed_memory = 0, False
        self._constants: list[tuple[Node, int]] = []
        self._surprises: dict[Node, Bit] = {}  # by the mask of the lanes that count
        self._guards: dict[tuple[object, ...], Node] = {}

    def is_early(self, *nodes: Node) -> bool:
        """Whether they can be computed before anything is changed."""
        for node in self._build.nodes[self._seen :]:
            if node.op.kind in (Kind.ACCESS, Kind.EFFECT) and node.op not in _GUARDS:
                self._has_changed_memory |= node.op not in _READS
                if self._has_changed_memory:
                    continue
            if self._early.issuperset(node.args):
                self._early.add(node)
        self._seen = len(self._build.nodes)
        return self._early.issuperset(nodes)

    def guard(self, op: Op, *args: Node, imm: Any = None, key: object = None) -> Node:
        """A test, made once for each `key`, or else for each `imm`."""
        assert self.is_early(*args)
        whole = (op, args, imm if key is None else key)
        if whole not in self._guards:
            self._guards[whole] = self._build.perform(op, *args, imm=imm)
        return self._guards[whole]

    def assume(self, condition: Bit) -> None:
        if condition.constant != 1:
            self.guard(ops.ASSUME, condition.node)

    def constant(self, register: Node, value: int) -> Node:
        """A vector register is assumed to hold it only in the lanes that are active at the start."""
        if register.varying:
            self.ruled_out((U32.of(register) != value).node, lanes(get_pair(Register.EXEC)).node)
        else:
            self._constants.append((register, value))
        return U32(value).node

    def ruled_out(self, bit: Node, active: Node) -> Node | None:
        """False, if it can be assumed so in the active lanes."""
        if not self.is_early(bit, active):
            return None
        self._surprises[active] = self._surprises.get(active, Bit(0)) | Bit.of(bit)
        return Bit(0).node

    def arranged(self) -> list[Node]:
        """The block's nodes, with the tests and all that they need in front."""
        build = self._build
        body = len(build.nodes)
        wrong_bits, surprises = U32(0), U64(0)
        for register, value in self._constants:
            wrong_bits |= U32.of(register) ^ value
        for active, bits in self._surprises.items():
            surprises |= ballot(bits & Bit.of(active))
        self.assume(wrong_bits == 0)
        self.assume(surprises == 0)
        if not self._guards:
            return order_writes(build.nodes[:body])

        ahead = set(self._guards.values())
        for node in reversed(build.nodes):
            if node in ahead:
                ahead.update(node.args)
        ahead.update(node for node in build.nodes if node.op is ops.PART and node.args[0] in ahead)
        start, commit = (Node(op, 0, False, (), build.key, 0) for op in (ops.SPECULATE, ops.COMMIT))
        front = _by_rounds([node for node in build.nodes if node in ahead])
        rest = [node for node in build.nodes[:body] if node not in ahead]
        return order_writes([start, *front, commit, *rest])


def _by_rounds(nodes: list[Node]) -> list[Node]:
    """A test of whole rows ends a loop over the lanes, so let as many as can be follow the same loop.

    Loops have the odd rounds, and all else the even ones.
    """
    rounds: dict[Node, int] = {}
    for node in nodes:
        latest = max((rounds[arg] for arg in node.args), default=0)
        if node.op is ops.BALLOT or (node.varying and node.op is not ops.GET):
            latest |= 1
        elif not node.varying:
            latest += latest & 1
        rounds[node] = latest
    return sorted(nodes, key=rounds.__getitem__)
