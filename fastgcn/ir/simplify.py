"""Rewrites applied while a block is built. None of them changes any lane's bits."""

from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import CONST, Kind, Op


class Builder(Protocol):
    """What a rule makes nodes with."""

    def const(self, width: int, bits: int) -> Node: ...

    def apply(self, op: Op, *args: Node, imm: Any = None) -> Node: ...


Rule = Callable[..., Node | None]
RULES: dict[Op, Rule] = {}
COMMUTATIVE = frozenset({ops.ADD, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.EQ, ops.NE, ops.CARRY})
SYMMETRIC = frozenset({ops.EQ, ops.XOR})  # either order of the operands shares a node
_BITWISE = (ops.AND, ops.OR, ops.XOR)
_SEARCH_DEPTH = 4


def signed(bits: int, width: int) -> int:
    return bits - (bits >> (width - 1) << width)


def _is_nan(bits: int, width: int) -> bool:
    return bits & ~(1 << (width - 1)) > (0xFF << 23 if width == 32 else 0x7FF << 52)


# Each takes the operands' width, then their bits. The builder truncates the result.
FOLDS: dict[Op, Callable[..., int]] = {
    ops.ADD: lambda width, a, b: a + b,
    ops.SUB: lambda width, a, b: a - b,
    ops.MUL: lambda width, a, b: a * b,
    ops.MUL_HIGH: lambda width, a, b: a * b >> 32,
    ops.SIGNED_MUL_HIGH: lambda width, a, b: signed(a, 32) * signed(b, 32) >> 32,
    ops.CARRY: lambda width, a, b: a + b >> 32,
    ops.AND: lambda width, a, b: a & b,
    ops.OR: lambda width, a, b: a | b,
    ops.XOR: lambda width, a, b: a ^ b,
    ops.SHL: lambda width, a, b: a << b % width,
    ops.LSHR: lambda width, a, b: a >> b % width,
    ops.ASHR: lambda width, a, b: signed(a, width) >> b % width,
    ops.EQ: lambda width, a, b: a == b,
    ops.NE: lambda width, a, b: a != b,
    ops.ULT: lambda width, a, b: a < b,
    ops.ULE: lambda width, a, b: a <= b,
    ops.SLT: lambda width, a, b: signed(a, width) < signed(b, width),
    ops.SLE: lambda width, a, b: signed(a, width) <= signed(b, width),
    ops.UMIN: lambda width, a, b: min(a, b),
    ops.UMAX: lambda width, a, b: max(a, b),
    ops.SMIN: lambda width, a, b: min(signed(a, width), signed(b, width)),
    ops.SMAX: lambda width, a, b: max(signed(a, width), signed(b, width)),
    ops.UNORDERED: lambda width, a, b: _is_nan(a, width) or _is_nan(b, width),
    ops.LEADING_ZEROS: lambda width, a: width - a.bit_length(),
    ops.BIT_REVERSE: lambda width, a: int(f"{a:0{width}b}"[::-1], 2),
    ops.FROM_BIT: lambda width, a: a,
    ops.PACK: lambda width, low, high: high << 32 | low,
    ops.LOW: lambda width, a: a,
    ops.HIGH: lambda width, a: a >> 32,
    ops.ZERO_EXTEND: lambda width, a: a,
    ops.SIGN_EXTEND: lambda width, a: signed(a, 32),
    ops.FNEG: lambda width, a: a ^ 1 << (width - 1),
    ops.FABS: lambda width, a: a & ~(1 << (width - 1)),
}


def rule(*operations: Op) -> Callable[[Rule], Rule]:
    def register(rewrite: Rule) -> Rule:
        RULES.update(dict.fromkeys(operations, rewrite))
        return rewrite

    return register


def is_const(node: Node, bits: int) -> bool:
    return node.op is CONST and node.imm == bits & ((1 << node.width) - 1)


def whole_of(low: Node, high: Node) -> Node | None:
    """The 64-bit value whose halves they are."""
    return low.args[0] if low.op is ops.LOW and high.op is ops.HIGH and low.args[0] is high.args[0] else None


def reads_a_pair(low: Node, high: Node) -> bool:
    return low.op is high.op is ops.GET and high.imm == low.imm + 1


def split_sum(node: Node) -> tuple[Node, Node] | None:
    """The uniform and the varying term of a sum."""
    if node.op is ops.ADD and node.args[0].varying != node.args[1].varying:
        return (node.args[1], node.args[0]) if node.args[0].varying else (node.args[0], node.args[1])
    return None


def implies(mask: Node, condition: Node, depth: int = _SEARCH_DEPTH) -> bool:
    if mask is condition:
        return True
    return mask.op is ops.AND and depth > 0 and any(implies(arg, condition, depth - 1) for arg in mask.args)


def under(mask: Node, node: Node) -> Node:
    """A simpler value that equals `node` in the lanes of `mask`."""
    while node.op is ops.SELECT and implies(mask, node.args[0]):
        node = node.args[1]
    if node.width == 1 and node.op is ops.AND:
        for kept, dropped in (node.args, node.args[::-1]):
            if implies(mask, dropped):
                return kept
    return node


def equal_but_for_nans(first: Node, second: Node) -> bool:
    """Whether they differ at most in the order of factors, which decides only between two NaNs."""

    @cache
    def alike(a: Node, b: Node) -> bool:
        is_pure = a.op.kind in (Kind.LANEWISE, Kind.FLOAT)
        if a is b or not is_pure or (a.op, a.imm) != (b.op, b.imm):
            return a is b
        orders = (a.args, (a.args[1], a.args[0], *a.args[2:])) if a.op in (ops.FMUL, ops.FMA) else (a.args,)
        return any(all(map(alike, order, b.args)) for order in orders)

    return alike(first, second)


def over_choice(build: Builder, op: Op, args: tuple[Node, ...]) -> Node | None:
    """Arithmetic on each lane's choice between two constants is a choice between its results."""
    choice = args[0] if args[0].op is ops.SELECT else args[-1]
    if not choice.varying or choice.width != 32 or op.generic < 0 or op not in FOLDS:
        return None
    if any(arg.op is not CONST for arg in (*args, *choice.args[1:]) if arg is not choice):
        return None
    ways = (build.apply(op, *(way if arg is choice else arg for arg in args)) for way in choice.args[1:])
    return build.apply(ops.SELECT, choice.args[0], *ways)


def _rejoined_fields(build: Builder, a: Node, b: Node) -> Node | None:
    """The sum of two separate fields of one value."""
    if a.op is not ops.AND or b.op is not ops.AND or a.args[0] is not b.args[0]:
        return None
    first, second = a.args[1], b.args[1]
    if first.op is not CONST or second.op is not CONST or first.imm & second.imm:
        return None
    return build.apply(ops.AND, a.args[0], build.const(a.width, first.imm | second.imm))


@rule(ops.ADD)
def _add(build: Builder, a: Node, b: Node) -> Node | None:
    if b.op is CONST:
        if b.imm == 0:
            return a
        if a.op is ops.ADD and a.args[1].op is CONST:
            return build.apply(ops.ADD, a.args[0], build.const(a.width, a.args[1].imm + b.imm))
    return _rejoined_fields(build, a, b)


@rule(ops.SUB)
def _difference(build: Builder, a: Node, b: Node) -> Node | None:
    if a is b:
        return build.const(a.width, 0)
    return a if is_const(b, 0) else None


@rule(ops.XOR)
def _xor(build: Builder, a: Node, b: Node) -> Node | None:
    for both, one in ((a, b), (b, a)) if a.width == 64 else ():
        if both.op is ops.OR and one in both.args:  # how some compilers find the lanes for an `else`
            other = both.args[both.args[0] is one]
            return build.apply(ops.AND, other, build.apply(ops.XOR, one, build.const(64, -1)))
    return _difference(build, a, b)


@rule(ops.MUL)
def _mul(build: Builder, a: Node, b: Node) -> Node | None:
    if is_const(b, 0):
        return b
    return a if is_const(b, 1) else None


@rule(ops.AND)
def _and(build: Builder, a: Node, b: Node) -> Node | None:
    if is_const(b, 0):
        return b
    if a is b or is_const(b, -1) or (a.width == 1 and implies(a, b)):
        return a
    if b.op is CONST and a.op is ops.AND and a.args[1].op is CONST:
        return build.apply(ops.AND, a.args[0], build.const(a.width, a.args[1].imm & b.imm))
    return b if a.width == 1 and implies(b, a) else None


@rule(ops.OR)
def _or(build: Builder, a: Node, b: Node) -> Node | None:
    if is_const(b, -1):
        return b
    return a if a is b or is_const(b, 0) else _rejoined_fields(build, a, b)


@rule(ops.CARRY)
def _carry(build: Builder, a: Node, b: Node) -> Node | None:
    return build.const(1, 0) if is_const(b, 0) else None


@rule(ops.LSHR)
def _shift(build: Builder, a: Node, count: Node) -> Node | None:
    return a if is_const(a, 0) or (count.op is CONST and count.imm % a.width == 0) else None


@rule(ops.ASHR)
def _ashr(build: Builder, a: Node, count: Node) -> Node | None:
    if a.op is ops.PACK and a.varying and count.op is CONST and 0 < count.imm < 32:
        # With a zero below it, this is one of LLVM's ways to extend and scale an index.
        (low, index), rest = a.args, build.const(32, 32 - count.imm)
        low = build.apply(ops.OR, build.apply(ops.SHL, index, rest), build.apply(ops.LSHR, low, count))
        return build.apply(ops.PACK, low, build.apply(ops.ASHR, index, count))
    return _shift(build, a, count)


@rule(ops.SHL)
def _shl(build: Builder, a: Node, count: Node) -> Node | None:
    if a.width == 64 and a.varying and count.op is CONST and 0 < count.imm < 32:
        # Addresses are scaled this way, and halves are what registers and memory operations want.
        low, high = build.apply(ops.LOW, a), build.apply(ops.HIGH, a)
        rest = build.const(32, 32 - count.imm)
        if a.op is ops.SIGN_EXTEND:
            high = build.apply(ops.ASHR, low, rest)
        else:
            high = build.apply(ops.OR, build.apply(ops.SHL, high, count), build.apply(ops.LSHR, low, rest))
        return build.apply(ops.PACK, build.apply(ops.SHL, low, count), high)
    return _shift(build, a, count)


def _is_nonnegative(node: Node) -> bool:
    if node.op is CONST:
        return not node.imm >> node.width - 1
    return node.op is ops.FABS or (
        node.op is ops.AND and node.args[1].op is CONST and _is_nonnegative(node.args[1])
    )


@rule(ops.ULT)
def _ult(build: Builder, a: Node, b: Node) -> Node | None:
    if is_const(b, 0):
        return build.const(1, 0)
    # Most hosts compare vectors only as signed numbers.
    return build.apply(ops.SLT, a, b) if _is_nonnegative(a) and _is_nonnegative(b) else None


@rule(ops.EQ)
def _eq(build: Builder, a: Node, b: Node) -> Node | None:
    if a.op is ops.SELECT and all(value.op is CONST for value in (b, *a.args[1:])):
        return build.apply(ops.SELECT, a.args[0], *(build.const(1, way.imm == b.imm) for way in a.args[1:]))
    return build.const(1, 1) if a is b else None


@rule(ops.NE)
def _ne(build: Builder, a: Node, b: Node) -> Node | None:
    return a.args[0] if a.op is ops.FROM_BIT and is_const(b, 0) else None


@rule(ops.SELECT)
def _select(build: Builder, condition: Node, a: Node, b: Node) -> Node | None:
    if condition.op is CONST:
        return a if condition.imm else b
    if a is b:
        return a
    if a.width == 1 and a.op is CONST and b.op is CONST:
        return condition if a.imm else build.apply(ops.XOR, condition, b)
    if b.op is ops.SELECT and b.args[0] is condition:
        return build.apply(ops.SELECT, condition, a, b.args[2])
    return None


@rule(ops.PACK)
def _pack(build: Builder, low: Node, high: Node) -> Node | None:
    if whole := whole_of(low, high):
        return whole
    if is_const(high, 0):
        return build.apply(ops.ZERO_EXTEND, low)
    if high.op is ops.ASHR and high.args[0] is low and is_const(high.args[1], 31):
        return build.apply(ops.SIGN_EXTEND, low)
    return None


@rule(ops.LOW)
def _low(build: Builder, a: Node) -> Node | None:
    return a.args[0] if a.op in (ops.PACK, ops.ZERO_EXTEND, ops.SIGN_EXTEND) else None


@rule(ops.HIGH)
def _high(build: Builder, a: Node) -> Node | None:
    if a.op is ops.PACK:
        return a.args[1]
    if a.op is ops.SIGN_EXTEND:
        return build.apply(ops.ASHR, a.args[0], build.const(32, 31))
    return build.const(32, 0) if a.op is ops.ZERO_EXTEND else None


def _mask_terms(mask: Node, depth: int = _SEARCH_DEPTH) -> list[Node] | None:
    """What a mask is made of by bitwise operations, or None if that takes too many of them."""
    if mask.op not in _BITWISE:
        return [mask]
    if not depth:
        return None
    left, right = (_mask_terms(arg, depth - 1) for arg in mask.args)
    return left + right if left and right else None


@rule(ops.LANES)
def _lanes(build: Builder, mask: Node) -> Node | None:
    if mask.op is ops.BALLOT:
        return mask.args[0]
    if is_const(mask, 0) or is_const(mask, -1):
        return build.const(1, mask.imm)
    if mask.op is ops.SELECT and is_const(mask.args[1], -1) and is_const(mask.args[2], 0):
        return mask.args[0]
    if any(term.op is ops.BALLOT for term in _mask_terms(mask) or ()):
        # Staying in lanes lets a comparison and its users share one loop.
        return build.apply(mask.op, *(build.apply(ops.LANES, arg) for arg in mask.args))
    return None


@rule(ops.BALLOT)
def _ballot(build: Builder, bit: Node) -> Node | None:
    if not bit.varying:
        return build.apply(ops.SELECT, bit, build.const(64, -1), build.const(64, 0))
    return bit.args[0] if bit.op is ops.LANES else None


@rule(ops.READ_LANE, ops.PERMUTE)
def _lane_read(build: Builder, value: Node, lane: Node) -> Node | None:
    return None if value.varying else value
