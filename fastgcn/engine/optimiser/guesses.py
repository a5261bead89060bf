"""Guesses which values are constants, and how others change from lane to lane.

A wrong guess costs time and nothing else: native code tests each one before it relies on it.
"""

from collections.abc import Mapping
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.simplify import FOLDS, signed
from fastgcn.machine.layouts import Launch
from fastgcn.machine.memory import Slot
from fastgcn.machine.registers import LANES, SCALARS, VECTOR, Register

RUN = 16  # a stride holds for this many lanes at a time
_USER_SCALARS = 32
_WORD = 0xFFFFFFFF
_SUMS = (ops.ADD, ops.OR, ops.PACK, ops.LOW, ops.COPY, ops.ZERO_EXTEND, ops.SIGN_EXTEND)
_CLAMPS = (ops.UMIN, ops.UMAX, ops.SMIN, ops.SMAX)
_SELDOM_DIFFER = (ops.HIGH, ops.MUL_HIGH, ops.SIGNED_MUL_HIGH)


class Guess(NamedTuple):
    stride: int | None  # of the low 32 bits
    value: int | None = None

    def __or__(self, other: "Guess") -> "Guess":
        return self if self == other else Guess(self.stride if self.stride == other.stride else None)


UNKNOWN, UNIFORM = Guess(None), Guess(0)
Registers = dict[int, Guess]


def at_start(launch: Launch) -> Registers:
    width, height, depth = (launch.group_size[axis] for axis in range(3))
    across, down = (Guess(1), UNIFORM) if width % RUN == 0 or height * depth == 1 else (UNKNOWN, UNKNOWN)
    steady = (register for register in range(_USER_SCALARS) if launch.steady_scalars >> register & 1)
    registers = {register: Guess(0, launch.scalars[register]) for register in steady}
    is_whole = all(launch.global_size[axis] % launch.group_size[axis] == 0 for axis in range(3))
    active = Guess(0, _WORD) if is_whole and width * height * depth % LANES == 0 else UNIFORM
    registers = (
        dict.fromkeys(range(SCALARS), UNIFORM)
        | registers
        | dict.fromkeys((Register.EXEC, Register.EXEC + 1), active)
    )
    return registers | {VECTOR + row: down if row else across for row in range(launch.id_rows)}


def in_functions(start: Registers) -> Registers:
    """Where nothing else is known, a scratch descriptor is likely still in its place."""
    has_descriptor = (start[1].value or 0) & 0xFFFF == Slot.SCRATCH
    return {register: start[register] for register in range(4)} if has_descriptor else {}


def _shifted_down(stride: int, places: int) -> int | None:
    if stride % (1 << places) == 0:
        return stride >> places
    return 0 if RUN * abs(stride) <= 1 << places else None


def _masked(stride: int, mask: int) -> int | None:
    changing = (1 << (abs(stride) * (RUN - 1)).bit_length()) - (stride & -stride)
    return {changing: stride, 0: 0}.get(changing & mask)


def _stride(node: Node, a: int, b: int, constant: int | None) -> int | None:
    """Of an operation whose first two operands have these strides. `constant` is the second's value."""
    op = node.op
    if op in _SUMS:
        return a if op is ops.PACK else a + b
    if op is ops.SUB:
        return a - b
    if op in _CLAMPS:
        return a or b
    if op in _SELDOM_DIFFER or node.width == 1:
        return 0
    if constant is None:
        return None
    if op is ops.MUL or op is ops.SHL:
        return signed((a * constant if op is ops.MUL else a << constant % node.width) & _WORD, 32)
    if op is ops.LSHR or op is ops.ASHR:
        return _shifted_down(a, constant % node.width)
    return _masked(a, constant) if op is ops.AND else None


def _of_operation(node: Node, operands: list[Guess]) -> Guess:
    op = node.op
    if op is ops.SELECT:
        condition, chosen, other = operands
        if condition.value is not None:
            return chosen if condition.value else other
        return UNKNOWN if condition.stride is None else chosen | other
    if op is ops.COPY or op is ops.PART:
        return operands[0]
    if op is ops.LOAD or op is ops.SPACED_LOAD:  # only lanes that read the same place get the same value
        return UNIFORM if (operands[1].stride if op is ops.LOAD else node.imm.stride) == 0 else UNKNOWN
    if op is ops.UNLIKELY:
        return Guess(0, 0)
    values = [operand.value for operand in operands]
    if op in FOLDS and None not in values:
        return Guess(0, FOLDS[op](node.args[0].width, *values) & (1 << node.width) - 1)
    if op in (ops.AND, ops.MUL) and 0 in values:
        return Guess(0, 0)
    if op is ops.OR and (1 << node.width) - 1 in values:
        return Guess(0, (1 << node.width) - 1)
    if op is ops.LANE_ID:
        return Guess(1)
    strides = [operand.stride for operand in operands if operand.stride is not None]
    if node.varying and (len(strides) < len(operands) or op.kind is ops.Kind.EFFECT):
        return UNKNOWN
    if not node.varying or not any(strides):
        return UNIFORM
    if op in (ops.AND, ops.MUL) and values[0] is not None:
        return Guess(_stride(node, strides[1], 0, values[0]))
    return Guess(_stride(node, strides[0], [*strides, 0][1], values[-1]))


class Guesser:
    """Follows a block from the guesses for the registers before it."""

    def __init__(self, registers: Registers) -> None:
        self._registers = registers
        self._guesses: dict[Node, Guess] = {}
        self._seen = 0

    def catch_up(self, nodes: list[Node]) -> None:
        """`nodes` may have grown since the last time."""
        guesses = self._guesses
        for node in nodes[self._seen :]:
            if node.op is ops.CONST:
                guesses[node] = Guess(0, node.imm)
            elif node.op is ops.GET:
                guesses[node] = self.of_register(node.imm)
            elif node.op is not ops.PUT:
                guesses[node] = _of_operation(node, [guesses[arg] for arg in node.args])
        self._seen = len(nodes)

    def of_register(self, register: int) -> Guess:
        return self._registers.get(register, UNKNOWN if register >= VECTOR else UNIFORM)

    def __getitem__(self, node: Node) -> Guess:
        return self._guesses[node]


def _after(block: Block, before: Registers) -> Registers:
    guesser, after = Guesser(before), dict(before)
    guesser.catch_up(block.nodes)
    for node in block.nodes:
        if node.op is ops.PUT:
            value = node.args[0]
            # Lanes that EXEC leaves as they were will seldom be read beside the new ones.
            is_blend = value.op is ops.SELECT and node.varying and _holds(value.args[2], node.imm)
            after[node.imm] = guesser[value.args[1] if is_blend else value]
    return after


def _holds(value: Node, register: int) -> bool:
    while value.op is ops.SELECT:
        value = value.args[2]
    return value.op is ops.GET and value.imm == register


def spread(blocks: Mapping[int, Block], entry: int, start: Registers) -> dict[int, Registers]:
    """The guesses before each of the blocks that `entry` leads to."""
    known, pending = {entry: start}, {entry}
    while pending:
        site = min(pending)
        pending.remove(site)
        after = _after(blocks[site], known[site])
        for successor in filter(blocks.__contains__, blocks[site].successors or ()):
            before = known.get(successor, {})
            joined = before | after
            joined |= {
                register: guess | joined[register]
                for register, guess in before.items()
                if guess is not joined[register]
            }
            if joined != before:
                known[successor] = joined
                pending.add(successor)
    return known
