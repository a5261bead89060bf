"""Predicts which of a block's values are constants, and how others change from lane to lane.

A wrong prediction costs time and nothing else: compiled code guards each one that it relies on.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import FOLDS, signed
from fastgcn.machine.registers import LANES, RUN, VECTOR

SOME_ROW_STRIDE = -1  # one that only the running kernel knows
MAX_STRIDE, MAX_ROW_STRIDE = 1 << 20, 1 << 28
WORD = 0xFFFFFFFF
RELATIONS = (ops.ULT, ops.ULE, ops.SLT, ops.SLE)
_UPPER_BITS = 16  # lanes of an affine value seldom differ from this bit up
_SAME = (ops.PACK, ops.LOW, ops.ZERO_EXTEND, ops.SIGN_EXTEND)
_CLAMPS = (ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX)
_SELDOM_DIFFER = (ops.HIGH, ops.MUL_HIGH, ops.SIGNED_MUL_HIGH)
_LOADS = {ops.LOAD: 1, ops.CHECKED_LOAD: 2, ops.STRIDED_LOAD: 0}  # with the place of their index
_ON_MASKS = (ops.AND, ops.OR, ops.XOR, ops.PACK, ops.LOW, ops.HIGH, ops.COPY, ops.LANES, ops.BALLOT)


class Prediction(NamedTuple):
    stride: int | None  # of the low 32 bits, among the active lanes of a run
    row_stride: int | None = None  # from one run to the next, if the value is affine in all 64 lanes
    value: int | None = None
    is_all_or_none: bool = False  # a mask or a condition that holds for all lanes or for none
    depends_on_group: bool = False  # it depends on where the workgroup lies in the grid
    run: int = RUN  # the lanes that one row_stride is for: twice as many where a group is that wide
    points_to_arguments: bool = False  # or to the packet; it is the lower half of that pointer

    def __or__(self, other: "Prediction") -> "Prediction":
        if self == other:
            return self
        stride = self.stride if self.stride == other.stride else None
        row_stride = self.row_stride if self.row_stride == other.row_stride else SOME_ROW_STRIDE
        is_affine = None not in (stride, self.row_stride, other.row_stride) and self.fits(other)
        return Prediction(
            stride,
            row_stride if is_affine else None,
            self.value if self.value == other.value else None,
            self.is_all_or_none and other.is_all_or_none,
            self.depends_on_group or other.depends_on_group,
            max(self.run, other.run),
        )

    def fits(self, other: "Prediction") -> bool:
        return self.run == other.run or self.is_uniform or other.is_uniform

    @property
    def is_uniform(self) -> bool:
        return self.stride == self.row_stride == 0


UNKNOWN, UNIFORM, UNIFORM_IN_RUNS = Prediction(None), Prediction(0, 0), Prediction(0)
ALL_OR_NONE = Prediction(0, 0, is_all_or_none=True)
Registers = dict[int, Prediction]


def constant(value: int, width: int = 32) -> Prediction:
    value &= (1 << width) - 1
    return Prediction(0, 0, value, value in (0, (1 << width) - 1))


def _shifted_down(stride: int, places: int, run: int) -> int | None:
    if stride % (1 << places) == 0:
        return stride >> places
    return 0 if run * abs(stride) <= 1 << places else None


def _masked(stride: int, mask: int, run: int) -> int | None:
    changing = (1 << (abs(stride) * (run - 1)).bit_length()) - (stride & -stride)
    return {changing: stride, 0: 0}.get(changing & mask)


def _changed(row_stride: int | None, change: Callable[[int], int], if_unknown: int | None) -> int | None:
    if row_stride is None or row_stride == SOME_ROW_STRIDE:
        return row_stride and if_unknown
    is_linear = all(change(run * row_stride) == run * change(row_stride) for run in range(LANES // RUN))
    return change(row_stride) if is_linear else None


def _if_alike(stride_over: Callable[[int], int | None], run: int, row_stride: int | None) -> Prediction:
    return Prediction(stride_over(RUN), row_stride if stride_over(run) == stride_over(RUN) else None)


def _with_constant(node: Node, a: Prediction, stride: int, number: int) -> Prediction:
    op, places = node.op, number % node.width
    if op is ops.MUL or op is ops.SHL:
        factor = number if op is ops.MUL else 1 << places
        if_unknown = SOME_ROW_STRIDE if factor < MAX_STRIDE else None
        row_stride = _changed(a.row_stride, lambda old: old * factor, if_unknown)
        return Prediction(signed(stride * factor & WORD, 32), row_stride)
    if op is ops.LSHR or op is ops.ASHR:
        row_stride = _changed(a.row_stride, lambda old: old >> places, 0 if places >= _UPPER_BITS else None)
        return _if_alike(partial(_shifted_down, stride, places), a.run, row_stride)
    if op is ops.AND:
        keeps_all = ~number & (1 << _UPPER_BITS) - 1 == 0
        row_stride = _changed(a.row_stride, lambda old: old & number, SOME_ROW_STRIDE if keeps_all else None)
        return _if_alike(partial(_masked, stride, number), a.run, row_stride)
    return UNKNOWN


def _of_sum(a: Prediction, b: Prediction, stride: int, sign: int) -> Prediction:
    if a.row_stride is None or b.row_stride is None or (sign < 0 and b.row_stride) or not a.fits(b):
        return Prediction(stride)
    is_unknown = SOME_ROW_STRIDE in (a.row_stride, b.row_stride)
    return Prediction(stride, SOME_ROW_STRIDE if is_unknown else a.row_stride + b.row_stride)


def _of_condition(node: Node, a: Prediction, b: Prediction) -> Prediction:
    """A test of a work-item's place against a bound seldom divides a wavefront."""
    if node.op is ops.CARRY and a.row_stride is not None and b.row_stride is not None:
        return ALL_OR_NONE
    is_bound = node.op in RELATIONS and (
        (a.depends_on_group and b.is_uniform) or (b.depends_on_group and a.is_uniform)
    )
    return ALL_OR_NONE if is_bound else UNIFORM_IN_RUNS


def _of_strides(node: Node, a: Prediction, b: Prediction) -> Prediction:
    """From the first two operands, of which one is not uniform. Both have strides."""
    op = node.op
    assert a.stride is not None and b.stride is not None
    if op in _SAME:
        return Prediction(a.stride, a.row_stride)
    if op is ops.ADD or (op is ops.OR and node.width > 1):
        return _of_sum(a, b, a.stride + b.stride, 1)
    if op is ops.SUB:
        return _of_sum(a, b, a.stride - b.stride, -1)
    if op in _CLAMPS:
        return Prediction(a.stride or b.stride)
    if node.width == 1:
        return _of_condition(node, a, b)
    if op in _SELDOM_DIFFER:
        return UNIFORM_IN_RUNS if a.row_stride is None or b.row_stride is None else UNIFORM
    if op in (ops.AND, ops.MUL) and a.is_uniform:
        return _of_strides(node, b, a) if not b.is_uniform else UNIFORM
    if b.value is not None and (prediction := _with_constant(node, a, a.stride, b.value)) is not UNKNOWN:
        return prediction
    if a.stride or b.stride:
        return UNKNOWN
    is_scaled = op is ops.MUL and a.row_stride is not None and b.is_uniform
    return Prediction(0, SOME_ROW_STRIDE) if is_scaled else UNIFORM_IN_RUNS


def _of_choice(condition: Prediction, chosen: Prediction, other: Prediction) -> Prediction:
    if condition.value is not None:
        return chosen if condition.value else other
    if condition.stride is None:
        return UNKNOWN
    either = chosen | other
    if condition.is_all_or_none:
        return either
    return Prediction(either.stride, depends_on_group=either.depends_on_group)


def _of_mask(node: Node, operands: list[Prediction]) -> Prediction | None:
    if node.op not in _ON_MASKS or not all(operand.is_all_or_none for operand in operands):
        return (UNIFORM_IN_RUNS if node.op is ops.LANES else None) if node.varying else UNIFORM
    value = operands[0].value
    return constant(-bool(value), node.width) if value is not None and len(operands) == 1 else ALL_OR_NONE


def _of_operation(node: Node, operands: list[Prediction]) -> Prediction:
    op = node.op
    if op is ops.SELECT:
        return _of_choice(*operands)
    if op is ops.COPY or op is ops.PART:
        return operands[0]
    if op in _LOADS:  # only lanes that read the same place get the same value
        stride = node.args[0].imm.stride if op is ops.STRIDED_LOAD else operands[_LOADS[op]].stride
        return UNIFORM_IN_RUNS if stride == 0 else UNKNOWN
    if op is ops.UNLIKELY:
        return constant(0)
    if op is ops.LANE_ID:
        return Prediction(1, RUN)
    values = [operand.value for operand in operands]
    if op in FOLDS and None not in values:
        return constant(FOLDS[op](node.args[0].width, *values), node.width)
    if op in (ops.AND, ops.MUL) and 0 in values:
        return constant(0)
    if op is ops.OR and (1 << node.width) - 1 in values:
        return constant(-1, node.width)
    if not operands or op.kind is ops.Kind.EFFECT:
        return UNKNOWN if node.varying else UNIFORM
    prediction = _of_mask(node, operands) or _of_lanes(node, operands)
    if node.width == 1 and prediction is UNIFORM:
        return ALL_OR_NONE
    if any(operand.depends_on_group for operand in operands):
        return prediction._replace(depends_on_group=True)
    return prediction


def _of_lanes(node: Node, operands: list[Prediction]) -> Prediction:
    if any(operand.stride is None for operand in operands):
        return UNKNOWN
    if all(operand.is_uniform for operand in operands):
        return UNIFORM
    if len(operands) > 2:
        return UNKNOWN if any(operand.stride for operand in operands) else UNIFORM_IN_RUNS
    prediction = _of_strides(node, operands[0], operands[1] if len(operands) > 1 else UNIFORM)
    stride, row_stride = prediction[:2]
    if stride is None or not 0 <= stride <= MAX_STRIDE or (row_stride or 0) > MAX_ROW_STRIDE:
        return Prediction(stride)
    run = max(operand.run for operand in operands)
    return prediction if prediction.is_uniform else prediction._replace(run=run)


class Predictor:
    """Follows a block from the predictions for the registers before it."""

    def __init__(
        self, registers: Registers, nodes: list[Node], replacements: Mapping[Node, Node] = {}
    ) -> None:
        """`nodes` may still grow."""
        self._registers, self._nodes, self._replacements = registers, nodes, replacements
        self._predictions: dict[Node, Prediction] = {}
        self._seen = 0

    def of_register(self, register: int) -> Prediction:
        return self._registers.get(register, UNKNOWN if register >= VECTOR else UNIFORM)

    def __getitem__(self, wanted: Node) -> Prediction:
        predictions = self._predictions
        while wanted not in predictions:
            node = self._nodes[self._seen]
            self._seen += 1
            if node.op is ops.CONST:
                predictions[node] = constant(node.imm, node.width)
            elif node.op is ops.GET:
                predictions[node] = self.of_register(node.imm)
            elif node in self._replacements:
                predictions[node] = predictions[self._replacements[node]]
            elif node.op is not ops.PUT:
                predictions[node] = _of_operation(node, [predictions.get(arg, UNIFORM) for arg in node.args])
        return predictions[wanted]
