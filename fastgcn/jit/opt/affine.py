"""Follows values that are a linear function of the lane's place, such as ids and most addresses.

A register is tested once for lying in such a plane. Whatever is computed from it is then known by its
first lane and its slopes, so carries, bounds checks and addresses take a few scalar operations.
The wavefront remembers which of its registers are planes, so most tests are of the slopes alone.
"""

from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.nodes import Node
from fastgcn.ir.values import I32, U32, U64, Bit, read_lane
from fastgcn.jit.opt.predictions import MAX_RISE, MAX_STRIDE, RELATIONS, SOME_RISE, WORD, Guesser
from fastgcn.jit.opt.speculation import Speculation
from fastgcn.machine.layouts import NOTED_ROWS
from fastgcn.machine.registers import LANES, RUN, VECTOR

_SHIFTS_DOWN = (ops.LSHR, ops.ASHR)
_SIGNED = (ops.SLT, ops.SLE, ops.ASHR)
_FOLDED = frozenset({*RELATIONS, *_SHIFTS_DOWN, ops.MUL_HIGH, ops.CARRY, ops.EQ, ops.NE})


class Plane(NamedTuple):
    """Lane n has `first + stride * (n % run) + rise * (n // run)`, modulo 2**32."""

    first: U32
    stride: int
    rise: U32
    run: int = RUN

    @property
    def is_level(self) -> bool:
        return self.stride == self.rise.constant == 0

    @property
    def span(self) -> U32:
        return self.rise * (LANES // self.run - 1) + self.stride * (self.run - 1)

    @property
    def last(self) -> U32:
        return self.first + self.span

    def plus(self, other: "Plane") -> "Plane | None":
        stride, run = self.stride + other.stride, other.run if self.is_level else self.run
        if stride > MAX_STRIDE or not (self.run == other.run or self.is_level or other.is_level):
            return None
        return Plane(self.first + other.first, stride, self.rise + other.rise, run)


class PlaneTest(NamedTuple):
    stride: int
    run: int
    row: int | None  # the vector register, if `Wave.notes` can vouch for it


def _level(value: Node) -> Plane:
    return Plane(U32.of(value), 0, U32(0))


class Planes:
    """Works beside the builder that a block is being rebuilt with. All that it gives is exact."""

    def __init__(self, speculation: Speculation, guesser: Guesser) -> None:
        self._speculation, self._guesser = speculation, guesser
        self._known: dict[Node, Plane] = {}

    def is_likely(self, *nodes: Node) -> bool:
        """Whether `of` can be asked for these."""
        is_guessed = all(self._guesser[node].rise is not None for node in nodes)
        return is_guessed and self._speculation.is_early(*nodes)

    def of(self, wanted: Node) -> Plane:
        pending = [wanted]
        while pending:  # operands first, without recursion
            node = pending.pop()
            if node in self._known:
                continue
            missing = [arg for arg in self._sources(node) if arg not in self._known]
            if missing:
                pending += [node, *missing]
            else:
                self._known[node] = self._derived(node) or self._tested(node)
        return self._known[wanted]

    def if_level(self, node: Node) -> Node:
        """The same value, and a uniform one if that is likely."""
        if self._guesser[node].is_uniform and self.is_likely(node) and (plane := self.of(node)).is_level:
            return plane.first.node
        return node

    def unwrapped(self, plane: Plane, signed: bool = False) -> Plane:
        """Assume that no lane wraps around, so that the first is the least and the last the greatest."""
        if not plane.is_level:
            self._speculation.assume(plane.rise <= MAX_RISE)
            self._speculation.assume((plane.first ^ signed << 31) <= ~plane.span)
        return plane

    def folded(self, node: Node) -> Node:
        """A uniform value in place of a new one, if it is likely the same in all lanes."""
        op, args = node.op, node.args
        if op not in _FOLDED or args[0].width != 32 or not self._guesser[node].is_uniform:
            return node
        if not self.is_likely(*args):
            return node
        a, b = map(self.of, args)
        first = current().apply(op, a.first.node, b.first.node)
        if a.is_level and b.is_level:
            return first
        if op is ops.CARRY:
            return self._carry((a, b, total), Bit.of(first)).node if (total := a.plus(b)) else node
        if not (b.is_level or (a.is_level and op not in _SHIFTS_DOWN)) or op in (ops.EQ, ops.NE):
            return node
        # These never turn back as the one operand grows, so lanes between two that agree do too.
        self.unwrapped(a if b.is_level else b, op in _SIGNED)
        last = current().apply(op, a.last.node, b.last.node)
        self._speculation.assume(
            ~(Bit.of(first) ^ Bit.of(last)) if node.width == 1 else I32.of(first) == I32.of(last)
        )
        return first

    def _carry(self, terms_and_sum: tuple[Plane, Plane, Plane], first: Bit) -> Bit:
        _, b, _ = map(self.unwrapped, terms_and_sum)
        if b.is_level and (b.first.constant or WORD) <= MAX_RISE:
            self._speculation.assume(~first)
            return Bit(0)
        return first

    def _sources(self, node: Node) -> tuple[Node, ...]:
        """The operands, if its plane may follow from theirs."""
        follows = node.varying and node.op.kind is ops.Kind.LANEWISE
        if follows and all(arg.width == 32 and self._guesser[arg].rise is not None for arg in node.args):
            return node.args
        return ()

    def _derived(self, node: Node) -> Plane | None:
        op = node.op
        if not node.varying:
            return _level(node)
        if op is ops.LANE_ID:
            return Plane(U32(0), 1, U32(RUN))
        planes = [self._known[arg] for arg in self._sources(node)]
        if not planes:
            return None
        first = U32.of(current().apply(op, *(plane.first.node for plane in planes), imm=node.imm))
        if all(plane.is_level for plane in planes):
            return _level(first.node)
        a, b = planes[0], planes[-1]
        if op is ops.ADD:
            return a.plus(b)
        if a.is_level and op in (ops.MUL, ops.AND, ops.OR):
            a, b = b, a
        if not b.is_level:
            return None
        if op is ops.SUB:
            return a._replace(first=first)
        if op is ops.MUL or op is ops.SHL:
            factor = b.first if op is ops.MUL else U32(1) << b.first
            stride = a.stride * (WORD if factor.constant is None else factor.constant)
            return Plane(first, stride, a.rise * factor, a.run) if stride <= MAX_STRIDE else None
        guess, before = self._guesser[node], self._guesser[node.args[a is planes[-1]]]
        if op in (ops.AND, ops.OR) and guess[:2] == before[:2]:
            self._speculation.assume(self._changing_bits(a) & (~b.first if op is ops.AND else b.first) == 0)
            return a._replace(first=first)
        return None

    def _changing_bits(self, plane: Plane) -> U32:
        """At least those in which lanes differ."""
        self.unwrapped(plane)
        slopes = plane.rise | plane.stride
        return U32(U64(WORD) >> (plane.first ^ plane.last).leading_zeros()) & (slopes | -slopes)

    def _tested(self, node: Node) -> Plane:
        guess, value = self._guesser[node], U32.of(node)
        assert guess.stride is not None and guess.rise is not None
        first = read_lane(value, U32(0))
        rise = read_lane(value, U32(guess.run)) - first if guess.rise == SOME_RISE else U32(guess.rise)
        is_noted = node.op is ops.GET and guess.run == RUN and node.imm - VECTOR < NOTED_ROWS
        test = PlaneTest(guess.stride, guess.run, node.imm - VECTOR if is_noted else None)
        self._speculation.guard(ops.PLANE, node, first.node, rise.node, imm=test)
        return Plane(first, guess.stride, rise, guess.run)

    def rows_after(self, nodes: list[Node]) -> dict[int, bool]:
        """For the vector registers that the rebuilt block tests or writes, whether they are then planes."""
        known = {node for node, plane in self._known.items() if plane.run == RUN or plane.is_level}
        for node in nodes:
            is_sum = node.op in (ops.ADD, ops.SUB, ops.COPY)
            is_scaled = node.op in (ops.MUL, ops.SHL) and not node.args[1].varying
            if not node.varying or ((is_sum or is_scaled) and known.issuperset(node.args)):
                known.add(node)
        rows = {node.imm - VECTOR: True for node in known if node.op is ops.GET and node.varying}
        is_partly_written = any(node.op is ops.CONFINE for node in nodes)
        for put in (node for node in nodes if node.op is ops.PUT and node.varying):
            rows[put.imm - VECTOR] = put.args[0] in known and not is_partly_written
        return {row: is_plane for row, is_plane in rows.items() if row < NOTED_ROWS}
