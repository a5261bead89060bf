"""Builds a block anew, node by node, so that the builder simplifies around whatever a pass changes."""

from collections import Counter
from dataclasses import replace

from fastgcn.engine.optimiser.guesses import Guesser
from fastgcn.engine.optimiser.halves import by_halves
from fastgcn.engine.optimiser.indexing import checked_access, taken_apart
from fastgcn.engine.optimiser.liveness import BlockNeeds
from fastgcn.engine.optimiser.masks import IN_EXEC
from fastgcn.engine.optimiser.speculation import Speculation
from fastgcn.ir import ops
from fastgcn.ir.builder import Builder, current
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.simplify import is_const
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import Register

_MANY_USES = 8  # of a constant in a vector register, before folding it pays for testing it
_EXEC = (Register.EXEC, Register.EXEC + 1)
_PURE = (Kind.LANEWISE, Kind.FLOAT, Kind.SOURCE, Kind.BALLOT, Kind.ACROSS)


def _rebuilt(node: Node, args: tuple[Node, ...]) -> Node:
    build = current()
    if node.op is ops.CONST:
        return build.const(node.width, node.imm)
    if node.op is ops.COPY:
        return args[0]
    if node.op.kind in _PURE:
        return build.apply(node.op, *args, imm=node.imm)
    if node.op is ops.PUT and args[0].op is ops.GET:  # its source may be overwritten first
        args = (Node(ops.COPY, 32, args[0].varying, args, None, node.address),)
        build.nodes += args
    build.nodes.append(Node(node.op, node.width, node.varying, args, node.imm, node.address))
    return build.nodes[-1]


class _Rewriter:
    def __init__(self, needs: BlockNeeds, guesser: Guesser, speculates: bool, is_seeded: bool) -> None:
        self.speculation = Speculation()
        self._guesser, self._speculates = guesser, speculates and not needs.is_indexed
        self._is_seeded = is_seeded  # then atomics draw random numbers, alike in both engines
        self._uses = Counter(arg for node in needs.needs for arg in node.args)
        self._needs = needs.needs
        self._has_accesses = any(node.op in ops.FAULTING for node in needs.needs)

    def rewrite(self, node: Node, args: tuple[Node, ...]) -> Node:
        if node.op.kind is Kind.ACCESS:
            return self._access(node, args)
        if node.op is ops.ATOMIC and self._is_update(node):
            return current().perform(ops.UPDATE, *args[:5], imm=node.imm)
        if node.op is ops.PART and args[0].op is ops.CONST:
            return args[0]
        if node.op is ops.UNLIKELY:
            return (self._speculates and self.speculation.ruled_out(*args)) or current().apply(ops.AND, *args)
        new = (node.varying and by_halves(node.op, args)) or _rebuilt(node, args)
        if node.op is ops.GET and self._speculates:
            value = self._guesser.of_register(node.imm).value
            if value is not None and self._is_worth_assuming(node):
                return self.speculation.constant(new, value)
        return new

    def _is_worth_assuming(self, read: Node) -> bool:
        if not read.varying:
            return self._has_accesses or read.imm in _EXEC
        return self._uses[read] >= _MANY_USES and self._needs[read].lanes == IN_EXEC

    def _is_update(self, atomic: Node) -> bool:
        space, size, kind = atomic.imm
        is_plain = space is Space.LDS and size == 4 and kind in ops.UPDATES
        return is_plain and not self._is_seeded and not self._uses[atomic]

    def _access(self, node: Node, args: tuple[Node, ...]) -> Node:
        mask, *data = args[3:]
        if is_const(mask, 0):
            return current().const(32, 0)
        form, address = taken_apart(node, args, self._guesser)
        if not self._speculates:
            form = form._replace(stride=None)
        return self.speculation.spaced(form, address, mask, data) or checked_access(form, address, mask, data)


def rewritten(needs: BlockNeeds, guesser: Guesser, speculates: bool, is_seeded: bool) -> Block:
    block, new = needs.block, dict[Node, Node]()
    with Builder(block.site) as build:
        rewriter = _Rewriter(needs, guesser, speculates, is_seeded)
        for node in block.nodes:
            if node in needs.stand_ins:
                new[node] = new[needs.stand_ins[node]]
            elif node in needs.needs:
                build.address = node.address
                new[node] = rewriter.rewrite(node, tuple([new[arg] for arg in node.args]))
        return replace(block, nodes=rewriter.speculation.arranged())
