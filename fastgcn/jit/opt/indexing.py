"""Takes the address of a load or store apart, into a uniform base and a 32-bit index that is scaled.

Native code can then find the buffer once for the wavefront, and check and follow the index alone.
"""

from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.alignment import alignment_of
from fastgcn.ir.builder import current
from fastgcn.ir.immediates import Indexed
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import signed as signed_value
from fastgcn.ir.simplify import split_sum
from fastgcn.ir.values import I32, U32, U64, pack
from fastgcn.jit.opt.predictions import Predictor
from fastgcn.machine.memory import WINDOWS

_MAX_SHIFT = 12
_MAX_OFFSET = 1 << 20  # bytes
_SEARCH_DEPTH = 6
_LIKELY_ZERO = (ops.ASHR, ops.LSHR, ops.MUL_HIGH, ops.SIGNED_MUL_HIGH, ops.FROM_BIT)


class Address(NamedTuple):
    """The operands of an Indexed access. In a window, `high` is its limit."""

    base: Node
    index: Node  # type: ignore[assignment]
    high: Node
    addend: Node


def _terms(node: Node, depth: int = _SEARCH_DEPTH) -> list[Node]:
    if depth and node.varying and node.op is ops.ADD:
        return [term for arg in node.args for term in _terms(arg, depth - 1)]
    count = _count(node.args[0], ops.SHL) if node.op is ops.OR else 0
    if count and _count(node.args[1], ops.LSHR) == 32 - count:
        return list(node.args)
    return [node]


def _count(node: Node, op: ops.Op) -> int:
    """How far the node shifts, if it is such a shift by a constant."""
    return node.args[1].imm % 32 if node.op is op and node.args[1].op is ops.CONST else 0


def _take_carry(low: Node, high_terms: list[Node]) -> bool:
    for term in high_terms:
        is_carry = term.op is ops.FROM_BIT and term.args[0].op is ops.CARRY
        if is_carry and set(term.args[0].args) == set(low.args):
            high_terms.remove(term)
            return True
    return False


def _take_extension(low: Node, high_terms: list[Node]) -> tuple[Node, int, bool]:
    """The index, its shift and whether it is signed, if one of the terms is what `low` shifted out."""
    shift = _count(low, ops.SHL)
    for index, places in ((low.args[0] if shift else low, shift), (low, 0)):
        for term in high_terms:
            signed = _count(term, ops.ASHR) == min(32 - places, 31)
            is_shifted_out = signed or _count(term, ops.LSHR) == 32 - places
            if is_shifted_out and term.args[0] is index and places <= _MAX_SHIFT:
                high_terms.remove(term)
                return index, places, signed
    return low, 0, False


def rejoined(low: Node, high: Node) -> U64:
    """The same 64 bits, by operations on all of them where the halves came from such."""
    terms = _terms(high)
    if low.op is ops.ADD and _take_carry(low, terms):
        own, *others = sorted(terms, key=lambda term: not term.varying) or [U32(0).node]
        first, second = sorted(low.args, key=lambda term: not term.varying)
        return rejoined(first, own) + pack(U32.of(second), sum(map(U32.of, others), U32(0)))
    index, shift, signed = _take_extension(low, terms := _terms(high))
    if len(terms) == len(_terms(high)):
        return pack(U32.of(low), U32.of(high))
    scaled = U64(I32.of(index) if signed else U32.of(index)) * (1 << shift)
    return scaled + pack(0, sum(map(U32.of, terms), U32(0)))


def _first_lane(mask: Node) -> U32:
    while mask.op is ops.AND:
        mask = mask.args[0] if mask.args[0].op in (ops.LANES, ops.AND) else mask.args[1]
    return U32.of(current().apply(ops.TRAILING_ZEROS, mask.args[0])) if mask.op is ops.LANES else U32(0)


def _likely(node: Node, mask: Node, depth: int = _SEARCH_DEPTH) -> Node:
    """A uniform value that the upper half of an address is likely to equal in the lanes of `mask`."""
    build = current()
    if not node.varying:
        return node
    if node.op in _LIKELY_ZERO:
        return build.const(32, 0)
    if depth and node.op in (ops.ADD, ops.SUB, ops.SHL, ops.OR):
        return build.apply(node.op, *(_likely(arg, mask, depth - 1) for arg in node.args))
    return build.apply(ops.READ_LANE, node, _first_lane(mask).node)


def _sums(terms: list[Node]) -> tuple[Node, U32]:
    """Of those that vary by lane, and of the others."""
    varying, shared = (sum((U32.of(t) for t in terms if t.varying is kind), U32(0)) for kind in (True, False))
    return varying.node, shared


def _without_addend(index: Node) -> tuple[Node, U32]:
    terms = _terms(index)
    return (index, U32(0)) if all(term.varying for term in terms) else _sums(terms)


def _without_carried_term(low: Node, high_terms: list[Node]) -> tuple[Node, Node] | None:
    """A uniform term whose carry it takes from the upper half, and the rest. Both may be rounded down."""
    is_masked = low.op is ops.AND and low.args[1].op is ops.CONST
    total, mask = (low.args[0], signed_value(low.args[1].imm, 32)) if is_masked else (low, -1)
    parts = split_sum(total)
    is_rounded_down = parts and mask < 0 and alignment_of(parts[0]) % -mask == 0
    if parts and is_rounded_down and _take_carry(total, high_terms):
        return parts[0], (U32.of(parts[1]) & mask).node
    return None


def taken_apart(node: Node, args: tuple[Node, ...], predictor: Predictor) -> tuple[Indexed, Address]:
    base, index, high = args[:3]
    shift, signed, addend = 0, False, U32(0)
    if node.imm.space >= WINDOWS:
        rest, offset = split_constant(base)
        carried, terms = list[U32](), _terms(high)
        while parts := _without_carried_term(index, terms):
            index, carried = parts[1], [U32.of(parts[0]), *carried]
        index, shift, signed = _take_extension(index, terms)
        index, addend = _without_addend(index)
        high, shared = _sums(terms)
        first, *others = carried or [U32(0)]
        base = (sum(map(U64, others), U64.of(rest) + pack(first, shared)) + offset).node
    elif index.varying:
        rest, offset = split_constant(U32(U64.of(base)).node)
        index, shared = _without_addend(index)
        base = U64(shared + U32.of(rest) + offset).node
    form = Indexed(node.imm.space, node.imm.size, shift, signed, predictor[index].stride)
    return form, Address(base, index, high, addend.node)


def checked_access(form: Indexed, address: Address, mask: Node, data: list[Node]) -> Node:
    """One that tests its addresses as it goes. Its `high` is likely zero."""
    base, index, high, addend = address
    if form.space >= WINDOWS:
        likely = U32.of(_likely(high, mask))
        base, high = (U64.of(base) + pack(0, likely)).node, (U32.of(high) - likely).node
    op = ops.CHECKED_STORE if data else ops.CHECKED_LOAD
    return current().perform(op, addend, base, index, high, mask, *data, imm=form)


def split_constant(node: Node) -> tuple[Node, int]:
    """The rest of a sum, and a small constant, so that neighbouring addresses have the same rest."""
    build = current()
    rest, last = node.args if node.op is ops.ADD else (build.const(node.width, 0), node)
    if last.op is not ops.CONST:
        return node, 0
    whole = signed_value(last.imm, last.width)
    offset = whole if abs(whole) < _MAX_OFFSET else whole % _MAX_OFFSET
    return build.apply(ops.ADD, rest, build.const(node.width, whole - offset)), offset
