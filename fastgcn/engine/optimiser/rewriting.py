"""Builds a block anew, node by node, so that the builder simplifies around whatever a pass changes."""

from dataclasses import replace

from fastgcn.engine.optimiser.guesses import Guesser
from fastgcn.engine.optimiser.halves import by_halves
from fastgcn.engine.optimiser.indexing import checked_access, taken_apart
from fastgcn.engine.optimiser.liveness import BlockNeeds
from fastgcn.engine.optimiser.speculation import Speculation
from fastgcn.ir import ops
from fastgcn.ir.builder import Builder, current
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.simplify import is_const
from fastgcn.machine.registers import Register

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
    def __init__(self, block: Block, guesser: Guesser, speculates: bool) -> None:
        self.speculation = Speculation()
        self._guesser, self._speculates = guesser, speculates
        # Elsewhere a constant saves less than testing for it costs.
        self._wants_constants = any(node.op in ops.FAULTING for node in block.nodes)

    def rewrite(self, node: Node, args: tuple[Node, ...]) -> Node:
        if node.op.kind is Kind.ACCESS:
            return self._access(node, args)
        if node.op is ops.PART and args[0].op is ops.CONST:
            return args[0]
        if node.op is ops.UNLIKELY:
            return (self._speculates and self.speculation.ruled_out(*args)) or current().apply(ops.AND, *args)
        new = (node.varying and by_halves(node.op, args)) or _rebuilt(node, args)
        if node.op is ops.GET and self._speculates and not node.varying:
            value = self._guesser.of_register(node.imm).value
            if value is not None and (self._wants_constants or node.imm in _EXEC):
                return self.speculation.constant(new, value)
        return new

    def _access(self, node: Node, args: tuple[Node, ...]) -> Node:
        mask, *data = args[3:]
        if is_const(mask, 0):
            return current().const(32, 0)
        form, address = taken_apart(node, args, self._guesser)
        if not self._speculates:
            form = form._replace(stride=None)
        return self.speculation.spaced(form, address, mask, data) or checked_access(form, address, mask, data)


def rewritten(needs: BlockNeeds, guesser: Guesser, speculates: bool) -> Block:
    block, new = needs.block, dict[Node, Node]()
    with Builder(block.site) as build:
        rewriter = _Rewriter(block, guesser, speculates and not needs.is_indexed)
        for node in block.nodes:
            if node in needs.stand_ins:
                new[node] = new[needs.stand_ins[node]]
            elif node in needs.needs:
                build.address = node.address
                new[node] = rewriter.rewrite(node, tuple([new[arg] for arg in node.args]))
        return replace(block, nodes=rewriter.speculation.arranged())
