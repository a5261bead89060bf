"""Finds a mask outside which a block changes no lane, so that a long loop can skip the other lanes."""

from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.jit.opt.masks import Masks
from fastgcn.jit.schedule import Loop, is_recomputed
from fastgcn.machine.registers import LANES, VECTOR

# In operations over all lanes: moving one register, and all else that compaction takes.
_MOVE_COST, _FIXED_COST = 3, 16
_COSTS = {ops.FDIV: 6, ops.SQRT: 8}
_LEAST_SAVED = 16  # lanes
_WORTH_COMPACTING = 32  # instructions
# In scalar operations: one on a run of lanes, a gather or scatter for a run, and an access for one lane.
_RUN_COST, _GATHER_COST, _ACCESS_COST = 2, 120, 8
_LEAST_WORTHWHILE = 4  # lanes in a run
_HAVE_SCALAR_CODE = (ops.CHECKED_LOAD, ops.CHECKED_STORE, ops.STRIDED_LOAD, ops.STRIDED_STORE)


def limiting_mask(block: Block) -> Node | None:
    """Of a block that is long enough to be compacted."""
    return _mask_of(block, accesses=False) if len(block.origins) >= _WORTH_COMPACTING else None


def skipping_mask(block: Block) -> Node | None:
    """Of a block in which no lane outside it is even looked at, so that whole chunks can be skipped."""
    wholes = (node for node in block.nodes if node.op.kind in (Kind.ACROSS, Kind.EFFECT))
    return (
        None if any(arg.varying for node in wholes for arg in node.args) else _mask_of(block, accesses=True)
    )


def _mask_of(block: Block, accesses: bool) -> Node | None:
    """Every write of a vector register keeps the lanes outside it, and every ballot has zeros there."""
    first = next((node for node in block.nodes if node.op is ops.LANES), None)
    if first is None:
        return None
    masks = Masks(block.nodes)
    limit = masks[first].exactly

    def is_inside(bits: Node) -> bool:
        return all(term & limit == limit for term in masks[bits].within)

    def keeps_the_rest(put: Node) -> bool:
        value = put.args[0]
        while value.op is ops.SELECT and is_inside(value.args[0]):
            value = value.args[2]
        return value.op is ops.GET and value.imm == put.imm

    for node in block.nodes:
        if node.op is ops.BALLOT and not is_inside(node):
            return None
        if accesses and node.op.kind is Kind.ACCESS and not is_inside(node.args[3]):
            return None
        writes_a_row = node.op is ops.PUT and node.varying
        if node.op in ops.TOUCH_REGISTERS or (writes_a_row and not keeps_the_rest(node)):
            return None
    return first.args[0]


class CompactionPlan(NamedTuple):
    most: int  # active lanes for which compaction pays
    reads: list[int]  # vector registers
    writes: list[int]
    masks: list[Node]


def compaction_plan(loop: Loop, mask: Node, kept: set[Node]) -> CompactionPlan | None:
    """For a loop that only goes from registers to registers. `kept` values pass from one loop to another."""
    reads, masks = set[int](), dict[Node, None]()
    for node in loop.nodes:
        if node.op.kind is Kind.ACCESS or node in kept:
            return None
        for position, arg in enumerate(node.args):
            if arg.op is ops.LANE_ID or (arg in kept and not is_recomputed(arg)):
                return None
            if arg.op is ops.LANES:
                masks[arg.args[0]] = None
            is_for_idle_lanes = position == 2 and node.op is ops.SELECT and node.args[0].args == (mask,)
            if arg.op is ops.GET and arg.varying and not (is_for_idle_lanes and node.args[0].op is ops.LANES):
                reads.add(arg.imm - VECTOR)
    writes = [node.imm - VECTOR for node in loop.nodes if node.op is ops.PUT]
    cost = _FIXED_COST + _MOVE_COST * (len(reads) + len(writes))
    work = sum(_COSTS.get(node.op, 1) * (1 + (node.width == 64)) for node in loop.nodes)
    saved = -(-LANES * cost // work // _LEAST_SAVED) * _LEAST_SAVED
    return CompactionPlan(LANES - saved, sorted(reads), writes, list(masks)) if saved < LANES else None


def most_for_scalar_code(loop: Loop, kept: set[Node]) -> int | None:
    """The active lanes in each run up to which it pays to take them one at a time, if there are several."""
    accesses = [node for node in loop.nodes if node.op.kind is Kind.ACCESS]
    rows = (each for node in loop.nodes for each in (node, *node.args) if each in kept)
    if any(node.op not in _HAVE_SCALAR_CODE for node in accesses) or any(row.width == 64 for row in rows):
        return None
    scattered = sum(node.op in ops.FAULTING and node.imm.stride is None for node in accesses)
    in_a_run = _RUN_COST * len(loop.nodes) + _GATHER_COST * scattered
    most = in_a_run // (len(loop.nodes) + _ACCESS_COST * len(accesses))
    return most if scattered and most >= _LEAST_WORTHWHILE else None
