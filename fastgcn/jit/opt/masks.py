"""What is known of lane masks within one block: which lie inside which.

An intersection of masks is a bit set with a bit for each. Bit n below `_REGISTERS` stands for the mask
that scalar registers n and n + 1 hold when the block starts. The empty intersection is every lane.
"""

from collections.abc import Hashable
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.simplify import is_const, reads_a_pair, whole_of
from fastgcn.machine.registers import EXEC_HALVES, SCALARS, Register

Lanes = frozenset[int]
"""A union of intersections."""

NO_LANE: Lanes = frozenset()
EVERY_LANE: Lanes = frozenset({0})
_REGISTERS = SCALARS
_IN_REGISTERS = (1 << _REGISTERS) - 1
_EXEC = 1 << Register.EXEC
_IDLE = _EXEC << 1  # the lanes outside EXEC; no mask starts at that register
_MAX_TERMS = 6


class Mask(NamedTuple):
    exactly: int  # an intersection
    within: Lanes
    parts: tuple[int, ...] = ()  # intersections that lie inside it

    def covers(self, term: int) -> bool:
        return not self.exactly & ~term or any(not part & ~term for part in self.parts)

    @property
    def is_tracked(self) -> bool:
        """Whether it can be told apart from every lane in the blocks before."""
        return all(term & _IN_REGISTERS for term in self.within)


def united(a: Lanes, b: Lanes) -> Lanes:
    if a is b or a >= b:
        return a
    both = a | b
    kept = frozenset(term for term in both if not any(term & other == other != term for other in both))
    return kept if len(kept) <= _MAX_TERMS else EVERY_LANE


def intersected(a: Lanes, b: Lanes) -> Lanes:
    if len(a) * len(b) > _MAX_TERMS:
        return a
    return frozenset({x | y for x in a for y in b if ~(x | y) & (_EXEC | _IDLE)})


def is_within_exec(lanes: Lanes) -> bool:
    return all(term & _EXEC for term in lanes)


def at_entry(lanes: Lanes) -> Lanes:
    """At least these lanes, with each intersection widened to one mask that is in registers.

    Idle ones stay so, since the first arm of an `if` need not compute what only the second reads.
    """

    def widened(term: int) -> int:
        others = term & _IN_REGISTERS & ~_IDLE
        return _EXEC if term & _EXEC else others & -others | term & _IDLE

    terms = frozenset(map(widened, lanes))
    return EVERY_LANE if 0 in terms else terms


def when_idle(lanes: Lanes) -> Lanes:
    """Those that are left if no lane is active."""
    return frozenset(term for term in lanes if not term & _EXEC)


def key_when_idle(block: Block) -> int | None:
    """Where it goes only if it leaves no lane active, if that is what its branch tests."""
    key = block.nodes[-1].args[0]
    key = key.args[0] if key.op is ops.PREEMPTIBLE else key
    if key.op is not ops.SELECT or any(way.op is not ops.CONST for way in key.args[1:]):
        return None
    test = key.args[0]
    if test.op not in (ops.EQ, ops.NE) or not is_const(test.args[1], 0):
        return None
    mask, (low, high) = test.args[0], map(block.written().get, EXEC_HALVES)
    if low and high:
        is_exec = whole_of(low, high) is mask
    else:
        is_read = mask.op is ops.PACK and reads_a_pair(*mask.args) and mask.args[0].imm == Register.EXEC
        is_exec = is_read and not (low or high)
    return key.args[1 if test.op is ops.EQ else 2].imm if is_exec else None


def _source(node: Node) -> Node:
    return node.args[0] if node.op is ops.COPY else node


class Masks:
    def __init__(self, nodes: list[Node]) -> None:
        self._written = {node.imm: _source(node.args[0]) for node in nodes if node.op is ops.PUT}
        self._known: dict[Node, Mask] = {}
        self._bits: dict[Hashable, int] = {}
        for node in nodes:  # in order, so that looking at operands never goes deep
            if node.width == 1 or (node.width == 64 and not node.varying):
                self._known[node] = self._analysed(node)

    def __getitem__(self, node: Node) -> Mask:
        """For a bit of each lane, or a uniform 64-bit value."""
        return self._known[node]

    def before(self, lanes: Lanes) -> Lanes:
        """Lanes that are named by registers as the block leaves them, in the block's own terms."""
        result = NO_LANE
        for term in lanes:
            named = term & ~_IDLE
            earlier = self._left_in(named.bit_length() - 1) if named else EVERY_LANE
            if term & _IDLE and self._written.keys().isdisjoint(EXEC_HALVES):
                earlier = intersected(earlier, frozenset({_IDLE}))
            result = united(result, earlier)
        return result

    def _left_in(self, register: int) -> Lanes:
        low, high = self._written.get(register), self._written.get(register + 1)
        if low is None and high is None:
            return frozenset({1 << register})
        if low is None or high is None:
            return EVERY_LANE
        if whole := whole_of(low, high):
            return self[whole].within
        if low.op is high.op is ops.CONST and low.imm == high.imm == 0:
            return NO_LANE
        return self._pair(low, high).within

    def _opaque(self, key: Hashable, within: Lanes = EVERY_LANE) -> Mask:
        bit = self._bits.setdefault(key, 1 << _REGISTERS + len(self._bits))
        return Mask(bit, frozenset({term | bit for term in within}))

    def _pair(self, low: Node, high: Node) -> Mask:
        if reads_a_pair(low, high) and low.imm < _REGISTERS:
            return Mask(1 << low.imm, frozenset({1 << low.imm}))
        return self._opaque((low, high))

    def _analysed(self, node: Node) -> Mask:
        op, args = node.op, node.args
        if op is ops.LANES or op is ops.BALLOT:
            return self[args[0]]
        if op is ops.AND or op is ops.UNLIKELY:
            a, b = self[args[0]], self[args[1]]
            return Mask(a.exactly | b.exactly, intersected(a.within, b.within))
        if op is ops.OR or op is ops.XOR:
            a, b = self[args[0]], self[args[1]]
            if op is ops.XOR and (a.exactly, b.exactly) == (_EXEC, 0):
                return Mask(_IDLE, frozenset({_IDLE}))
            either = self._opaque((op, a.exactly, b.exactly), united(a.within, b.within))
            return either._replace(parts=(a.exactly, b.exactly)) if op is ops.OR else either
        if op is ops.PACK:
            return self._pair(*args)
        if op is ops.CONST and node.imm == (1 << node.width) - 1:
            return Mask(0, EVERY_LANE)
        return self._opaque(node, NO_LANE if op is ops.CONST and node.imm == 0 else EVERY_LANE)
