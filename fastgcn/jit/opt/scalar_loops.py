"""Turns a small loop in which each lane walks along an array of its own into a loop for one lane.

In step, such lanes would gather every value, and wait for the longest walk. Taken one after another,
they read consecutive bytes and keep their registers in the host's.
"""

from dataclasses import replace

from fastgcn.ir import ops
from fastgcn.ir.immediates import LoopVariable, Storage
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.passes import without_dead
from fastgcn.ir.simplify import is_const, signed
from fastgcn.jit.opt.liveness import BlockDemand
from fastgcn.jit.opt.masks import key_when_idle
from fastgcn.jit.opt.one_lane import EXEC, OneLane, Unsuitable, inputs
from fastgcn.jit.opt.predictions import Predictor, Registers

_NODES_FOR_A_GATHER = 8  # with more work than this beside each load, lanes in step are quicker
_FREE = (ops.PACK, ops.LOW, ops.HIGH, ops.ZERO_EXTEND, ops.SIGN_EXTEND)
_MAX_STEP = 64  # bytes from one pass to the next


def _pairs(lane: OneLane) -> list[LoopVariable]:
    """Registers of which one takes the carries of the other's counting, as in a pointer."""
    pairs: dict[LoopVariable, LoopVariable] = {}
    for high, value in lane.results.items():
        carries = (term.args[0] for term in value.args if value.op is ops.ADD and term.op is ops.FROM_BIT)
        terms = (term for carry in carries if carry.op is ops.CARRY for term in carry.args)
        for low in (term.imm for term in terms if term.op is ops.LOOP_READ):
            is_free = low != high and not {low, high} & {*pairs, *pairs.values()}
            if is_free and low in lane.results and low.storage is high.storage and high.width == 32:
                pairs[low] = high
    return [LoopVariable(low.storage, low.registers + high.registers) for low, high in pairs.items()]


def _exit_masks(lane: OneLane) -> list[LoopVariable]:
    """Those that collect the lanes which have left, and so are clear for one that goes on."""
    goes_on = lane.results[EXEC]
    has_left = goes_on.args[0] if goes_on.op is ops.XOR and is_const(goes_on.args[1], 1) else None
    return [
        variable for variable, value in lane.results.items() if value is has_left and variable in lane.reads
    ]


def _steps(lane: OneLane) -> dict[Node, int]:
    """About how much each pass adds to the values that grow steadily."""
    steps: dict[Node, int] = {}
    for node in lane.nodes:
        op, known = node.op, [steps[arg] for arg in node.args if arg in steps]
        if op is ops.LOOP_READ and (after := lane.results.get(node.imm)):
            if after.op is ops.ADD and after.args[0] is node and after.args[1].op is ops.CONST:
                steps[node] = signed(after.args[1].imm, node.width)
        elif len(known) < len(node.args):
            continue
        elif op is ops.HIGH or op is ops.CARRY:
            steps[node] = 0
        elif op in (ops.ADD, ops.AND, *_FREE) or not any(known):
            steps[node] = sum(known)
        elif op in (ops.MUL, ops.SHL) and node.args[1].op is ops.CONST:
            steps[node] = known[0] * (node.args[1].imm if op is ops.MUL else 1 << node.args[1].imm % 64)
    return steps


def _walks(lane: OneLane) -> bool:
    """Not if an address waits for an earlier pass's load: lanes in step overlap those waits."""
    steps = _steps(lane)
    walks = any(0 < abs(steps.get(load.args[0], 0)) <= _MAX_STEP for load in lane.loads)
    runs_ahead = all(lane.reads[each] in steps for load in lane.loads for each in inputs(load.args[0]))
    return walks and runs_ahead


def _leaves_idle_lanes_alone(idle: OneLane) -> bool:
    lanewise = (variable for variable in idle.results if variable.storage is not Storage.SCALAR)
    return EXEC in idle.results and all(idle.results[each] is idle.read(each) for each in lanewise)


def _write(lane: OneLane, variable: LoopVariable) -> None:
    value, before = lane.results[variable], lane.reads.get(variable)
    readers = (node for node in lane.nodes if before in node.args)
    stays_float = all(node.op.kind is Kind.FLOAT for node in (value, *readers))
    is_dword = variable.width == 32 and variable.storage is Storage.VECTOR
    if before and is_dword and stays_float and before not in lane.results.values():
        variable = variable._replace(storage=Storage.FLOAT)
        before.imm = variable
    lane.perform(ops.LOOP_WRITE, value, imm=variable)


def scalarised(demand: BlockDemand, predictions: Registers) -> Block | None:
    """The whole loop, if the block is one that suits."""
    block, exit_key = demand.block, key_when_idle(demand.block)
    if exit_key is None or exit_key == block.key or block.key not in (block.successors or ()):
        return None
    predictor = Predictor(predictions, block.nodes)
    loads = [node for node in block.nodes if node.op is ops.LOAD]
    counts = [node.args for node in block.nodes if node.op is ops.COUNT]
    environments = {node.imm for node in block.nodes if node.op.kind is Kind.FLOAT}
    if not loads or any(predictor[load.args[1]].stride for load in loads) or len(environments) > 1:
        return None
    if len(counts) != 1 or any(amount.op is not ops.CONST for amount in counts[0]):
        return None
    written = {node.imm: node.args[0] for node in demand.demands if node.op is ops.PUT}
    try:
        if not _leaves_idle_lanes_alone(OneLane(block, written, {EXEC: False})):
            return None
        draft = OneLane(block, written, {EXEC: True})
        exits = _exit_masks(draft)
        lane = OneLane(block, written, {EXEC: True} | dict.fromkeys(exits, False), _pairs(draft))
    except Unsuitable:
        return None
    if not _walks(lane):
        return None
    for load, step in ((load, _steps(lane).get(load.args[0], 0)) for load in lane.loads):
        if load.args[0].op is ops.LOOP_READ and step > 0:
            load.imm = load.imm._replace(step=step)
    for variable in lane.results:
        _write(lane, variable)
    nodes = without_dead(lane.nodes)
    lanewise = (node for node in nodes if node.varying and node.op.kind in (Kind.LANEWISE, Kind.FLOAT))
    work = sum(node.op not in _FREE for node in lanewise)
    if work > _NODES_FOR_A_GATHER * len(loads):
        return None
    keys = [lane.const(64, key) for key in (block.key, exit_key)]
    masks = [mask.registers[0] for mask in exits]
    start = Node.statement(ops.SCALAR_LOOP, block.origins[0].address, *keys, *counts[0], imm=masks)
    following = Node(ops.LOOP_EXIT, 64, False, (), None, lane.address)
    leave = Node.statement(ops.LEAVE, lane.address, following)
    return replace(block, nodes=[start, *nodes, following, leave])
