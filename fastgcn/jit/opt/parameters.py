"""Passes scalar registers from block to block, and round loops, as values.

Vector registers stay in the wavefront: one of them fills four to sixteen of the host's.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fastgcn.ir import ops
from fastgcn.ir.function import Function
from fastgcn.ir.immediates import Scalar
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.passes import without_dead
from fastgcn.jit.opt.liveness import BlockDemand
from fastgcn.jit.opt.loops import holds_a_loop
from fastgcn.jit.opt.promotion import Promoter, scalars_of
from fastgcn.machine.keys import KEY_MASK, STOP_SHIFT, Stop

_MAX_VARIABLES = 8  # more would only be spilled
_LOOP_WEIGHT = 8
_ENTRY_AND_EXIT = 2  # a variable costs a load and a store for each run of the region


def _weights(blocks: list[Block]) -> dict[int, int]:
    """Roughly how often each block runs. A loop through a barrier leaves the region in every pass."""
    weights, positions = dict.fromkeys((block.key for block in blocks), 1), {}
    for position, block in enumerate(blocks):
        positions[block.key] = position
        for head in filter(positions.__contains__, block.nodes[-1].imm.targets):
            loop = blocks[positions[head] : position + 1]
            has_stops = any(target > KEY_MASK for each in loop for target in each.nodes[-1].imm.targets)
            if not has_stops and not (head == block.key and holds_a_loop(block)):
                weights |= {each.key: weights[each.key] * _LOOP_WEIGHT for each in loop}
    return weights


def _chosen(blocks: list[Block]) -> tuple[Scalar, ...]:
    """Those that are written and read most, if that saves more than it costs."""
    scalars, weights = scalars_of([node for block in blocks for node in block.nodes]), _weights(blocks)
    uses = {
        (block.key, node.op, scalars[node]) for block in blocks for node in block.nodes if node in scalars
    }
    counts = {op: Counter[Scalar]() for op in (ops.GET, ops.PUT)}
    for key, op, variable in uses:
        counts[op][variable] += weights[key]
    reads, writes = counts[ops.GET], counts[ops.PUT]
    saved = {each: reads[each] + writes[each] for each in reads & writes}
    best = sorted(saved, key=lambda each: (-saved[each], each))[:_MAX_VARIABLES]
    stops = Counter(target >> STOP_SHIFT for block in blocks for target in block.nodes[-1].imm.targets)
    runs = 1 + stops[Stop.BARRIER] + stops[Stop.PAUSE]
    return tuple(sorted(each for each in best if saved[each] > _ENTRY_AND_EXIT * runs))


def _changed_before(blocks: list[Block], changes: Mapping[int, set[Scalar]]) -> dict[int, set[Scalar]]:
    """For each block, the variables that may differ from their registers when it starts."""
    before: dict[int, set[Scalar]] = {block.key: set() for block in blocks}
    pending = list(reversed(blocks))
    by_key = {block.key: block for block in blocks}
    while pending:
        block = pending.pop()
        after, terminator = before[block.key] | changes[block.key], block.nodes[-1]
        for target in before if terminator.op is ops.COMPUTED_JUMP else terminator.imm.targets:
            if target in before and not after <= before[target]:
                before[target] |= after
                pending.append(by_key[target])
    return before


def with_parameters(function: Function, demands: Mapping[int, BlockDemand]) -> Function:
    blocks = function.blocks
    if any(node.op in ops.TOUCH_REGISTERS for block in blocks for node in block.nodes):
        return function
    variables = _chosen(blocks)
    if not variables:
        return function
    changes = {
        block.key: {each for each in variables if not block.written().keys().isdisjoint(each.registers)}
        for block in blocks
    }
    changed = _changed_before(blocks, changes)

    def live(among: set[Scalar], keys: Sequence[int] | None) -> tuple[Scalar, ...]:
        if keys is not None and all(key in demands for key in keys):
            lives = [demands[key].live_in for key in keys]
            among = {each for each in among if any(live.has_any(each.registers) for live in lives)}
        return tuple(sorted(among))

    def promoted(block: Block) -> Block:
        *body, last = block.nodes
        promoter, edges = Promoter(block.key, variables), last.imm
        side_exit_needs = live(changed[block.key], [block.key])
        for node in body:
            promoter.add(node, side_exit_needs)
        results = tuple(sorted(changes[block.key]))
        values = [*(promoter.copies[arg] for arg in last.args), *map(promoter.result, results)]
        # An edge with a stop leaves the region, even for one of its own blocks.
        inside = changed.keys() & edges.targets
        outside = block.successors and [key for key in block.successors if key not in inside]
        write_back = live(changed[block.key] | changes[block.key], outside)
        edges = edges._replace(results=results, write_back=write_back)
        terminator = Node.statement(last.op, last.address, *values, imm=edges)
        parameters = [promoter.parameters[each] for each in sorted(promoter.parameters)]
        return replace(block, nodes=without_dead([*parameters, *promoter.nodes, terminator]))

    return Function(list(map(promoted, blocks)), variables)
