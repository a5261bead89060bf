"""Propagates predictions for the registers from a kernel's start to its other blocks."""

import math
from collections.abc import Mapping

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.jit.opt.compaction import limiting_mask
from fastgcn.jit.opt.liveness import BlockDemand
from fastgcn.jit.opt.masks import key_when_idle
from fastgcn.jit.opt.predictions import UNIFORM, UNKNOWN, WORD, Prediction, Predictor, Registers, constant
from fastgcn.machine.layouts import Launch
from fastgcn.machine.memory import Aperture
from fastgcn.machine.registers import EXEC_HALVES, LANES, RUN, SCALARS, VECTOR

_USER_SCALARS = 32
_PACKED_ROW = 1 << 10  # what the next work-item down adds to packed ids


def _ids(launch: Launch) -> list[Prediction]:
    width, height, depth = (launch.group_size[axis] for axis in range(3))
    if width % LANES == 0 or height * depth == 1:
        return [Prediction(1, RUN), UNIFORM, UNIFORM]
    if width in (RUN, 2 * RUN) and (height * width % LANES == 0 or depth == 1):
        x = Prediction(1, _PACKED_ROW * launch.packed_ids, run=width)
        return [x, Prediction(0, 1, run=width), UNIFORM]
    return [UNKNOWN] * 3 if width % RUN else [Prediction(1), Prediction(0), Prediction(0)]


def at_start(launch: Launch, is_speculative: bool) -> Registers:
    """Speculative predictions take it that bounds checks pass or fail for whole wavefronts."""
    registers = dict.fromkeys(range(SCALARS), UNIFORM)
    for register in range(_USER_SCALARS):
        if launch.steady_scalars >> register & 1:
            registers[register] = Prediction(0, 0, launch.scalars[register])
        elif launch.argument_pointers >> register & 1:
            registers[register] = Prediction(0, 0, points_to_arguments=True)
    is_whole = all(launch.global_size[axis] % launch.group_size[axis] == 0 for axis in range(3))
    fills_wavefronts = math.prod(launch.group_size[axis] for axis in range(3)) % LANES == 0
    if fills_wavefronts and (is_whole or is_speculative):
        registers |= dict.fromkeys(EXEC_HALVES, constant(WORD))
    if is_speculative:
        registers |= {
            launch.group_id_registers[axis]: Prediction(0, 0, depends_on_group=True) for axis in range(3)
        }
    return registers | {
        VECTOR + row: prediction for row, prediction in enumerate(_ids(launch)[: launch.id_rows])
    }


def in_functions(start: Registers) -> Registers:
    """Where nothing else is known, a scratch descriptor is likely still in its place."""
    has_descriptor = (start[1].value or 0) & 0xFFFF == Aperture.SCRATCH
    return {register: start[register] for register in range(4)} if has_descriptor else {}


def _holds(value: Node, register: int) -> bool:
    while value.op is ops.SELECT:
        value = value.args[2]
    return value.op is ops.GET and value.imm == register


def _after(demand: BlockDemand, before: Registers) -> Registers:
    # A write that need not keep the idle lanes goes to all of them, so an affine value stays one.
    block, replacements = demand.block, {} if limiting_mask(demand.block) else demand.replacements
    predictor, after = Predictor(before, block.nodes, replacements), dict(before)
    for register, value in block.written().items():
        if value in replacements:
            after[register] = predictor[value]
        elif value.op is ops.SELECT and register >= VECTOR and _holds(value.args[2], register):
            # Lanes that EXEC leaves as they were will seldom be read beside the new ones.
            after[register] = predictor[value.args[1]]
            if not predictor[value.args[0]].is_all_or_none:
                after[register] = after[register]._replace(row_stride=None, is_all_or_none=False)
        else:
            after[register] = predictor[value]
    return after


def propagate(blocks: Mapping[int, BlockDemand], entry: int, start: Registers) -> dict[int, Registers]:
    """The predictions before each of the blocks that `entry` leads to."""
    known, pending = {entry: start}, {entry}
    while pending:
        block = blocks[min(pending)].block
        pending.remove(block.key)
        after = _after(blocks[block.key], known[block.key])
        is_all_or_none = all(after[half].is_all_or_none for half in EXEC_HALVES)
        for successor in filter(blocks.__contains__, block.successors or ()):
            if is_all_or_none:
                after |= dict.fromkeys(EXEC_HALVES, constant(-(successor != key_when_idle(block))))
            before = known.get(successor, {})
            joined = before | after
            joined |= {
                register: prediction | joined[register]
                for register, prediction in before.items()
                if prediction is not joined[register]
            }
            if joined != before:
                known[successor] = joined
                pending.add(successor)
    return known
