"""Accesses whose lanes are assumed to be evenly spaced and in bounds, and so need no check of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.simplify import is_const
from fastgcn.ir.values import U32, U64, pack
from fastgcn.jit.opt.affine import Planes, PlaneTest
from fastgcn.jit.opt.indexing import Address, Indexed, split_constant
from fastgcn.jit.opt.predictions import MAX_STRIDE, WORD, Guesser
from fastgcn.jit.opt.speculation import Speculation
from fastgcn.machine.memory import SLOT_SHIFT, WINDOWS, Access, Slot, Space
from fastgcn.machine.registers import RUN

_MAX_OFFSET = 1 << 20  # bytes


@dataclass
class Reach:
    """What the accesses that share it touch, in bytes from where an index points."""

    space: Space
    shift: int
    signed: bool
    stride: int
    writing: bool
    first: int
    end: int


class Spaced(NamedTuple):
    """Takes the place of an Access. Lanes are `stride << shift` bytes apart."""

    space: Space
    size: int
    shift: int
    stride: int
    offset: int


def _conjuncts(mask: Node) -> list[Node]:
    found: dict[Node, None] = {}
    pending = [mask]
    while pending:
        if (node := pending.pop()) not in found:
            found[node] = None
            pending += node.args if node.op is ops.AND else ()
    return [node for node in found if node.op is not ops.AND]


def _varying_source(node: Node, guesser: Guesser) -> list[Node]:
    """A chain of operations, each with one varying operand, from the innermost value out to `node`."""
    chain = [node]
    while chain[0].op.kind is Kind.LANEWISE and len(sources := {a for a in chain[0].args if a.varying}) == 1:
        if (source := sources.pop()).width != 32 or guesser[source].stride:
            break
        chain.insert(0, source)
    return chain


def _is_in_scratch(address: Node) -> bool:
    """By its look alone."""
    if address.op is ops.ADD:
        return _is_in_scratch(address.args[1])
    if address.op is ops.PACK:
        return is_const(address.args[1], Slot.SCRATCH)
    return address.op is ops.CONST and address.imm >> SLOT_SHIFT == Slot.SCRATCH


def _access(spaced: Spaced, spacing: Node, reach: Node, mask: Node, data: Sequence[Node]) -> Node:
    if data:
        return current().perform(ops.SPACED_STORE, spacing, reach, mask, *data, imm=spaced)
    return current().perform(ops.SPACED_LOAD, spacing, reach, imm=spaced)


class Accesses:
    """Works beside the builder that a block is being rebuilt with. Gives None for what it cannot do."""

    def __init__(self, speculation: Speculation, planes: Planes, guesser: Guesser) -> None:
        self._speculation, self._planes, self._guesser = speculation, planes, guesser

    def in_plane(
        self, access: Access, base: Node, low: Node, high: Node, mask: Node, *data: Node
    ) -> Node | None:
        planes = self._planes
        if not planes.is_likely(base, low, high) or not (upper := planes.of(high)).is_level:
            return None
        plane = planes.of(low)
        if access.space < WINDOWS:
            addend, offset = split_constant(U32(U64.of(base)).node, _MAX_OFFSET)
            place = (U64(0), plane.first + U32.of(addend), upper.first)
            planes.unwrapped(plane._replace(first=U32(0)))
        else:
            start, offset = split_constant(base, _MAX_OFFSET)
            place = (U64.of(start) + pack(planes.unwrapped(plane).first, upper.first), U32(0), U32(0))
        spaced = Spaced(access.space, access.size, 0, plane.stride, offset)
        slopes = PlaneTest(plane.stride, plane.run, None)
        # Scratch has room for inactive lanes too, and testing them all is quicker.
        tested = U64(-1).node if _is_in_scratch(place[0].node) else self._active(mask)
        spacing = self._speculation.guard(ops.PLANE_SPACING, plane.rise.node, tested, imm=slopes)
        reach = self._reach(spaced, spacing, [part.node for part in place], bool(data))
        return _access(spaced, spacing, reach, mask, data)

    def at_constant(self, dwords: int, address: Node, in_range: Node) -> Node | None:
        """For a scalar load, which is then most likely of arguments."""
        if address.op is not ops.CONST or not is_const(in_range, WORD):
            return None
        spaced, zero = Spaced(Space.GLOBAL, 4 * dwords, 0, 0, address.imm % _MAX_OFFSET), U32(0).node
        spacing = self._speculation.guard(ops.PLANE_SPACING, zero, U64(-1).node, imm=PlaneTest(0, RUN, None))
        reach = self._reach(spaced, spacing, [U64(address.imm - spaced.offset).node, zero, zero], False)
        return current().perform(ops.REACHED_SCALARS, reach, imm=spaced)

    def spaced(self, form: Indexed, address: Address, mask: Node, data: list[Node]) -> Node | None:
        """For an index that has the guessed stride in each run of lanes, wherever the runs start."""
        stride, build = form.stride, current()
        if stride is None or not 0 <= stride << form.shift <= MAX_STRIDE or not address.index.varying:
            return None
        if not self._speculation.is_early(*address):
            return None
        active = self._active(mask)
        if form.space < WINDOWS:
            addend, offset = split_constant(U32(U64.of(address.base)).node, _MAX_OFFSET)
            base, steady, limit = U64(0).node, U32(0).node, address.high
        else:
            base, offset = split_constant(address.base, _MAX_OFFSET)
            steady, *derived = _varying_source(address.high, self._guesser)
            high = build.apply(ops.READ_LANE, steady, build.apply(ops.TRAILING_ZEROS, active))
            for node in derived:
                high = build.apply(node.op, *(high if arg.varying else arg for arg in node.args))
            base, limit, addend = (U64.of(base) + pack(0, U32.of(high))).node, U32(0).node, address.addend
        spaced = Spaced(form.space, form.size, form.shift, stride, offset)
        spacing = self._speculation.guard(ops.SPACING, address.index, steady, active, imm=stride)
        reach = self._reach(spaced, spacing, [base, addend, limit], bool(data), form.signed)
        return _access(spaced, spacing, reach, mask, data)

    def _active(self, mask: Node) -> Node:
        """At least the lanes of the mask."""
        known = (bit for bit in _conjuncts(mask) if bit.op is ops.LANES and self._speculation.is_early(bit))
        return reduce(U64.__and__, (U64.of(bit.args[0]) for bit in known), U64(-1)).node

    def _reach(
        self, spaced: Spaced, spacing: Node, place: list[Node], writing: bool, signed: bool = False
    ) -> Node:
        space, size, shift, stride, offset = spaced
        new = Reach(space, shift, signed, stride, False, offset, offset)
        node = self._speculation.guard(
            ops.REACH, spacing, *place, imm=new, key=(space, shift, signed, stride)
        )
        reach = node.imm
        reach.first, reach.end = min(reach.first, offset), max(reach.end, offset + size)
        reach.writing |= writing
        return node
