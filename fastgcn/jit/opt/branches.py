"""Gives each block the terminator that says how it ends: a jump, a branch or a computed jump."""

from dataclasses import replace

from fastgcn.ir import ops
from fastgcn.ir.immediates import Edges
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.passes import without_dead
from fastgcn.machine.keys import KEY_MASK


def with_terminator(block: Block, finds_targets: bool) -> Block:
    *body, leave = block.nodes
    op, operands, edges = ops.COMPUTED_JUMP, leave.args, Edges(block.successors or ())
    is_preemptible = leave.args[0].op is ops.PREEMPTIBLE
    key = leave.args[0].args[0] if is_preemptible else leave.args[0]
    condition, ways = (key.args[:1], key.args[1:]) if key.op is ops.SELECT else ((), (key,))
    # A key that has a stop already must not get another.
    is_direct = all(way.op is ops.CONST and (way.imm <= KEY_MASK or not is_preemptible) for way in ways)
    if finds_targets and is_direct:
        op, operands = ops.BRANCH if condition else ops.JUMP, condition
        edges = Edges(tuple(way.imm for way in ways), is_preemptible)
    terminator = Node.statement(op, leave.address, *operands, imm=edges)
    return replace(block, nodes=without_dead([*body, terminator]))
