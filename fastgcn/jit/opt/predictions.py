"""Guesses which of a block's values are constants, and how others change from lane to lane.

A wrong guess costs time and nothing else: native code tests each one before it relies on it.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import FOLDS, signed
from fastgcn.machine.registers import LANES, RUN, VECTOR

SOME_RISE = -1  # one that only the running kernel knows
MAX_STRIDE, MAX_RISE = 1 << 20, 1 << 28
WORD = 0xFFFFFFFF
RELATIONS = (ops.ULT, ops.ULE, ops.SLT, ops.SLE)
_UPPER_BITS = 16  # lanes of a plane seldom differ from this bit up
_SAME = (ops.PACK, ops.LOW, ops.ZERO_EXTEND, ops.SIGN_EXTEND)
_CLAMPS = (ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX)
_SELDOM_DIFFER = (ops.HIGH, ops.MUL_HIGH, ops.SIGNED_MUL_HIGH)
_ON_MASKS = (ops.AND, ops.OR, ops.XOR, ops.PACK, ops.LOW, ops.HIGH, ops.COPY, ops.LANES, ops.BALLOT)


class Guess(NamedTuple):
    stride: int | None  # of the low 32 bits, among the active lanes of a run
    rise: int | None = None  # from one run to the next, if all 64 lanes lie in a plane
    value: int | None = None
    is_solid: bool = False  # a mask or a condition that holds for all lanes or for none
    is_placed: bool = False  # it depends on where the workgroup lies in the grid
    run: int = RUN  # the lanes that one rise is for: twice as many where a group is that wide

    def __or__(self, other: "Guess") -> "Guess":
        if self == other:
            return self
        stride = self.stride if self.stride == other.stride else None
        rise = self.rise if self.rise == other.rise else SOME_RISE
        return Guess(
            stride,
            None if None in (stride, self.rise, other.rise) or not self.fits(other) else rise,
            self.value if self.value == other.value else None,
            self.is_solid and other.is_solid,
            self.is_placed or other.is_placed,
            max(self.run, other.run),
        )

    def fits(self, other: "Guess") -> bool:
        return self.run == other.run or self.is_uniform or other.is_uniform

    @property
    def is_uniform(self) -> bool:
        return self.stride == self.rise == 0


UNKNOWN, UNIFORM, UNIFORM_IN_RUNS = Guess(None), Guess(0, 0), Guess(0)
SOLID = Guess(0, 0, is_solid=True)
Registers = dict[int, Guess]


def constant(value: int, width: int = 32) -> Guess:
    value &= (1 << width) - 1
    return Guess(0, 0, value, value in (0, (1 << width) - 1))


def _shifted_down(stride: int, places: int, run: int) -> int | None:
    if stride % (1 << places) == 0:
        return stride >> places
    return 0 if run * abs(stride) <= 1 << places else None


def _masked(stride: int, mask: int, run: int) -> int | None:
    changing = (1 << (abs(stride) * (run - 1)).bit_length()) - (stride & -stride)
    return {changing: stride, 0: 0}.get(changing & mask)


def _rise_after(change: Callable[[int], int], rise: int | None, if_unknown: int | None) -> int | None:
    if rise is None or rise == SOME_RISE:
        return rise and if_unknown
    return (
        change(rise) if all(change(run * rise) == run * change(rise) for run in range(LANES // RUN)) else None
    )


def _if_alike(stride_over: Callable[[int], int | None], run: int, rise: int | None) -> Guess:
    return Guess(stride_over(RUN), rise if stride_over(run) == stride_over(RUN) else None)


def _with_constant(node: Node, a: Guess, stride: int, number: int) -> Guess:
    op, places = node.op, number % node.width
    if op is ops.MUL or op is ops.SHL:
        factor = number if op is ops.MUL else 1 << places
        rise = _rise_after(lambda rise: rise * factor, a.rise, SOME_RISE if factor < MAX_STRIDE else None)
        return Guess(signed(stride * factor & WORD, 32), rise)
    if op is ops.LSHR or op is ops.ASHR:
        rise = _rise_after(lambda rise: rise >> places, a.rise, 0 if places >= _UPPER_BITS else None)
        return _if_alike(partial(_shifted_down, stride, places), a.run, rise)
    if op is ops.AND:
        keeps_all = ~number & (1 << _UPPER_BITS) - 1 == 0
        rise = _rise_after(lambda rise: rise & number, a.rise, SOME_RISE if keeps_all else None)
        return _if_alike(partial(_masked, stride, number), a.run, rise)
    return UNKNOWN


def _of_sum(a: Guess, b: Guess, stride: int, sign: int) -> Guess:
    if a.rise is None or b.rise is None or (sign < 0 and b.rise) or not a.fits(b):
        return Guess(stride)
    return Guess(stride, SOME_RISE if SOME_RISE in (a.rise, b.rise) else a.rise + b.rise)


def _of_condition(node: Node, a: Guess, b: Guess) -> Guess:
    """A test of a work-item's place against a bound seldom divides a wavefront."""
    if node.op is ops.CARRY and a.rise is not None and b.rise is not None:
        return SOLID
    is_bound = node.op in RELATIONS and ((a.is_placed and b.is_uniform) or (b.is_placed and a.is_uniform))
    return SOLID if is_bound else UNIFORM_IN_RUNS


def _of_slopes(node: Node, a: Guess, b: Guess) -> Guess:
    """From the first two operands, of which one is not uniform. Both have strides."""
    op = node.op
    assert a.stride is not None and b.stride is not None
    if op in _SAME:
        return Guess(a.stride, a.rise)
    if op is ops.ADD or (op is ops.OR and node.width > 1):
        return _of_sum(a, b, a.stride + b.stride, 1)
    if op is ops.SUB:
        return _of_sum(a, b, a.stride - b.stride, -1)
    if op in _CLAMPS:
        return Guess(a.stride or b.stride)
    if node.width == 1:
        return _of_condition(node, a, b)
    if op in _SELDOM_DIFFER:
        return UNIFORM_IN_RUNS if a.rise is None or b.rise is None else UNIFORM
    if op in (ops.AND, ops.MUL) and a.is_uniform:
        return _of_slopes(node, b, a) if not b.is_uniform else UNIFORM
    if b.value is not None and (guess := _with_constant(node, a, a.stride, b.value)) is not UNKNOWN:
        return guess
    if a.stride or b.stride:
        return UNKNOWN
    return Guess(0, SOME_RISE) if op is ops.MUL and a.rise is not None and b.is_uniform else UNIFORM_IN_RUNS


def _of_choice(condition: Guess, chosen: Guess, other: Guess) -> Guess:
    if condition.value is not None:
        return chosen if condition.value else other
    if condition.stride is None:
        return UNKNOWN
    either = chosen | other
    return either if condition.is_solid else Guess(either.stride, is_placed=either.is_placed)


def _of_mask(node: Node, operands: list[Guess]) -> Guess | None:
    if node.op not in _ON_MASKS or not all(operand.is_solid for operand in operands):
        return (UNIFORM_IN_RUNS if node.op is ops.LANES else None) if node.varying else UNIFORM
    value = operands[0].value
    return constant(-bool(value), node.width) if value is not None and len(operands) == 1 else SOLID


def _of_operation(node: Node, operands: list[Guess]) -> Guess:
    op = node.op
    if op is ops.SELECT:
        return _of_choice(*operands)
    if op is ops.COPY or op is ops.PART:
        return operands[0]
    if op is ops.LOAD or op is ops.SPACED_LOAD:  # only lanes that read the same place get the same value
        return (
            UNIFORM_IN_RUNS if (operands[1].stride if op is ops.LOAD else node.imm.stride) == 0 else UNKNOWN
        )
    if op is ops.UNLIKELY:
        return constant(0)
    if op is ops.LANE_ID:
        return Guess(1, RUN)
    values = [operand.value for operand in operands]
    if op in FOLDS and None not in values:
        return constant(FOLDS[op](node.args[0].width, *values), node.width)
    if op in (ops.AND, ops.MUL) and 0 in values:
        return constant(0)
    if op is ops.OR and (1 << node.width) - 1 in values:
        return constant(-1, node.width)
    if not operands or op.kind is ops.Kind.EFFECT:
        return UNKNOWN if node.varying else UNIFORM
    guess = _of_mask(node, operands) or _of_lanes(node, operands)
    if node.width == 1 and guess is UNIFORM:
        return SOLID
    return guess._replace(is_placed=True) if any(operand.is_placed for operand in operands) else guess


def _of_lanes(node: Node, operands: list[Guess]) -> Guess:
    if any(operand.stride is None for operand in operands):
        return UNKNOWN
    if all(operand.is_uniform for operand in operands):
        return UNIFORM
    if len(operands) > 2:
        return UNKNOWN if any(operand.stride for operand in operands) else UNIFORM_IN_RUNS
    guess = _of_slopes(node, operands[0], operands[1] if len(operands) > 1 else UNIFORM)
    is_plane = guess.stride is not None and 0 <= guess.stride <= MAX_STRIDE and (guess.rise or 0) <= MAX_RISE
    if not is_plane or guess.is_uniform:
        return guess if is_plane else Guess(guess.stride)
    return guess._replace(run=max(operand.run for operand in operands))


class Guesser:
    """Follows a block from the guesses for the registers before it."""

    def __init__(self, registers: Registers, nodes: list[Node], stand_ins: Mapping[Node, Node] = {}) -> None:
        """`nodes` may still grow."""
        self._registers, self._nodes, self._stand_ins = registers, nodes, stand_ins
        self._guesses: dict[Node, Guess] = {}
        self._seen = 0

    def of_register(self, register: int) -> Guess:
        return self._registers.get(register, UNKNOWN if register >= VECTOR else UNIFORM)

    def __getitem__(self, wanted: Node) -> Guess:
        guesses = self._guesses
        while wanted not in guesses:
            node = self._nodes[self._seen]
            self._seen += 1
            if node.op is ops.CONST:
                guesses[node] = constant(node.imm, node.width)
            elif node.op is ops.GET:
                guesses[node] = self.of_register(node.imm)
            elif node in self._stand_ins:
                guesses[node] = guesses[self._stand_ins[node]]
            elif node.op is not ops.PUT:
                guesses[node] = _of_operation(node, [guesses[arg] for arg in node.args])
        return guesses[wanted]
