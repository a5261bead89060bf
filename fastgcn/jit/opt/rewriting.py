"""Builds a block anew, node by node, so that the builder simplifies around whatever a pass changes."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from fastgcn.ir import ops
from fastgcn.ir.builder import Builder
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind, Op
from fastgcn.ir.simplify import is_const
from fastgcn.ir.state import get_pair, get_scalar
from fastgcn.ir.values import Bit, lanes
from fastgcn.jit.opt.accesses import Accesses
from fastgcn.jit.opt.affine import AffineValues
from fastgcn.jit.opt.compaction import limiting_mask, skipping_mask
from fastgcn.jit.opt.guards import Guards
from fastgcn.jit.opt.halves import by_halves
from fastgcn.jit.opt.indexing import checked_access, taken_apart
from fastgcn.jit.opt.inductions import inductions_of
from fastgcn.jit.opt.liveness import BlockDemand
from fastgcn.jit.opt.long_division import LongDivisions
from fastgcn.jit.opt.loops import is_a_loop, repeated
from fastgcn.jit.opt.masks import is_within_exec
from fastgcn.jit.opt.passes import Pass, Passes, Speculation
from fastgcn.jit.opt.predictions import UNKNOWN, WORD, Predictor, Registers
from fastgcn.jit.opt.read_ahead import may_walk
from fastgcn.jit.opt.roots import Roots
from fastgcn.jit.opt.roundings import roundings, unrounded
from fastgcn.jit.opt.rows import with_rows_tracked
from fastgcn.machine.layouts import Launch
from fastgcn.machine.memory import Space
from fastgcn.machine.registers import EXEC_HALVES, LANES, Register

_MANY_USES = 8  # of a constant in a register, before folding it pays for testing it


class _Rewriter(Builder):
    def __init__(self, demand: BlockDemand, predictions: Registers, passes: Passes, lds_bytes: int) -> None:
        super().__init__(demand.block.key)
        self._passes, self._is_affine = passes, Pass.AFFINE in passes
        self._demands, self._touches_registers = demand.demands, demand.touches_registers
        self._uses = Counter(arg for node in self._demands for arg in node.args)
        self._has_accesses = any(node.op in ops.FAULTING for node in self._demands)
        self._predictor = Predictor(predictions, self.nodes)
        self.guards = Guards(self)
        self.affine = AffineValues(self.guards, self._predictor)
        self._accesses = Accesses(self.guards, self.affine, self._predictor, lds_bytes)
        self._roundings = roundings(self._demands) if self._is_affine and Pass.CONSTANTS in passes else {}
        self._divisions = LongDivisions(self.affine, self._predictor)

    def _simplified(self, op: Op, args: tuple[Node, ...], imm: Any) -> Node:
        if op is ops.BALLOT and (masked := self._masked_afterwards(*args)):
            return masked
        node = super()._simplified(op, args, imm)
        if not self._is_affine:
            return node
        return self.affine.folded(node) if node.varying else self._within_no_limit(node)

    def _within_no_limit(self, node: Node) -> Node:
        """A buffer without a limit, as scratch is, still has its last few offsets out of range."""
        has_no_limit = (
            node.op is ops.ULT and node.args[1].op is ops.CONST and WORD - 16 < node.args[1].imm <= WORD
        )
        if has_no_limit and self.guards.is_early(node):
            self.guards.assume(Bit.of(node))
            return Bit(1).node
        return node

    def _masked_afterwards(self, bit: Node) -> Node | None:
        """Masking a whole ballot takes one scalar operation."""
        if bit.op is not ops.AND or all(arg.varying and arg.op is not ops.LANES for arg in bit.args):
            return None
        return self.apply(ops.AND, *(self.apply(ops.BALLOT, arg) for arg in bit.args))

    def rewrite(self, node: Node, args: tuple[Node, ...]) -> Node:
        op, passes = node.op, self._passes
        if op.kind is Kind.ACCESS:
            return self._access(node, args)
        if op is ops.SCALAR_LOAD and self._is_affine and Pass.STRIDES in passes:
            return self._accesses.scalar(node.imm, *args) or self.again(node, args)
        if op is ops.ATOMIC and self._is_update(node):
            operand = self.affine.if_uniform(args[4]) if self._is_affine else args[4]
            return self.perform(ops.UPDATE, *args[:4], operand, imm=node.imm)
        if op is ops.PROBE and node.imm.is_rare and is_const(args[0], 0):
            return args[0]
        if op is ops.PART and args[0].op is ops.CONST:
            return args[0]
        if size := self._roundings.get(node):
            rules_out = partial(self._rules_out, node)
            return unrounded(args[0], args[1], size, self.affine, rules_out) or self.again(node, args)
        if op is ops.UNLIKELY:
            never = self.guards.ruled_out(*args) if Pass.CONSTANTS in passes else None
            return never or self.apply(ops.AND, *args)
        if op is ops.ASSUME:
            self.guards.assume(Bit.of(args[0]))
            return args[0]
        if op is ops.PUT and args[0].op is ops.GET:
            return self._moved(node, args[0])
        if op is ops.PUT and self._is_affine:
            args = (self.affine.settled(args[0]),)
        new = (node.varying and Pass.HALVES in passes and by_halves(op, args)) or self.again(node, args)
        if op in (ops.SELECT, ops.FMUL, ops.LDEXP) and Pass.IDIOMS in passes:
            rules_out = partial(self._rules_out, node)
            root = Roots(self._predictor, rules_out).recognised(new)
            return root or self._divisions.recognised(new, rules_out) or new
        if op is ops.GET and Pass.CONSTANTS in passes:
            value = self._predictor.of_register(node.imm).value
            if value is not None and self._is_worth_assuming(node):
                return self.guards.constant(new, value)
        return new

    def _rules_out(self, node: Node, case: Bit) -> bool:
        """Whether a guard can, in the lanes where the node's value matters."""
        if is_within_exec(self._demands[node]):
            active = lanes(get_pair(Register.EXEC))
        elif self._predictor.of_register(Register.EXEC).value == WORD:
            active = Bit(1)
        else:
            return False
        return Pass.CONSTANTS in self._passes and self.guards.ruled_out(case.node, active.node) is not None

    def _moved(self, put: Node, read: Node) -> Node:
        if put.imm == read.imm and not self._touches_registers:
            return read
        # Its source may be overwritten first.
        return self.again(put, (self._append(ops.COPY, 32, read.varying, (read,), None),))

    def _is_worth_assuming(self, read: Node) -> bool:
        if not read.varying:
            return self._has_accesses or read.imm in EXEC_HALVES or self._uses[read] >= _MANY_USES
        return self._uses[read] >= _MANY_USES and is_within_exec(self._demands[read])

    def _is_update(self, atomic: Node) -> bool:
        space, size, kind = atomic.imm
        is_plain = space is Space.LDS and size == 4 and kind in ops.UPDATES
        return is_plain and Pass.UPDATES in self._passes and not self._uses[atomic]

    def _access(self, node: Node, args: tuple[Node, ...]) -> Node:
        mask, *data = args[3:]
        if is_const(mask, 0):
            return self.const(32, 0)
        if Pass.ADDRESSES not in self._passes:
            return self.again(node, args)
        has_strides = Pass.STRIDES in self._passes
        form, address = taken_apart(node, args, self._predictor)
        if Pass.LOOPS in self._passes and not data and may_walk(form):
            form = form._replace(stride=None)
        elif self._is_affine:
            if has_strides and (access := self._accesses.at_affine(form, address, mask, data)):
                return access
            address = address._replace(high=self.affine.settled(address.high))
        form = form if has_strides else form._replace(stride=None)
        return self._accesses.strided(form, address, mask, data) or checked_access(form, address, mask, data)

    def gains_by_skipping(self, is_long: bool, is_narrow: bool) -> bool:
        """After a short block, an affine value is predicted to have reached the idle lanes too."""
        has_paths = any(node.op.kind is Kind.ACCESS and node.op in ops.FAULTING for node in self.nodes)
        written = (node.args[0] for node in self.nodes if node.op is ops.PUT and node.varying)
        if not has_paths and not is_narrow:
            return False
        return is_long or all(self._predictor[value].row_stride is None for value in written)

    def limit(self, mask: Node, skips: bool) -> None:
        if mask.op is not ops.CONST:
            statement = Node.statement(ops.COMPACT, mask.address, mask, imm=skips)
            self.nodes.insert(self.nodes.index(mask) + 1, statement)


def rewritten(demand: BlockDemand, predictions: Registers, passes: Passes, launch: Launch) -> Block:
    block, new = demand.block, dict[Node, Node]()
    if demand.touches_registers:
        passes -= Speculation.NONE.value | {Pass.LOOPS}
    if launch.seed:  # then atomics draw random numbers, alike in both engines
        passes -= {Pass.UPDATES}
    limiting = limiting_mask(block) if Pass.COMPACTION in passes else None
    if not is_a_loop(block) or (limiting and predictions.get(Register.EXEC, UNKNOWN).value != WORD):
        passes -= {Pass.LOOPS}
    if Pass.LOOPS in passes:
        limiting = None
    may_guard = Pass.STRIDES in passes
    inductions = inductions_of(demand, predictions if may_guard else {}) if Pass.LOOPS in passes else []
    with _Rewriter(demand, predictions, passes, launch.lds_bytes) as rewriter:
        advanced = {
            register: value.node
            for each in inductions
            for register, value in each.values(get_scalar(each.total)).items()
        }
        for node in block.nodes:
            rewriter.address = node.address
            if node.op is ops.LEAVE:
                for each in inductions:
                    each.take_step(lambda step: rewriter.affine.if_uniform(new[step]))
                rewriter.flush()
            if node in demand.replacements:
                new[node] = new[demand.replacements[node]].named_like(node)
            elif (node.op is ops.GET or node.op is ops.PUT) and node.imm in advanced:
                new[node] = advanced[node.imm].named_like(node)
            elif node in demand.demands:
                new[node] = rewriter.rewrite(node, tuple([new[arg] for arg in node.args])).named_like(node)
        is_narrow = math.prod(launch.group_size[axis] for axis in range(3)) <= LANES // 2
        may_skip = Pass.COMPACTION in passes and rewriter.gains_by_skipping(bool(limiting), is_narrow)
        skipping = skipping_mask(block) if may_skip else None
        if (mask := limiting or skipping) and mask in new:
            rewriter.limit(new[mask], bool(skipping))
        *nodes, leave = rewriter.guards.arranged()
    whole = replace(block, nodes=[*with_rows_tracked(nodes, rewriter.affine.rows_after(nodes)), leave])
    return repeated(whole, inductions, may_guard) if Pass.LOOPS in passes else whole
