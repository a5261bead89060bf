"""Builds a block anew, node by node, so that the builder simplifies around whatever a pass changes."""

from dataclasses import replace

from fastgcn.engine.optimiser.guesses import Guesser
from fastgcn.engine.optimiser.halves import by_halves
from fastgcn.engine.optimiser.indexing import with_index
from fastgcn.engine.optimiser.liveness import BlockNeeds
from fastgcn.ir import ops
from fastgcn.ir.builder import Builder, current
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.passes import order_writes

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


def rewritten(block: Block, needs: BlockNeeds, guesser: Guesser) -> Block:
    new: dict[Node, Node] = {}
    with Builder(block.site) as build:
        for node in block.nodes:
            if node in needs.stand_ins:
                new[node] = new[needs.stand_ins[node]]
            elif node in needs.needs:
                build.address, args = node.address, tuple([new[arg] for arg in node.args])
                if node.op.kind is Kind.ACCESS:
                    new[node] = with_index(node, args, guesser)
                else:
                    new[node] = (node.varying and by_halves(node.op, args)) or _rebuilt(node, args)
    return replace(block, nodes=order_writes(build.nodes))
