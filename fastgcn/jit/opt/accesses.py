"""Accesses whose lanes are assumed to be evenly spaced and in bounds, and so need no check of their own."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.immediates import AffineForm, Extent, Guarded, Indexed
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.simplify import is_const
from fastgcn.ir.values import I32, U32, U64, pack
from fastgcn.jit.opt.affine import AffineValues
from fastgcn.jit.opt.guards import Guards
from fastgcn.jit.opt.indexing import Address, split_constant
from fastgcn.jit.opt.predictions import MAX_STRIDE, WORD, Predictor
from fastgcn.machine.memory import APERTURE_SHIFT, OF_THE_GROUP, WINDOWS, Aperture, Space
from fastgcn.machine.registers import RUN


def _conjuncts(mask: Node) -> list[Node]:
    found: dict[Node, None] = {}
    pending = [mask]
    while pending:
        if (node := pending.pop()) not in found:
            found[node] = None
            pending += node.args if node.op is ops.AND else ()
    return [node for node in found if node.op is not ops.AND]


def _varying_source(node: Node, predictor: Predictor) -> list[Node]:
    """A chain of operations, each with one varying operand, from the innermost value out to `node`."""
    chain = [node]
    while chain[0].op.kind is Kind.LANEWISE and len(sources := {a for a in chain[0].args if a.varying}) == 1:
        if (source := sources.pop()).width != 32 or predictor[source].stride:
            break
        chain.insert(0, source)
    return chain


def _is_in_scratch(address: Node) -> bool:
    """By its look alone."""
    if address.op is ops.ADD:
        return _is_in_scratch(address.args[1])
    if address.op is ops.PACK:
        return is_const(address.args[1], Aperture.SCRATCH)
    return address.op is ops.CONST and address.imm >> APERTURE_SHIFT == Aperture.SCRATCH


def _strided(access: Guarded, bounds: Node, mask: Node, data: Sequence[Node]) -> Node:
    if data:
        return current().perform(ops.STRIDED_STORE, bounds, mask, *data, imm=access)
    return current().perform(ops.STRIDED_LOAD, bounds, imm=access)


class Accesses:
    """Works beside the builder that a block is being rebuilt with. Gives None for what it cannot do."""

    def __init__(self, guards: Guards, affine: AffineValues, predictor: Predictor, lds_bytes: int) -> None:
        self._guards, self._affine, self._predictor, self._lds_bytes = guards, affine, predictor, lds_bytes

    def _suits(self, form: Indexed, stride: int) -> bool:
        """A guard covers a whole run of lanes. Near the root of a tree in LDS, that is never in bounds."""
        apart = stride << form.shift
        overflows = form.space in OF_THE_GROUP and apart * (RUN - 1) > self._lds_bytes
        return 0 <= apart <= MAX_STRIDE and not overflows

    def at_affine(self, form: Indexed, address: Address, mask: Node, data: list[Node]) -> Node | None:
        values = self._affine
        if not values.is_likely(*address) or not (upper := values.of(address.high)).is_uniform:
            return None
        affine = values.of(address.index)
        if not self._suits(form, affine.stride):
            return None
        if form.space < WINDOWS:
            addend, offset = split_constant(U32(U64.of(address.base)).node)
            place = (U64(0), affine.first + U32.of(addend), upper.first)
            values.unwrapped(affine._replace(first=U32(0)))
        else:
            start, offset = split_constant(address.base)
            first = values.unwrapped(
                affine._replace(first=affine.first + U32.of(address.addend)), form.signed
            ).first
            scaled = U64(I32(first) if form.signed else first) << form.shift
            place = (U64.of(start) + pack(0, upper.first) + scaled, U32(0), U32(0))
        guarded = Guarded(form.space, form.size, offset)
        # Scratch has room for inactive lanes too, and testing them all is quicker.
        tested = U64(-1).node if _is_in_scratch(place[0].node) else self._active(mask)
        indices = self._guards.add(
            ops.AFFINE_INDICES, affine.row_stride.node, tested, imm=AffineForm(affine.stride, affine.run)
        )
        operands = [part.node for part in place]
        bounds = self._bounds(
            guarded, indices, operands, stride=affine.stride, shift=form.shift, writing=bool(data)
        )
        return _strided(guarded, bounds, mask, data)

    def scalar(self, dwords: int, address: Node, in_range: Node) -> Node | None:
        """Compilers widen a load of three dwords or more past its buffer's end, where a guard would fail."""
        pointer, offset = split_constant(address)
        low = pointer
        while low.op in (ops.AND, ops.PACK):
            low = low.args[0]
        is_likely_within = dwords <= 2 or self._predictor[low].points_to_arguments
        if not is_likely_within or not is_const(in_range, WORD) or not self._guards.is_early(pointer):
            return None
        guarded, zero = Guarded(Space.GLOBAL, 4 * dwords, offset), U32(0).node
        indices = self._guards.add(ops.AFFINE_INDICES, zero, U64(-1).node, imm=AffineForm(0))
        bounds = self._bounds(guarded, indices, [pointer, zero, zero], stride=0)
        return current().perform(ops.GUARDED_SCALAR_LOAD, bounds, imm=guarded)

    def strided(self, form: Indexed, address: Address, mask: Node, data: list[Node]) -> Node | None:
        """For an index that has the predicted stride in each run of lanes, wherever the runs start."""
        stride, build = form.stride, current()
        if stride is None or not self._suits(form, stride) or not address.index.varying:
            return None
        if not self._guards.is_early(*address):
            return None
        active = self._active(mask)
        if form.space < WINDOWS:
            addend, offset = split_constant(U32(U64.of(address.base)).node)
            base, steady, limit = U64(0).node, U32(0).node, address.high
        else:
            base, offset = split_constant(address.base)
            steady, *derived = _varying_source(address.high, self._predictor)
            high = build.apply(ops.READ_LANE, steady, build.apply(ops.TRAILING_ZEROS, active))
            for node in derived:
                high = build.apply(node.op, *(high if arg.varying else arg for arg in node.args))
            base, limit, addend = (U64.of(base) + pack(0, U32.of(high))).node, U32(0).node, address.addend
        guarded = Guarded(form.space, form.size, offset)
        indices = self._guards.add(ops.STRIDE_GUARD, address.index, steady, active, imm=stride)
        scaling = {"stride": stride, "shift": form.shift, "signed": form.signed}
        bounds = self._bounds(guarded, indices, [base, addend, limit], writing=bool(data), **scaling)
        return _strided(guarded, bounds, mask, data)

    def _active(self, mask: Node) -> Node:
        """At least the lanes of the mask."""
        known = (bit for bit in _conjuncts(mask) if bit.op is ops.LANES and self._guards.is_early(bit))
        return reduce(U64.__and__, (U64.of(bit.args[0]) for bit in known), U64(-1)).node

    def _bounds(self, access: Guarded, indices: Node, place: list[Node], **form: Any) -> Node:
        """`form` is the rest of an Extent. Accesses that differ only in their offsets share a guard."""
        space, size, offset = access
        new = Extent(space, first=offset, end=offset + size, **form)
        key = (space, new.shift, new.signed, new.stride)
        guard = self._guards.add(ops.BOUNDS_GUARD, indices, *place, imm=new, key=key)
        old = guard.imm
        guard.imm = old._replace(
            first=min(old.first, new.first), end=max(old.end, new.end), writing=old.writing or new.writing
        )
        return guard
