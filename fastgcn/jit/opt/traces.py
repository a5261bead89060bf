"""Joins a block to the one that follows it, or to the one that its bounds check guards.

The check is assumed to pass in every lane, so the guarded block knows EXEC. What only passed from one
block to the next stays out of memory.
"""

from collections.abc import Sequence

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.simplify import is_const
from fastgcn.ir.state import get_pair, put_pair
from fastgcn.ir.values import U32, U64
from fastgcn.machine.registers import Register

_BEFORE_A_TEST = (ops.LOAD, ops.SCALAR_LOAD, ops.COUNT, ops.LEAVE)
_BEFORE_THE_END = (*_BEFORE_A_TEST, ops.STORE, ops.ATOMIC, ops.FENCE)


def _has_only(blocks: Sequence[Block], *effects: ops.Op) -> bool:
    nodes = (node for block in blocks for node in block.nodes)
    return all(node.op in effects for node in nodes if node.op.kind in (Kind.ACCESS, Kind.EFFECT))


def leads_straight_to(head: Block, key: int) -> bool:
    return is_const(head.nodes[-1].args[0], key)


def can_join(trace: Sequence[Block], tail: Block) -> bool:
    """Tests come before all stores, so what follows one must need no test."""
    if _has_only(trace, *_BEFORE_A_TEST):
        return _has_only([tail], *_BEFORE_THE_END, ops.PREEMPTIBLE)
    needs_no_test = leads_straight_to(trace[-1], tail.key) and _has_only([tail], ops.COUNT, ops.LEAVE)
    return needs_no_test and _has_only(trace, *_BEFORE_THE_END)


def _replayed(build: Builder, block: Block, counts: list[U32]) -> Node:
    """Gives the next key. The block's counts are added to `counts`, and not yet to the wavefront's."""
    new = {node: build.get(node.imm) for node in block.nodes if node.op is ops.GET}
    for node in block.nodes:
        build.address, args = node.address, tuple(new[arg] for arg in node.args)
        if node.op is ops.PUT:
            build.put(node.imm, args[0])
        elif node.op is ops.COUNT:
            counts[:] = (count + U32.of(arg) for count, arg in zip(counts, args, strict=True))
        elif node.op is ops.PREEMPTIBLE or node.op is ops.LEAVE:
            new[node] = args[0]
        elif node.op is not ops.GET:
            new[node] = build.again(node, args)
    return new[block.nodes[-1]]


def joined(blocks: Sequence[Block]) -> Block:
    """Each must lead to the next whenever it leaves all lanes active."""
    with Builder(blocks[0].key) as build:
        counts = [U32(0), U32(0)]
        key = _replayed(build, blocks[0], counts)
        for block in blocks[1:]:
            if not is_const(key, block.key):
                for test in (get_pair(Register.EXEC) == -1, U64.of(key) == block.key):
                    build.perform(ops.ASSUME, test.node)
                put_pair(Register.EXEC, U64(-1))
            key = _replayed(build, block, counts)
        build.perform(ops.COUNT, *(count.node for count in counts))
        if any(node.op is ops.PREEMPTIBLE for node in blocks[-1].nodes):
            key = build.perform(ops.PREEMPTIBLE, key)
        whole = build.finish(key, blocks[-1].successors)
    whole.origins = [origin for block in blocks for origin in block.origins]
    return whole
