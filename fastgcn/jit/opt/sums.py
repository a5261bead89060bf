"""Writes dwords as exact sums of whole numbers, in which equal values look alike.

It then makes no difference in which order a long addition or multiplication took its terms, or which
instructions passed its carries on.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import is_const, signed

BASE = 1 << 32


@dataclass(frozen=True, eq=False)
class Atom:
    """A dword that is not looked into, the product of two `factors`, or the `upper` part of a sum."""

    least: int
    greatest: int
    factors: tuple[Sum, ...] = ()
    upper: Sum | None = None


_ONE = Atom(1, 1)


class Sum(frozenset[tuple[Atom, int]]):
    """Atoms with their coefficients."""

    @classmethod
    def of(cls, atom: Atom, coefficient: int = 1) -> Sum:
        return cls([(atom, coefficient)] if coefficient else [])

    def plus(self, other: Sum, times: int = 1) -> Sum:
        terms = dict(self)
        for atom, coefficient in other:
            terms[atom] = terms.get(atom, 0) + times * coefficient
        return Sum([term for term in terms.items() if term[1]])

    def wrapped(self) -> Sum:
        """The same modulo BASE, with the smallest coefficients."""
        return Sum((atom, signed(coefficient % BASE, 32)) for atom, coefficient in self if coefficient % BASE)

    def bounds(self) -> tuple[int, int]:
        ends = [sorted((coefficient * atom.least, coefficient * atom.greatest)) for atom, coefficient in self]
        return sum(least for least, _ in ends), sum(greatest for _, greatest in ends)


def number(value: int) -> Sum:
    return Sum.of(_ONE, value)


def total(*terms: Sum) -> Sum:
    return terms[0].plus(total(*terms[1:])) if terms else Sum()


class Sums:
    """Of one block's values."""

    def __init__(self, stand_in: Callable[[Node], Node]) -> None:
        """`stand_in` gives a node to take as equal to another, or that one itself."""
        self._stand_in = stand_in
        self._atoms: dict[Hashable, Atom] = {}
        self._sums: dict[Node, Sum] = {}
        self._uppers: dict[Sum, Sum] = {}
        self.nodes: dict[Sum, Node] = {}  # the first dword that has each

    def __getitem__(self, node: Node) -> Sum:
        return self._sums[node]

    def follow(self, nodes: list[Node]) -> None:
        for node in nodes:
            if node.width in (1, 32) and node not in self._sums:
                equal = self._stand_in(node)
                found = self._sums.get(equal, self._derived(equal if equal.op is ops.CONST else node))
                opaque = Sum.of(Atom(0, (1 << node.width) - 1))
                self._sums[node] = self._sums[equal] = opaque if found is None else found
                if node.width == 32:
                    self.nodes.setdefault(self._sums[node], equal)

    def product(self, a: Sum, b: Sum) -> Sum:
        """Of two dwords."""
        if not a or not b:
            return Sum()
        return Sum.of(self._atoms.setdefault(frozenset((a, b)), Atom(0, (BASE - 1) ** 2, factors=(a, b))))

    def partners(self, factor: Sum) -> list[Sum]:
        """All that it has been multiplied by."""
        pairs = (atom.factors for atom in self._atoms.values() if factor in atom.factors)
        return [pair[pair[0] == factor] for pair in pairs]

    def upper(self, whole: Sum) -> Sum:
        """Divided by BASE, and rounded down."""
        if whole not in self._uppers:
            self._uppers[whole] = self._divided(whole)
        return self._uppers[whole]

    def _divided(self, whole: Sum) -> Sum:
        rest = whole.wrapped()
        divided = Sum((atom, coefficient // BASE) for atom, coefficient in whole.plus(rest, -1))
        least, greatest = (bound // BASE for bound in rest.bounds())
        if least == greatest:
            return divided.plus(number(least))
        return divided.plus(Sum.of(self._atoms.setdefault(rest, Atom(least, greatest, upper=rest))))

    def lower(self, whole: Sum) -> Sum:
        return whole.plus(self.upper(whole), -BASE)

    def _derived(self, node: Node) -> Sum | None:
        op, args = node.op, node.args
        if op is ops.CONST:
            return number(node.imm)
        if op in (ops.LOW, ops.HIGH) and args[0].op is ops.MUL:  # uniform products are not done by halves
            if any(factor.op is not ops.ZERO_EXTEND for factor in args[0].args):
                return None
            op, args = (
                ops.MUL if op is ops.LOW else ops.MUL_HIGH,
                tuple(each.args[0] for each in args[0].args),
            )
        if not args or any(arg not in self._sums for arg in args):
            return None
        a, b = self[args[0]], self[args[-1]]
        if op is ops.ADD or op is ops.SUB:
            return self.lower(a.plus(b, 1 if op is ops.ADD else -1))
        if op is ops.MUL or op is ops.MUL_HIGH:
            return (self.lower if op is ops.MUL else self.upper)(self.product(a, b))
        if op is ops.CARRY:
            return self.upper(a.plus(b))
        if op is ops.ULT:
            return Sum().plus(self.upper(a.plus(b, -1)), -1)
        if op is ops.FROM_BIT:
            return a
        if op is ops.AND and args[1].op is ops.EQ and is_const(args[1].args[1], -1):
            return self.upper(a.plus(self[args[1].args[0]])) if args[1].args[0].width == 32 else None
        return a.plus(b) if op is ops.OR and self._are_carries_of_one_sum(*args) else None

    def _are_carries_of_one_sum(self, first: Node, second: Node) -> bool:
        """As `add_with_carry` has them. Two dwords and a bit carry at most once."""
        if first.op is not ops.CARRY or second.op is not ops.AND or second.args[1].op is not ops.EQ:
            return False
        partial, limit = second.args[1].args
        terms = total(*map(self.__getitem__, first.args))
        return is_const(limit, -1) and self._sums.get(partial) == self.lower(terms)
