"""Bounds on an f32 that follow from how it was computed, in any rounding mode.

They show where no denormal can arise, as in most steps of the division sequences.
"""

from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node

_FRACTION_BITS, _BIAS, _EXPONENT_FIELD, _SIGN = 23, 127, 0xFF << 23, 1 << 31
_LEAST_NORMAL, _LEAST, _GREATEST = -126, -149, 128  # exponents
_SEARCH_DEPTH = 7
_GIVE_WHOLE_NUMBERS = (ops.FLOOR, ops.CEIL, ops.TRUNC, ops.ROUND_EVEN)


class _Bounds(NamedTuple):
    """A finite value is a multiple of `2**grain`, and in magnitude at most `2**ceiling`."""

    grain: int
    ceiling: int


_ANY, _ZERO = _Bounds(_LEAST, _GREATEST), _Bounds(0, _LEAST)


def _within(grain: int, ceiling: int) -> _Bounds:
    return _Bounds(min(grain, 0), max(ceiling, _LEAST)) if grain > _LEAST else _ANY


def _of_bits(ones: int, free: int) -> _Bounds:
    """For any value that has the bits `ones`, and no others but those of `free`."""
    fraction = (ones | free) & (1 << _FRACTION_BITS) - 1 | 1 << _FRACTION_BITS
    if not (ones | free) & ~_SIGN or ones & _EXPONENT_FIELD == _EXPONENT_FIELD:
        return _ZERO
    if free & _EXPONENT_FIELD or not ones & _EXPONENT_FIELD:
        return _ANY
    exponent = ((ones & _EXPONENT_FIELD) >> _FRACTION_BITS) - _BIAS
    return _within(exponent - _FRACTION_BITS + (fraction & -fraction).bit_length() - 1, exponent + 1)


def _constant_operand(node: Node, op: ops.Op) -> int | None:
    return node.args[1].imm if node.op is op and node.args[1].op is ops.CONST else None


def _exponent_of_constant(node: Node) -> int:
    """Its field, or 0 for any other value."""
    return (node.imm & _EXPONENT_FIELD) >> _FRACTION_BITS if node.op is ops.CONST else 0


def _of_pair(op: ops.Op, a: _Bounds, b: _Bounds) -> _Bounds:
    if op is ops.FMUL:
        return _within(a.grain + b.grain, a.ceiling + b.ceiling)
    if op is ops.FDIV:
        return _within(a.grain - b.ceiling - _FRACTION_BITS, _GREATEST)
    return _within(min(a.grain, b.grain), max(a.ceiling, b.ceiling) + (op is not ops.SELECT))


def _bounds(node: Node, depth: int) -> _Bounds:
    op = node.op
    if op is ops.CONST:
        return _of_bits(node.imm, 0)
    if op is ops.F32_FROM_SIGNED or op is ops.F32_FROM_UNSIGNED:
        return _Bounds(0, 32)
    if op in _GIVE_WHOLE_NUMBERS:
        return _Bounds(0, _GREATEST)
    if (free := _constant_operand(node, ops.AND)) is not None:
        return _of_bits(0, free)
    if (ones := _constant_operand(node, ops.OR)) is not None:
        free = _constant_operand(node.args[0], ops.AND)
        return _of_bits(ones, -1 if free is None else free)
    if op in (ops.FNEG, ops.FABS) and depth:
        return _bounds(node.args[0], depth - 1)
    if op is ops.FADD and (field := max(_exponent_of_constant(arg) for arg in node.args)):
        # Only a term of at least half its size can make the sum smaller than that half.
        return _within(field - _BIAS - _FRACTION_BITS - 1, _GREATEST)
    if op is ops.FMA and depth:
        a, b, c = (_bounds(arg, depth // 2) for arg in node.args)
        return _ANY if _ANY in (a, b, c) else _of_pair(ops.FADD, _of_pair(ops.FMUL, a, b), c)
    if op in (ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.SELECT) and depth:
        first = _bounds(node.args[-2], depth - 1)
        return _ANY if first is _ANY else _of_pair(op, first, _bounds(node.args[-1], depth - 1))
    return _ANY


def can_be_denormal(single: Node) -> bool:
    return _bounds(single, _SEARCH_DEPTH).grain < _LEAST_NORMAL
