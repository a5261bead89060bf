"""Joins a block to the one that follows it, or to the one that its bounds check guards.

The check is assumed to pass in every lane, so the guarded block knows EXEC. What only passed from one
block to the next stays out of memory.
"""

from collections.abc import Mapping, Sequence

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.simplify import is_const
from fastgcn.ir.state import get_pair, put_pair
from fastgcn.ir.values import U32, U64
from fastgcn.jit.opt.cfg import CfgAnalysis, Length
from fastgcn.jit.opt.compaction import limiting_mask
from fastgcn.jit.opt.liveness import BlockDemand
from fastgcn.jit.opt.masks import key_when_idle
from fastgcn.machine.registers import Register

_WORTH_COPYING = 32  # instructions
_BEFORE_A_GUARD = (ops.LOAD, ops.SCALAR_LOAD, ops.PROBE, ops.COUNT, ops.LEAVE)
_BEFORE_THE_END = (*_BEFORE_A_GUARD, ops.STORE, ops.ATOMIC, ops.FENCE)


def _has_only(blocks: Sequence[Block], *effects: ops.Op) -> bool:
    nodes = (node for block in blocks for node in block.nodes)
    return all(node.op in effects for node in nodes if node.op.kind in (Kind.ACCESS, Kind.EFFECT))


def _leads_straight_to(head: Block, key: int) -> bool:
    return is_const(head.nodes[-1].args[0], key)


def _can_join(trace: Sequence[Block], tail: Block) -> bool:
    """Guards come before all stores, so what follows one must need no guard."""
    if _has_only(trace, *_BEFORE_A_GUARD):
        return _has_only([tail], *_BEFORE_THE_END, ops.PREEMPTIBLE)
    needs_no_guard = _leads_straight_to(trace[-1], tail.key) and _has_only(
        [tail], ops.PROBE, ops.COUNT, ops.LEAVE
    )
    return needs_no_guard and _has_only(trace, *_BEFORE_THE_END)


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


def _joined(blocks: Sequence[Block]) -> Block:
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


def _is_worth_joining(head: Block, block: Block, cfg: CfgAnalysis) -> bool:
    if _leads_straight_to(head, block.key):  # one with other ways in is compiled twice
        is_short = len(block.origins) < _WORTH_COPYING and cfg.length is Length.SHORT
        may_be_compacted = limiting_mask(head) and not cfg.has_all_lanes(head.key)
        return is_short and not may_be_compacted and not cfg.starts_a_loop(block.key)
    is_guarded = key_when_idle(head) not in (None, block.key)
    return is_guarded and cfg.has_one_way_in(block.key) and cfg.has_all_lanes(block.key)


def joined_blocks(demands: Mapping[int, BlockDemand], cfg: CfgAnalysis) -> dict[int, BlockDemand | None]:
    """The traces among these blocks, by their first. One that is reached only within a trace gets None."""

    def following(trace: list[Block]) -> Block | None:
        last = trace[-1]
        for block in (demands[key].block for key in last.successors or () if key in demands):
            if block.key > last.key and _is_worth_joining(last, block, cfg) and _can_join(trace, block):
                return block
        return None

    joined: dict[int, BlockDemand | None] = {}
    for key in demands:
        trace = [demands[key].block]
        while key not in joined and (block := following(trace)):
            trace.append(block)
            if cfg.has_one_way_in(block.key):
                joined.setdefault(block.key, None)
        if trace[1:]:
            joined[key] = demands[trace[-1].key].at_end_of(_joined(trace))
    return joined
