"""Builds a block anew, node by node, so that the builder simplifies around whatever a pass changes."""

from collections import Counter
from dataclasses import replace
from enum import IntEnum
from typing import Any

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind, Op
from fastgcn.ir.simplify import is_const
from fastgcn.ir.values import U64, Bit
from fastgcn.jit.opt.accesses import Accesses
from fastgcn.jit.opt.affine import Planes
from fastgcn.jit.opt.compaction import confining_mask
from fastgcn.jit.opt.halves import by_halves
from fastgcn.jit.opt.indexing import checked_access, taken_apart
from fastgcn.jit.opt.liveness import BlockNeeds
from fastgcn.jit.opt.masks import IN_EXEC
from fastgcn.jit.opt.predictions import WORD, Guesser, Registers
from fastgcn.jit.opt.speculation import Speculation
from fastgcn.machine.layouts import ALL_KEPT, FIRST_ID_KEPT, ID_ROWS
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import EXEC_HALVES, VECTOR

_MANY_USES = 8  # of a constant in a vector register, before folding it pays for testing it


class Daring(IntEnum):
    """How much a block assumes."""

    NONE = 0
    CAREFUL = 1  # constants, strides in the active lanes, and no rare cases
    BOLD = 2  # also planes, and that bounds checks treat all of a wavefront alike


class _Rewriter(Builder):
    def __init__(self, needs: BlockNeeds, guesses: Registers, daring: Daring, is_seeded: bool) -> None:
        super().__init__(needs.block.key)
        self._daring = Daring.NONE if needs.is_indexed else daring
        self._is_indexed = needs.is_indexed
        self._is_seeded = is_seeded  # then atomics draw random numbers, alike in both engines
        self._uses = Counter(arg for node in needs.needs for arg in node.args)
        self._needs = needs.needs
        self._has_accesses = any(node.op in ops.FAULTING for node in needs.needs)
        self._guesser = Guesser(guesses, self.nodes)
        self.speculation = Speculation(self)
        self.planes = Planes(self.speculation, self._guesser)
        self._accesses = Accesses(self.speculation, self.planes, self._guesser)

    def _simplified(self, op: Op, args: tuple[Node, ...], imm: Any) -> Node:
        if op is ops.BALLOT and (masked := self._masked_afterwards(*args)):
            return masked
        node = super()._simplified(op, args, imm)
        if self._daring is not Daring.BOLD:
            return node
        return self.planes.folded(node) if node.varying else self._within_no_limit(node)

    def _within_no_limit(self, node: Node) -> Node:
        """A buffer without a limit, as scratch is, still has the greatest offset out of range."""
        if node.op is ops.ULT and is_const(node.args[1], WORD) and self.speculation.is_early(node):
            self.speculation.assume(Bit.of(node))
            return Bit(1).node
        return node

    def _masked_afterwards(self, bit: Node) -> Node | None:
        """Masking a whole ballot takes one scalar operation."""
        if bit.op is not ops.AND or all(arg.varying and arg.op is not ops.LANES for arg in bit.args):
            return None
        return self.apply(ops.AND, *(self.apply(ops.BALLOT, arg) for arg in bit.args))

    def rewrite(self, node: Node, args: tuple[Node, ...]) -> Node:
        op = node.op
        if op.kind is Kind.ACCESS:
            return self._access(node, args)
        if op is ops.SCALAR_LOAD and self._daring is Daring.BOLD:
            return self._accesses.at_constant(node.imm, *args) or self.again(node, args)
        if op is ops.ATOMIC and self._is_update(node):
            operand = self.planes.if_level(args[4]) if self._daring is Daring.BOLD else args[4]
            return self.perform(ops.UPDATE, *args[:4], operand, imm=node.imm)
        if op is ops.PART and args[0].op is ops.CONST:
            return args[0]
        if op is ops.UNLIKELY:
            return (self.speculation.ruled_out(*args) if self._daring else None) or self.apply(ops.AND, *args)
        if op is ops.ASSUME:
            self.speculation.assume(Bit.of(args[0]))
            return args[0]
        if op is ops.PUT and args[0].op is ops.GET:
            return self._moved(node, args[0])
        new = (node.varying and by_halves(op, args)) or self.again(node, args)
        if op is ops.GET and self._daring:
            value = self._guesser.of_register(node.imm).value
            if value is not None and self._is_worth_assuming(node):
                return self.speculation.constant(new, value)
        return new

    def _moved(self, put: Node, read: Node) -> Node:
        if put.imm == read.imm and not self._is_indexed:
            return read
        # Its source may be overwritten first.
        return self.again(put, (self._append(ops.COPY, 32, read.varying, (read,), None),))

    def _is_worth_assuming(self, read: Node) -> bool:
        if not read.varying:
            return self._has_accesses or read.imm in EXEC_HALVES
        return self._uses[read] >= _MANY_USES and self._needs[read].lanes == IN_EXEC

    def _is_update(self, atomic: Node) -> bool:
        space, size, kind = atomic.imm
        is_plain = space is Space.LDS and size == 4 and kind in ops.UPDATES
        return is_plain and not self._is_seeded and not self._uses[atomic]

    def _access(self, node: Node, args: tuple[Node, ...]) -> Node:
        mask, *data = args[3:]
        if is_const(mask, 0):
            return self.const(32, 0)
        if self._daring is Daring.BOLD and (planar := self._accesses.in_plane(node.imm, *args)):
            return planar
        form, address = taken_apart(node, args, self._guesser)
        if not self._daring:
            form = form._replace(stride=None)
        return self._accesses.spaced(form, address, mask, data) or checked_access(form, address, mask, data)


def _note(nodes: list[Node], planes: dict[int, bool]) -> Node | None:
    """An operation that brings `Wave.notes` up to date after these, if one is needed."""
    known, forgotten = (sum(1 << row for row in planes if planes[row] is kind) for kind in (True, False))
    for register in (node.imm for node in nodes if node.op is ops.PUT):
        forgotten |= ALL_KEPT | (
            FIRST_ID_KEPT << register - VECTOR if 0 <= register - VECTOR < ID_ROWS else 0
        )
    if any(node.op in ops.INDEXED for node in nodes):
        known, forgotten = 0, -1
    if not known | forgotten:
        return None
    return Node(ops.NOTE, 0, False, (U64(known).node, U64(forgotten).node), None, nodes[-1].address)


def rewritten(needs: BlockNeeds, guesses: Registers, daring: Daring, is_seeded: bool) -> Block:
    block, new = needs.block, dict[Node, Node]()
    rewriter = _Rewriter(needs, guesses, daring, is_seeded)
    confining = confining_mask(block)
    with rewriter:
        for node in block.nodes:
            if node in needs.stand_ins:
                new[node] = new[needs.stand_ins[node]]
            elif node in needs.needs:
                rewriter.address = node.address
                new[node] = rewriter.rewrite(node, tuple([new[arg] for arg in node.args]))
            if node is confining and node in new and new[node].op is not ops.CONST:
                rewriter.perform(ops.CONFINE, new[node])
        *nodes, leave = rewriter.speculation.arranged()
        note = _note(nodes, rewriter.planes.rows_after(nodes))
        return replace(block, nodes=[*nodes, note, leave] if note else [*nodes, leave])
