"""Does 64-bit integer arithmetic on 32-bit halves, which is how the operands lie in registers.

Interleaving them and taking the result apart again would cost more than the arithmetic.
"""

from collections.abc import Callable
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Op
from fastgcn.ir.values import I32, U32, U64, Bit, Value, add_with_carry, halves, pack, select


class _Pair(NamedTuple):
    low: U32
    high: U32

    def is_sign_extended(self) -> bool:
        return self.high.node is (I32(self.low) >> 31).node


def _add(a: _Pair, b: _Pair) -> U64:
    low, carry = add_with_carry(a.low, b.low)
    return pack(low, a.high + b.high + U32(carry))


def _multiply(a: _Pair, b: _Pair) -> U64:
    signed = a.is_sign_extended() and b.is_sign_extended()
    high = U32.of(current().apply(ops.SIGNED_MUL_HIGH if signed else ops.MUL_HIGH, a.low.node, b.low.node))
    return pack(a.low * b.low, high if signed else high + a.low * b.high + a.high * b.low)


def _below(kind: type[U32] | type[I32], a: _Pair, b: _Pair, in_low: Bit) -> Bit:
    return (kind(a.high) < kind(b.high)) | ((a.high == b.high) & in_low)


_BINARY: dict[Op, Callable[[_Pair, _Pair], Value]] = {
    ops.ADD: _add,
    ops.SUB: lambda a, b: pack(a.low - b.low, a.high - b.high - U32(a.low < b.low)),
    ops.MUL: _multiply,
    ops.AND: lambda a, b: pack(a.low & b.low, a.high & b.high),
    ops.OR: lambda a, b: pack(a.low | b.low, a.high | b.high),
    ops.XOR: lambda a, b: pack(a.low ^ b.low, a.high ^ b.high),
    ops.EQ: lambda a, b: (a.low ^ b.low) | (a.high ^ b.high) == 0,
    ops.NE: lambda a, b: (a.low ^ b.low) | (a.high ^ b.high) != 0,
    ops.ULT: lambda a, b: _below(U32, a, b, a.low < b.low),
    ops.ULE: lambda a, b: _below(U32, a, b, a.low <= b.low),
    ops.SLT: lambda a, b: _below(I32, a, b, a.low < b.low),
    ops.SLE: lambda a, b: _below(I32, a, b, a.low <= b.low),
}
_SHIFTS = (ops.SHL, ops.LSHR, ops.ASHR)


def _shifted(op: Op, a: _Pair, count: int) -> U64:
    """By 1 to 63 places."""
    if op is ops.SHL:
        if count >= 32:
            return pack(0, a.low << count - 32)
        return pack(a.low << count, a.high << count | a.low >> 32 - count)
    high, fill = (I32(a.high), I32(a.high) >> 31) if op is ops.ASHR else (a.high, U32(0))
    if count >= 32:
        return pack(U32(high >> count - 32), U32(fill))
    return pack(a.low >> count | a.high << 32 - count, U32(high >> count))


def _pair(node: Node) -> _Pair:
    return _Pair(*halves(U64.of(node)))


def _is_split(node: Node) -> bool:
    return node.width < 64 or not node.varying or node.op in (ops.PACK, ops.ZERO_EXTEND, ops.SIGN_EXTEND)


def by_halves(op: Op, args: tuple[Node, ...]) -> Node | None:
    """The result of a varying operation, if it is better done that way."""
    if op.generic < 0 or args[op.generic].width != 64 or not all(map(_is_split, args)):
        return None
    if op in _BINARY:
        return _BINARY[op](*map(_pair, args)).node
    if op is ops.SELECT:
        condition, a, b = Bit.of(args[0]), _pair(args[1]), _pair(args[2])
        return pack(select(condition, a.low, b.low), select(condition, a.high, b.high)).node
    if op in _SHIFTS and args[1].op is ops.CONST and args[1].imm % 64:
        return _shifted(op, _pair(args[0]), args[1].imm % 64).node
    return None
