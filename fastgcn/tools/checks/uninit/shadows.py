"""How undefined bits spread through the pure operations of the IR.

Operations that move or mask bits are followed bit by bit, and sums spread upwards. Any other result is
undefined as a whole if an operand is in part. An instruction's meaning can take a hundred operations, so
that case is kept symbolic, as a Blanket, and costs nothing until a register or a precise rule needs it.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import permutations
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import CONST, Op
from fastgcn.ir.simplify import FOLDS, is_const
from fastgcn.ir.values import Bit
from fastgcn.tools.checks.uninit.matrix import reached_items


class Blanket(NamedTuple):
    """The `bits` are undefined wherever one of the causes, which are one bit wide, is set."""

    causes: tuple[Node, ...]
    bits: int


Shadow = Node | Blanket
CLEAN = Blanket((), 0)
_Rule = Callable[..., Shadow]
_RULES: dict[Op, _Rule] = {}


def _ones(width: int) -> int:
    return (1 << width) - 1


def _blanket(causes: Iterable[Node], bits: int) -> Blanket:
    distinct = tuple(dict.fromkeys(causes))
    return Blanket(distinct, bits) if distinct and bits else CLEAN


class _Blend(NamedTuple):
    mask: Node
    inserted: Node
    base: Node


def _blend_in(node: Node) -> _Blend | None:
    """If it is `(inserted ^ base) & mask ^ base`."""
    for masked, base in permutations(node.args):
        for difference, mask in permutations(masked.args) if masked.op is ops.AND else ():
            if difference.op is ops.XOR and base in difference.args:
                return _Blend(mask, difference.args[difference.args[0] is base], base)
    return None


def _rule(*operations: Op) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        _RULES.update(dict.fromkeys(operations, rule))
        return rule

    return register


class Shadows:
    def __init__(self, build: Builder, values: Mapping[Node, Node]) -> None:
        """Shadows are of an instruction's own nodes, whose copies in the builder are the `values`."""
        self._build, self._values = build, values
        self._parts: dict[tuple[Node, int], Shadow] = {}
        self.known: dict[Node, Shadow] = {}

    def of(self, node: Node) -> Shadow:
        return self.known.get(node, CLEAN)

    def follow(self, node: Node) -> None:
        """Work out a pure operation's shadow from its operands'."""
        shadows = [self.known.get(arg, CLEAN) for arg in node.args]
        if node.op is ops.PART or any(shadow is not CLEAN for shadow in shadows):
            shadow = _RULES.get(node.op, Shadows._opaque)(self, node, *shadows)
            if isinstance(shadow, Blanket) or not is_const(shadow, 0):
                self.known[node] = shadow

    def exact(self, shadow: Shadow, width: int) -> Node:
        if isinstance(shadow, Node):
            return shadow
        build, anywhere = self._build, self.anywhere(shadow)
        if width == 1:
            return anywhere
        return build.apply(ops.SELECT, anywhere, build.const(width, shadow.bits), build.const(width, 0))

    def anywhere(self, *shadows: Shadow) -> Node:
        """A bit: whether any of theirs is undefined."""
        causes = dict.fromkeys(cause for shadow in shadows for cause in self._causes(shadow))
        return reduce(lambda a, b: self._build.apply(ops.OR, a, b), causes, self._build.const(1, 0))

    def within(self, shadow: Shadow, bits: int) -> Shadow:
        if isinstance(shadow, Blanket):
            return _blanket(shadow.causes, shadow.bits & bits)
        return self._build.apply(ops.AND, shadow, self._build.const(shadow.width, bits))

    def _causes(self, shadow: Shadow) -> tuple[Node, ...]:
        if isinstance(shadow, Blanket):
            return shadow.causes
        if shadow.width > 1:
            shadow = self._build.apply(ops.NE, shadow, self._build.const(shadow.width, 0))
        return () if is_const(shadow, 0) else (shadow,)

    def _operands(self, node: Node) -> list[Node]:
        return [self._values[arg] for arg in node.args]

    def _inverse(self, node: Node) -> Node:
        return self._build.apply(ops.XOR, node, self._build.const(node.width, -1))

    def _opaque(self, node: Node, *shadows: Shadow) -> Blanket:
        build = self._build
        causes = [cause for shadow in shadows for cause in self._causes(shadow)]
        if not node.varying and any(cause.varying for cause in causes):
            causes = [
                build.apply(ops.NE, build.apply(ops.BALLOT, self.anywhere(*shadows)), build.const(64, 0))
            ]
        return _blanket(causes, _ones(node.width or 32))

    def _union(self, width: int, a: Shadow, b: Shadow) -> Shadow:
        if a is CLEAN or b is CLEAN:
            return b if a is CLEAN else a
        if isinstance(a, Blanket) and isinstance(b, Blanket) and (a.bits & b.bits or a.causes == b.causes):
            return _blanket(a.causes + b.causes, a.bits | b.bits)
        return self._build.apply(ops.OR, self.exact(a, width), self.exact(b, width))

    @_rule(ops.MATRIX)
    def _factors(self, node: Node, *shadows: Shadow) -> Shadow:
        """Its own shadow stands for the factors, with their indices or scales."""
        product, place = node.imm, node.imm.addend_rows
        of_a, of_b = list(shadows[: product.a_rows]), list(shadows[product.a_rows : place.start])
        addends, used = shadows[place], _ones(2 * product.items if product.sparse else 8)
        for factor, extra in zip((of_a, of_b), shadows[place.stop :], strict=False):
            factor.append(self.within(extra, used))
        a, b = self.anywhere(*of_a), self.anywhere(*of_b)
        reached = reached_items(product, Bit.of(a), Bit.of(b))
        item_rows = product.result_bits // 32
        for row in range(product.result_rows):
            item = row // item_rows
            addend = self.anywhere(*addends[item * item_rows :][:item_rows])
            self._parts[node, row] = self._opaque(node, reached[item].node, addend)
        return self._opaque(node, a, b)

    @_rule(ops.PART)
    def _part(self, node: Node, whole: Shadow) -> Shadow:
        return self._parts.get((node.args[0], node.imm), whole)

    @_rule(ops.COPY, ops.FNEG, ops.FABS, ops.PREEMPTIBLE)
    def _unchanged(self, node: Node, shadow: Shadow) -> Shadow:
        return shadow

    @_rule(ops.XOR)
    def _either(self, node: Node, a: Shadow, b: Shadow) -> Shadow:
        """In a blend, the bits of the base that are replaced cancel out."""
        if not (blend := _blend_in(node)) or self.of(blend.base) is CLEAN:
            return self._union(node.width, a, b)
        build, mask = self._build, self._values[blend.mask]
        of_mask, inserted, base = (self.exact(self.of(each), node.width) for each in blend)
        chosen = build.apply(ops.AND, inserted, mask), build.apply(ops.AND, base, self._inverse(mask))
        return build.apply(ops.OR, build.apply(ops.OR, *chosen), of_mask)

    @_rule(ops.AND, ops.OR)
    def _masked(self, node: Node, a: Shadow, b: Shadow) -> Shadow:
        """A defined zero in an AND, or a defined one in an OR, settles that bit."""
        build, (left, right), is_and = self._build, self._operands(node), node.op is ops.AND
        if right.op is CONST:
            return self.within(a, right.imm if is_and else ~right.imm)
        if isinstance(a, Blanket) and isinstance(b, Blanket) and a.causes == b.causes:
            return self._union(node.width, a, b)
        if not is_and:
            left, right = self._inverse(left), self._inverse(right)
        first, second = self.exact(a, node.width), self.exact(b, node.width)
        from_left = build.apply(ops.AND, first, build.apply(ops.OR, right, second))
        return build.apply(ops.OR, from_left, build.apply(ops.AND, second, left))

    @_rule(ops.SHL, ops.LSHR, ops.ASHR)
    def _shifted(self, node: Node, value: Shadow, count: Shadow) -> Shadow:
        width, amount = node.width, self._operands(node)[1]
        if isinstance(value, Node):
            moved: Shadow = self._build.apply(node.op, value, amount)
        else:
            bits = FOLDS[node.op](width, value.bits, amount.imm) if amount.op is CONST else -1
            moved = _blanket(value.causes, bits & _ones(width))
        return self._union(width, moved, self._opaque(node, self.within(count, width - 1)))

    @_rule(ops.ADD, ops.SUB)
    def _upwards(self, node: Node, a: Shadow, b: Shadow) -> Shadow:
        build, both = self._build, self._union(node.width, a, b)
        if isinstance(both, Blanket):
            return _blanket(both.causes, (both.bits | -both.bits) & _ones(node.width))
        return build.apply(ops.OR, both, build.apply(ops.SUB, build.const(node.width, 0), both))

    @_rule(ops.MUL)
    def _multiplied(self, node: Node, a: Shadow, b: Shadow) -> Shadow:
        """Hand-written code picks one of two values by multiplying the other by zero."""
        build, (left, right), shadow = self._build, self._operands(node), self._upwards(node, a, b)
        if right.op is CONST and right.imm:
            return shadow
        has_no_zero = build.apply(ops.AND, self.anywhere(left, a), self.anywhere(right, b))
        if isinstance(shadow, Blanket):
            return _blanket([build.apply(ops.AND, self.anywhere(shadow), has_no_zero)], shadow.bits)
        return build.apply(ops.SELECT, has_no_zero, shadow, build.const(node.width, 0))

    @_rule(ops.EQ, ops.NE)
    def _compared(self, node: Node, a: Shadow, b: Shadow) -> Shadow:
        """Masks differ for certain if they differ in a defined bit."""
        if node.varying:
            return self._opaque(node, a, b)
        build, width = self._build, node.args[0].width
        both = self.exact(self._union(width, a, b), width)
        difference = build.apply(ops.AND, build.apply(ops.XOR, *self._operands(node)), self._inverse(both))
        return build.apply(
            ops.AND, self.anywhere(both), build.apply(ops.EQ, difference, build.const(width, 0))
        )

    @_rule(ops.ULT)
    def _below(self, node: Node, a: Shadow, b: Shadow) -> Shadow:
        """Nothing is below a limit of zero, which is how kernels switch a buffer off."""
        build, limit, undefined = self._build, self._operands(node)[1], self._opaque(node, a, b)
        if limit.varying or (limit.op is CONST and limit.imm):
            return undefined
        may_hold = self.anywhere(limit, b)
        return build.apply(ops.AND, self.anywhere(undefined), may_hold)

    @_rule(ops.SELECT)
    def _selected(self, node: Node, condition: Shadow, a: Shadow, b: Shadow) -> Shadow:
        width, undefined = node.width, self._opaque(node, condition)
        if undefined.causes and not node.varying:  # it does not matter which of two equal values is chosen
            differ = self.anywhere(self._build.apply(ops.XOR, *self._operands(node)[1:]), a, b)
            undefined = _blanket([self._build.apply(ops.AND, self.anywhere(undefined), differ)], _ones(width))
        if undefined.causes and set(undefined.causes).issuperset(self._causes(a) + self._causes(b)):
            return undefined
        if isinstance(a, Blanket) and a == b:
            return self._union(width, a, undefined)
        chosen = self._build.apply(
            ops.SELECT, self._operands(node)[0], self.exact(a, width), self.exact(b, width)
        )
        return self._union(width, chosen, undefined)

    @_rule(ops.LOW, ops.HIGH, ops.ZERO_EXTEND, ops.SIGN_EXTEND, ops.FROM_BIT, ops.PACK)
    @_rule(ops.BIT_REVERSE, ops.LANES, ops.BALLOT)
    def _rearranged(self, node: Node, *shadows: Shadow) -> Shadow:
        blankets = [shadow for shadow in shadows if isinstance(shadow, Blanket)]
        causes = {blanket.causes for blanket in blankets} - {()}
        if node.op in FOLDS and len(blankets) == len(shadows) and len(causes) == 1:
            bits = FOLDS[node.op](node.args[0].width, *(blanket.bits for blanket in blankets))
            return _blanket(causes.pop(), bits & _ones(node.width))
        exact = [self.exact(shadow, arg.width) for shadow, arg in zip(shadows, node.args, strict=True)]
        return self._build.apply(node.op, *exact)

    @_rule(ops.READ_LANE, ops.PERMUTE, ops.SCATTER)
    def _across_lanes(self, node: Node, value: Shadow, lane: Shadow, *mask: Shadow) -> Shadow:
        moved = self._build.apply(node.op, self.exact(value, 32), *self._operands(node)[1:])
        undefined = self._opaque(node, self.within(lane, 63))
        if mask:  # only the lanes that send have a say
            undefined = _blanket(
                [self._build.apply(ops.AND, self.anywhere(undefined), self._operands(node)[2])], _ones(32)
            )
        return self._union(32, moved, undefined)
