"""Turns guesses into assumptions that a compiled block tests before it changes anything.

If a test fails, the interpreter runs the block instead. What follows the tests can then be straight-line
code with no way out: constants are folded, rare cases left out, and accesses made without any check.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from fastgcn.engine.optimiser.indexing import Address, Indexed, split_constant
from fastgcn.ir import ops
from fastgcn.ir.builder import current
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import Kind
from fastgcn.ir.passes import order_writes
from fastgcn.ir.state import get_pair
from fastgcn.ir.values import U32, U64, Bit, ballot, lanes, pack
from fastgcn.machine.memory import WINDOWS, Space
from fastgcn.machine.registers import Register

_REPEATABLE = (ops.LOAD, ops.SPACED_LOAD, ops.SCALAR_LOAD, ops.SPACING, ops.REACH)
_MAX_STRIDE, _MAX_OFFSET = 1 << 20, 1 << 20  # bytes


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


def _varying_source(node: Node) -> list[Node]:
    """A chain of operations, each with one varying operand, from the innermost value out to `node`."""
    chain = [node]
    while chain[0].op.kind is Kind.LANEWISE and len(sources := {a for a in chain[0].args if a.varying}) == 1:
        if (source := sources.pop()).width != 32:
            break
        chain.insert(0, source)
    return chain


class Speculation:
    """Works beside the builder that a block is being rebuilt with."""

    def __init__(self) -> None:
        self._build = current()
        self._early: set[Node] = set()  # what can be computed before anything is changed
        self._seen, self._has_changed_memory = 0, False
        self._wrong_bits = U32(0)
        self._surprises: dict[Node, Bit] = {}  # by the mask of the lanes that count
        self._shared: dict[tuple[object, ...], Node] = {}

    def _is_early(self, *nodes: Node) -> bool:
        for node in self._build.nodes[self._seen :]:
            if node.op.kind in (Kind.ACCESS, Kind.EFFECT):
                self._has_changed_memory |= node.op not in _REPEATABLE
                if self._has_changed_memory and node.op not in (ops.SPACING, ops.REACH):
                    continue
            if self._early.issuperset(node.args):
                self._early.add(node)
        self._seen = len(self._build.nodes)
        return self._early.issuperset(nodes)

    def constant(self, register: Node, value: int) -> Node:
        """A vector register is assumed to hold it only in the lanes that are active at the start."""
        if register.varying:
            self.ruled_out((U32.of(register) != value).node, lanes(get_pair(Register.EXEC)).node)
        else:
            self._wrong_bits |= U32.of(register) ^ value
        return U32(value).node

    def ruled_out(self, bit: Node, active: Node) -> Node | None:
        """False, if it can be assumed so in the active lanes."""
        if not self._is_early(bit, active):
            return None
        self._surprises[active] = self._surprises.get(active, Bit(0)) | Bit.of(bit)
        return Bit(0).node

    def spaced(self, form: Indexed, address: Address, mask: Node, data: list[Node]) -> Node | None:
        """An access whose lanes are assumed to have the stride that was guessed, and to be in bounds."""
        stride, build = form.stride, self._build
        if stride is None or not 0 <= stride << form.shift <= _MAX_STRIDE or not address.index.varying:
            return None
        if not self._is_early(*address):
            return None
        masks = [
            U64.of(bit.args[0]) for bit in _conjuncts(mask) if bit.op is ops.LANES and self._is_early(bit)
        ]
        active = reduce(U64.__and__, masks, U64(-1)).node
        if form.space < WINDOWS:
            addend, offset = split_constant(U32(U64.of(address.base)).node, _MAX_OFFSET)
            base, steady, limit = U64(0).node, U32(0).node, address.high
        else:
            base, offset = split_constant(address.base, _MAX_OFFSET)
            steady, *derived = _varying_source(address.high)
            high = build.apply(ops.READ_LANE, steady, build.apply(ops.TRAILING_ZEROS, active))
            for node in derived:
                high = build.apply(node.op, *(high if arg.varying else arg for arg in node.args))
            base, limit, addend = (U64.of(base) + pack(0, U32.of(high))).node, U32(0).node, address.addend

        spacing = self._once(ops.SPACING, (address.index, steady, active), (), stride)
        reach = Reach(form.space, form.shift, form.signed, stride, False, offset, offset)
        host = self._once(ops.REACH, (spacing, base, addend, limit), form[:1] + form[2:4], reach)
        reach = host.imm
        reach.first, reach.end = min(reach.first, offset), max(reach.end, offset + form.size)
        reach.writing |= bool(data)
        spaced = Spaced(form.space, form.size, form.shift, stride, offset)
        if data:
            return build.perform(ops.SPACED_STORE, spacing, host, mask, *data, imm=spaced)
        return build.perform(ops.SPACED_LOAD, spacing, host, imm=spaced)

    def _once(self, op: ops.Op, args: tuple[Node, ...], details: tuple[object, ...], imm: object) -> Node:
        key = (op, args, details, imm if op is ops.SPACING else None)
        if key not in self._shared:
            self._shared[key] = self._build.perform(op, *args, imm=imm)
        return self._shared[key]

    def arranged(self) -> list[Node]:
        """The block's nodes, with the tests and all that they need in front."""
        build = self._build
        body = len(build.nodes)
        surprises = U64(0)
        for active, bits in self._surprises.items():
            surprises |= ballot(bits & Bit.of(active))
        tests = [test.node for test in (self._wrong_bits == 0, surprises == 0) if test.constant != 1]
        guards = [*self._shared.values(), *(build.perform(ops.ASSUME, test) for test in tests)]
        if not guards:
            return order_writes(build.nodes[:body])

        ahead = set(guards)
        for node in reversed(build.nodes):
            if node in ahead:
                ahead.update(node.args)
        ahead.update(node for node in build.nodes if node.op is ops.PART and node.args[0] in ahead)
        start, commit = (Node(op, 0, False, (), build.site, 0) for op in (ops.SPECULATE, ops.COMMIT))
        front = _by_rounds([node for node in build.nodes if node in ahead])
        rest = [node for node in build.nodes[:body] if node not in ahead]
        return order_writes([start, *front, commit, *rest])


def _by_rounds(nodes: list[Node]) -> list[Node]:
    """A test of whole rows ends a loop over the lanes, so let as many as can be follow the same loop."""
    rounds: dict[Node, int] = {}
    for node in nodes:
        latest = max((rounds[arg] for arg in node.args), default=0)
        if node.op in (ops.SPACING, ops.READ_LANE, ops.ASSUME):
            latest |= 1
        elif node.varying:
            latest += latest & 1
        rounds[node] = latest
    return sorted(nodes, key=rounds.__getitem__)
