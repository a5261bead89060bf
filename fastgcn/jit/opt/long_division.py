"""Finds LLVM's sequence for a 64-bit quotient or remainder, and divides in f64 instead.

The sequence estimates 2**64 / d in f32 and improves that twice by Newton's method, in integers. The upper
half of its product with n is at most 2 below the quotient, which two comparisons put right. Signs are dealt
with outside it. Compilers order and combine these steps in many ways, so they are compared as `Sums`.
"""

import itertools
from collections.abc import Callable, Hashable, Iterator
from functools import reduce
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.float_rules import HOST_FLUSH
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import FOLDS
from fastgcn.ir.values import U32, Bit, halves, pack
from fastgcn.jit.opt.affine import AffineValues
from fastgcn.jit.opt.f64_division import F64Division
from fastgcn.jit.opt.predictions import Predictor
from fastgcn.jit.opt.sums import Sum, Sums, number, total
from fastgcn.numerics.floats import F32

_OF_ESTIMATE = (ops.FADD, ops.FMUL, ops.FMA, ops.FDIV, ops.TRUNC, ops.TO_UNSIGNED)
_COMPARISONS = (ops.EQ, ops.NE, ops.ULT, ops.ULE)
_LOGIC = (ops.AND, ops.OR, ops.XOR)
_SEARCH_DEPTH, _ESTIMATE_DEPTH = 7, 14


class _Long(NamedTuple):
    low: Sum
    high: Sum


class _Division(NamedTuple):
    numerator: _Long
    denominator: _Long
    estimate: _Long
    negated: _Long  # what Newton's method takes for -d
    quotient: _Long  # before it is put right


def _partner(whole: Sum, factor: Sum, other_than: Sum) -> Sum:
    """What one of the terms multiplies `factor` by, or zero."""
    pairs = (atom.factors for atom, _ in whole if factor in atom.factors and other_than not in atom.factors)
    return next((pair[pair[0] == factor] for pair in pairs), Sum())


def _factors(middle: Sum) -> Iterator[tuple[_Long, _Long]]:
    """Of a long product, in either order, from the sum that gives its second dword."""
    for upper in (atom.upper for atom, _ in middle if atom.upper):
        for a, b in (pair for atom, _ in upper for pair in itertools.permutations(atom.factors, 2)):
            yield _Long(a, _partner(middle, b, a)), _Long(b, _partner(middle, a, b))


def _upper_factors(third: Sum) -> Iterator[tuple[_Long, _Long]]:
    """The same, from a dword that has its third among its terms."""
    for atom, _ in third.wrapped():
        yield from _factors(atom.upper or Sum())


def _converted(dword: Sum) -> Hashable:
    return (ops.F32_FROM_UNSIGNED, dword) if dword else 0


def _plus(a: Hashable, b: Hashable) -> Hashable:
    return (ops.FADD, frozenset((a, b))) if a and b else a or b


def _times(a: Hashable, b: Hashable) -> Hashable:
    factors = frozenset((a, b))
    return 0 if factors == {0, F32(2.0**32).constant} else (ops.FMUL, factors)


def _estimate(d: _Long) -> list[Hashable]:
    """The shapes of its dwords."""
    as_float = _plus(_times(_converted(d.high), F32(2.0**32).constant), _converted(d.low))
    whole = _times((ops.FDIV, F32(1.0).constant, as_float), F32(2.0**64 - 2.0**42).constant)
    high = (ops.TRUNC, _times(whole, F32(2.0**-32).constant))
    return [(ops.TO_UNSIGNED, _plus(_times(high, F32(-(2.0**32)).constant), whole)), (ops.TO_UNSIGNED, high)]


def _takes_a_product_away(node: Node) -> bool:
    return node.op is ops.SUB and node.args[1].op is ops.MUL


def _compared(node: Node, depth: int = _SEARCH_DEPTH) -> Iterator[Node]:
    """The values that a tree of choices compares."""
    if depth and (node.op is ops.SELECT or node.width == 1):
        yield from node.args if node.op in _COMPARISONS and node.args[0].width == 32 else ()
        for arg in node.args:
            yield from _compared(arg, depth - 1)


class LongDivisions:
    """Works beside the builder that a block is being rebuilt with."""

    def __init__(self, affine: AffineValues, predictor: Predictor) -> None:
        self._affine, self._predictor, self._sums = affine, predictor, Sums(self._stand_in)
        self._candidates: dict[Node, list[_Division]] = {}  # by the lower dword of their first remainder
        self._zeros: list[U32] = []  # registers that are taken to hold it

    def _stand_in(self, node: Node) -> Node:
        if node.op is not ops.GET or self._predictor.of_register(node.imm).value != 0:
            return self._affine.if_known_uniform(node)
        self._zeros.append(U32.of(node))
        return U32(0).node

    def recognised(self, choice: Node, rules_out: Callable[[Bit], bool]) -> Node | None:
        """For a dword of the result."""
        if choice.op is not ops.SELECT or choice.width != 32 or not choice.varying:
            return None
        if ops.SELECT not in (way.op for way in choice.args[1:]):
            return None
        for remainder in dict.fromkeys(filter(_takes_a_product_away, _compared(choice.args[0]))):
            self._sums.follow(current().nodes)
            if remainder not in self._candidates:
                self._candidates[remainder] = list(dict.fromkeys(self._divisions(self._sums[remainder])))
            if self._candidates[remainder]:
                return self._in_f64(choice, self._candidates[remainder], rules_out)
        return None

    def _in_f64(
        self, choice: Node, candidates: list[_Division], rules_out: Callable[[Bit], bool]
    ) -> Node | None:
        for division in candidates:
            place = self._place_in_result(choice, division)
            if place is not None and (result := self._result(division, rules_out)):
                return result[place].node
        return None

    def _divisions(self, remainder: Sum) -> Iterator[_Division]:
        """Those whose first remainder may have this lower dword."""
        pairs = (pair for atom, _ in remainder.wrapped() for pair in itertools.permutations(atom.factors, 2))
        for low, quotient in pairs:
            for n, inverse in _upper_factors(quotient):
                for estimate, minus in self._before_newton(inverse):
                    for high in (Sum(), *self._sums.partners(quotient)):
                        yield _Division(n, _Long(low, high), estimate, minus, self._upper_product(n, inverse))

    def _before_newton(self, inverse: _Long) -> Iterator[tuple[_Long, _Long]]:
        """An estimate and a -d from which two steps give the inverse."""
        for better, _ in _upper_factors(inverse.low):
            for estimate, error in _upper_factors(better.low):
                for minus, _ in _factors(error.high.wrapped()):
                    if self._newton(self._newton(estimate, minus), minus) == inverse:
                        yield estimate, minus

    def _newton(self, x: _Long, minus: _Long) -> _Long:
        return self._added(x, self._upper_product(x, self._product(minus, x)))

    def _carried(self, low: Sum, high: Sum) -> _Long:
        return _Long(self._sums.lower(low), self._sums.lower(high.plus(self._sums.upper(low))))

    def _added(self, a: _Long, b: _Long, times: int = 1) -> _Long:
        return self._carried(a.low.plus(b.low, times), a.high.plus(b.high, times))

    def _product(self, a: _Long, b: _Long) -> _Long:
        product = self._sums.product
        return self._carried(product(a.low, b.low), product(a.low, b.high).plus(product(a.high, b.low)))

    def _upper_product(self, a: _Long, b: _Long) -> _Long:
        product, upper = self._sums.product, self._sums.upper
        middle = total(upper(product(a.low, b.low)), product(a.low, b.high), product(a.high, b.low))
        return self._carried(upper(middle).plus(product(a.high, b.high)), Sum())

    def _place_in_result(self, choice: Node, division: _Division) -> int | None:
        """Among the dwords of the quotient and the remainder, if it is one whatever the comparisons give."""
        d, quotient = division.denominator, division.quotient
        remainder = self._added(division.numerator, self._product(quotient, d), -1)
        outcomes = [(*quotient, *remainder)]
        for _correction in range(2):
            quotient, remainder = (
                self._added(quotient, _Long(number(1), Sum())),
                self._added(remainder, d, -1),
            )
            outcomes.append((*quotient, *remainder))
        pairs = [(outcome[2 + half], d[half]) for outcome in outcomes[:2] for half in (1, 0)]
        places = set(range(4))
        for orders in itertools.product(*((-1, 0, 1) if limit else (0, 1) for _, limit in pairs)):
            corrections = 0 if orders[:2] < (0, 0) else 1 if orders[2:] < (0, 0) else 2
            chosen = self._chosen(choice, dict(zip(pairs, orders, strict=True)))
            places = {place for place in places if self._sums[chosen] == outcomes[corrections][place]}
            if not places:
                return None
        return min(places)

    def _chosen(self, node: Node, orders: dict[tuple[Sum, Sum], int], depth: int = _SEARCH_DEPTH) -> Node:
        """The same value, given for some pairs whether the first is below, equal to or above the second."""
        op, build = node.op, current()
        if not depth or not node.args or any(arg.width == 64 for arg in node.args):
            return node
        if op is ops.SELECT:
            condition = self._chosen(node.args[0], orders, depth - 1)
            is_known = condition.op is ops.CONST
            return self._chosen(node.args[2 - condition.imm], orders, depth - 1) if is_known else node
        if node.width != 1 or op not in (*_COMPARISONS, *_LOGIC):
            return node
        a, b = (self._sums[arg] for arg in node.args)
        if op in _COMPARISONS and ((a, b) in orders or (b, a) in orders):
            return build.const(1, FOLDS[op](32, orders[a, b] if (a, b) in orders else -orders[b, a], 0))
        left, right = (self._chosen(arg, orders, depth - 1) for arg in node.args)
        return build.apply(op, left, right) if left.op is right.op is ops.CONST else node

    def _shape(self, node: Node, depth: int = _ESTIMATE_DEPTH) -> Hashable:
        """Of f32 arithmetic that rounds to nearest. The estimate adds only exact products, fused or not."""
        op = node.op
        if op is ops.CONST or not depth or (op.kind is ops.Kind.FLOAT and node.imm & ~HOST_FLUSH):
            return node.imm if op is ops.CONST else node
        if op is ops.F32_FROM_UNSIGNED:
            return _converted(self._sums[node.args[0]])
        if op not in _OF_ESTIMATE or node.args[0].width != 32:
            return node
        operands = [self._shape(arg, depth - 1) for arg in node.args]
        if op is ops.FMA:
            return _plus(_times(*operands[:2]), operands[2])
        if op is ops.FADD or op is ops.FMUL:
            return (_plus if op is ops.FADD else _times)(*operands)
        return (op, *operands)

    def _result(self, division: _Division, rules_out: Callable[[Bit], bool]) -> list[U32] | None:
        """What the compiler moved to an earlier block is tested: zeros, -d or the estimate."""
        nodes = self._sums.nodes | {Sum(): U32(0).node}
        if any(half not in nodes for value in division[:4] for half in value):
            return None
        n, d, estimate, minus = (pack(*(U32.of(nodes[half]) for half in value)) for value in division[:4])
        floats = (node.imm for node in reversed(current().nodes) if node.op.kind is ops.Kind.FLOAT)
        in_f64 = F64Division(d, next(floats, 0) & HOST_FLUSH)
        is_amiss = reduce(U32.__or__, self._zeros, U32(0)) != 0
        if division.negated != self._added(_Long(Sum(), Sum()), division.denominator, -1):
            is_amiss |= minus + d != 0
        if [self._shape(nodes[half]) for half in division.estimate] != _estimate(division.denominator):
            is_amiss |= ~in_f64.is_near_inverse(estimate)
        if is_amiss.constant == 0 or rules_out(is_amiss):
            return [half for value in in_f64.of(n) for half in halves(value)]
        return None
