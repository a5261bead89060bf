"""Follows affine values: those that are linear in the lane's number, such as ids and most addresses.

A register is guarded once for being affine. Whatever is computed from it is then known by its first lane
and its strides, so carries, bounds checks and addresses take a few scalar operations. The wavefront
remembers which of its registers are affine, so most guards test the strides alone.
"""

from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.immediates import AffineForm
from fastgcn.ir.nodes import Node
from fastgcn.ir.values import I32, U32, U64, Bit, read_lane
from fastgcn.jit.opt.guards import Guards
from fastgcn.jit.opt.predictions import (
    MAX_ROW_STRIDE,
    MAX_STRIDE,
    RELATIONS,
    SOME_ROW_STRIDE,
    WORD,
    Predictor,
)
from fastgcn.machine.layouts import TRACKED_ROWS
from fastgcn.machine.registers import LANES, RUN, VECTOR

_SHIFTS_DOWN = (ops.LSHR, ops.ASHR)
_SIGNED = (ops.SLT, ops.SLE, ops.ASHR)
_COMPARISONS = frozenset({*RELATIONS, ops.EQ, ops.NE})
_UPPER_PARTS = frozenset({*_SHIFTS_DOWN, ops.MUL_HIGH, ops.CARRY})  # lanes seldom differ in these
_SEARCH_DEPTH = 4


class Affine(NamedTuple):
    """Lane n has `first + stride * (n % run) + row_stride * (n // run)`, modulo 2**32."""

    first: U32
    stride: int
    row_stride: U32
    run: int = RUN

    @property
    def is_uniform(self) -> bool:
        return self.stride == self.row_stride.constant == 0

    @property
    def span(self) -> U32:
        return self.row_stride * (LANES // self.run - 1) + self.stride * (self.run - 1)

    @property
    def last(self) -> U32:
        return self.first + self.span

    def plus(self, other: "Affine") -> "Affine | None":
        stride, run = self.stride + other.stride, other.run if self.is_uniform else self.run
        if stride > MAX_STRIDE or not (self.run == other.run or self.is_uniform or other.is_uniform):
            return None
        return Affine(self.first + other.first, stride, self.row_stride + other.row_stride, run)


def _uniform(value: Node) -> Affine:
    return Affine(U32.of(value), 0, U32(0))


def _has_upper_part(node: Node, depth: int = _SEARCH_DEPTH) -> bool:
    if not node.varying or node.op.kind is not ops.Kind.LANEWISE or not depth:
        return False
    return node.op in _UPPER_PARTS or any(_has_upper_part(arg, depth - 1) for arg in node.args)


def _is_carry(node: Node) -> bool:
    return node.op is ops.FROM_BIT and node.args[0].op is ops.CARRY


class AffineValues:
    """Works beside the builder that a block is being rebuilt with. All that it gives is exact."""

    def __init__(self, guards: Guards, predictor: Predictor) -> None:
        self.guards, self._predictor = guards, predictor
        self._known: dict[Node, Affine] = {}

    def is_likely(self, *nodes: Node) -> bool:
        """Whether `of` can be asked for these."""
        is_predicted = all(self._predictor[node].row_stride is not None for node in nodes)
        return is_predicted and self.guards.is_early(*nodes)

    def of(self, wanted: Node) -> Affine:
        pending = [wanted]
        while pending:  # operands first, without recursion
            node = pending.pop()
            if node in self._known:
                continue
            missing = [arg for arg in self._sources(node) if arg not in self._known]
            if missing:
                pending += [node, *missing]
            else:
                self._known[node] = self._at_its_instruction(node)
        return self._known[wanted]

    def _at_its_instruction(self, node: Node) -> Affine:
        build = current()
        asking, build.address = build.address, node.address
        affine = self._derived(node) or self._tested(node)
        build.address = asking
        affine.first.node.named_like(node)
        return affine

    def if_uniform(self, node: Node) -> Node:
        """The same value, and a uniform one if that is likely."""
        if self._predictor[node].is_uniform and self.is_likely(node) and (affine := self.of(node)).is_uniform:
            return affine.first.node
        return node

    def if_known_uniform(self, node: Node) -> Node:
        """As `if_uniform`, but with no new guard."""
        return self.if_uniform(node) if node in self._known else node

    def unwrapped(self, affine: Affine, signed: bool = False) -> Affine:
        """Assume that no lane wraps around, so that the first is the least and the last the greatest."""
        if not affine.is_uniform:
            self.guards.assume(affine.row_stride <= MAX_ROW_STRIDE)
            self.guards.assume((affine.first ^ signed << 31) <= ~affine.span)
        return affine

    def folded(self, node: Node) -> Node:
        """A uniform value in place of a new comparison, if it is likely the same in all lanes."""
        if node.op not in _COMPARISONS or node.args[0].width != 32 or not self._predictor[node].is_uniform:
            return node
        return (self.is_likely(*node.args) and self._agreed(node, *map(self.of, node.args))) or node

    def settled(self, node: Node) -> Node:
        """Likewise for the upper half of an address. It waits until it is used, which saves many guards."""
        if node.op is ops.SELECT and node.varying:
            return current().apply(ops.SELECT, node.args[0], self.settled(node.args[1]), node.args[2])
        return self.if_uniform(node) if _has_upper_part(node) else node

    def _agreed(self, node: Node, a: Affine, b: Affine) -> Node | None:
        """What all lanes get from an operation on these, with guards that they agree."""
        op = node.op
        first = current().apply(op, a.first.node, b.first.node)
        if a.is_uniform and b.is_uniform:
            return first
        if op is ops.CARRY:
            return self._carry((a, b, total), Bit.of(first)).node if (total := a.plus(b)) else None
        if not (b.is_uniform or (a.is_uniform and op not in _SHIFTS_DOWN)) or op in (ops.EQ, ops.NE):
            return None
        # These never turn back as the one operand grows, so lanes between two that agree do too.
        self.unwrapped(a if b.is_uniform else b, op in _SIGNED)
        last = current().apply(op, a.last.node, b.last.node)
        agree = ~(Bit.of(first) ^ Bit.of(last)) if node.width == 1 else I32.of(first) == I32.of(last)
        self.guards.assume(agree)
        return first

    def _carry(self, terms_and_sum: tuple[Affine, Affine, Affine], first: Bit) -> Bit:
        _, b, _ = map(self.unwrapped, terms_and_sum)
        if b.is_uniform and (b.first.constant or WORD) <= MAX_ROW_STRIDE:
            self.guards.assume(~first)
            return Bit(0)
        return first

    def _sources(self, node: Node) -> tuple[Node, ...]:
        """The operands, if it may be affine because they are."""
        if not node.varying or node.op.kind is not ops.Kind.LANEWISE:
            return ()
        args = node.args[0].args if _is_carry(node) else node.args
        return (
            args
            if all(arg.width == 32 and self._predictor[arg].row_stride is not None for arg in args)
            else ()
        )

    def _derived(self, node: Node) -> Affine | None:
        op = node.op
        if not node.varying:
            return _uniform(node)
        if op is ops.LANE_ID:
            return Affine(U32(0), 1, U32(RUN))
        operands = [self._known[arg] for arg in self._sources(node)]
        if not operands:
            return None
        if _is_carry(node):
            carry = self._agreed(node.args[0], *operands)
            return _uniform(U32(Bit.of(carry)).node) if carry else None
        if op in _UPPER_PARTS and self._predictor[node].is_uniform:
            agreed = self._agreed(node, *operands)
            return _uniform(agreed) if agreed else None
        first = U32.of(current().apply(op, *(affine.first.node for affine in operands), imm=node.imm))
        if all(affine.is_uniform for affine in operands):
            return _uniform(first.node)
        a, b = operands[0], operands[-1]
        if op is ops.ADD:
            return a.plus(b)
        if a.is_uniform and op in (ops.MUL, ops.AND, ops.OR):
            a, b = b, a
        if not b.is_uniform:
            return None
        if op is ops.SUB:
            return a._replace(first=first)
        if op is ops.MUL or op is ops.SHL:
            factor = b.first if op is ops.MUL else U32(1) << b.first
            stride = a.stride * (WORD if factor.constant is None else factor.constant)
            return Affine(first, stride, a.row_stride * factor, a.run) if stride <= MAX_STRIDE else None
        prediction, before = self._predictor[node], self._predictor[node.args[a is operands[-1]]]
        if op in (ops.AND, ops.OR) and prediction[:2] == before[:2]:
            self.guards.assume(self._changing_bits(a) & (~b.first if op is ops.AND else b.first) == 0)
            return a._replace(first=first)
        return None

    def _changing_bits(self, affine: Affine) -> U32:
        """At least those in which lanes differ."""
        self.unwrapped(affine)
        strides = affine.row_stride | affine.stride
        return U32(U64(WORD) >> (affine.first ^ affine.last).leading_zeros()) & (strides | -strides)

    def _tested(self, node: Node) -> Affine:
        prediction, value = self._predictor[node], U32.of(node)
        assert prediction.stride is not None and prediction.row_stride is not None
        first = read_lane(value, U32(0))
        if prediction.row_stride == SOME_ROW_STRIDE:
            row_stride = read_lane(value, U32(prediction.run)) - first
        else:
            row_stride = U32(prediction.row_stride)
        is_tracked = node.op is ops.GET and node.imm - VECTOR < TRACKED_ROWS
        test = AffineForm(prediction.stride, prediction.run, node.imm - VECTOR if is_tracked else None)
        self.guards.add(ops.AFFINE_GUARD, node, first.node, row_stride.node, imm=test)
        return Affine(first, prediction.stride, row_stride, prediction.run)

    def rows_after(self, nodes: list[Node]) -> dict[int, bool]:
        """For the vector registers that the rebuilt block tests or writes, whether they are then affine."""
        known = set(self._known)
        for node in nodes:
            is_sum = node.op in (ops.ADD, ops.SUB, ops.COPY)
            is_scaled = node.op in (ops.MUL, ops.SHL) and not node.args[1].varying
            if not node.varying or ((is_sum or is_scaled) and known.issuperset(node.args)):
                known.add(node)
        rows = {node.imm - VECTOR: True for node in known if node.op is ops.GET and node.varying}
        is_partly_written = any(node.op is ops.COMPACT for node in nodes)
        for put in (node for node in nodes if node.op is ops.PUT and node.varying):
            rows[put.imm - VECTOR] = put.args[0] in known and not is_partly_written
        return rows
