"""Rounds addresses down, at no cost where they are known to be aligned."""

from fastgcn.ir import effects, ops
from fastgcn.ir.effects import Place
from fastgcn.ir.nodes import Node
from fastgcn.ir.state import rarely
from fastgcn.ir.values import U32, U64, Bit, add_with_carry, select

_SEARCH_DEPTH = 5


def _zero_bits(node: Node, depth: int = _SEARCH_DEPTH) -> int:
    """How many of the lowest bits are certainly zero."""
    op = node.op
    if op is ops.CONST:
        return (node.imm & -node.imm).bit_length() - 1 if node.imm else node.width
    if depth and op is ops.SHL:
        count = node.args[1]
        return _zero_bits(node.args[0], depth - 1) + (count.imm % node.width if count.op is ops.CONST else 0)
    if depth and op in (ops.ADD, ops.SUB, ops.OR, ops.AND, ops.MUL):
        left, right = _zero_bits(node.args[0], depth - 1), _zero_bits(node.args[1], depth - 1)
        return max(left, right) if op in (ops.AND, ops.MUL) else min(left, right)
    return _zero_bits(node.args[0], depth - 1) if depth and op is ops.LOW else 0


def alignment_of(node: Node) -> int:
    """A power of two that certainly divides it."""
    return 1 << _zero_bits(node)


def is_aligned(value: U32, size: int) -> bool:
    return size == 1 or alignment_of(value.node) >= size


def constant_term(value: U32) -> tuple[U32, int]:
    """The rest of a sum, and its constant."""
    node = value.node
    if node.op is ops.ADD and node.args[1].op is ops.CONST:
        return U32.of(node.args[0]), node.args[1].imm
    return value, 0


def aligned_sum(value: U32, offset: int, size: int) -> U32:
    """The offset stays outermost where it can, so that neighbouring accesses share the rest."""
    if offset % size:
        return (value + offset) & -size
    return (value if is_aligned(value, size) else value & -size) + offset


def aligned_in_memory(address: U64, offset: int, size: int) -> Place:
    """`address + offset`, rounded down to a multiple of `size`."""
    space, base, low, high = effects.in_memory(address + offset % size)
    if not is_aligned(low, size):
        excess = U32(base) & size - 1
        low, carry = add_with_carry(low, select(rarely(excess != 0, Bit(1)), excess, 0))
        low, high = low & -size, high + U32(carry)
    return Place(space, (base & -size) + (offset - offset % size), low, high)
