"""Builds one block, folding constants, sharing equal values and keeping registers in SSA form."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

from fastgcn.ir import ops
from fastgcn.ir.float_rules import FloatRules
from fastgcn.ir.nodes import Block, Node, Origin
from fastgcn.ir.ops import CONST, Kind, Op
from fastgcn.ir.passes import order_writes, without_dead
from fastgcn.ir.simplify import COMMUTATIVE, FOLDS, RULES, SYMMETRIC, over_choice
from fastgcn.machine.host import PORTABLE, HostTarget
from fastgcn.machine.keys import address_of
from fastgcn.machine.registers import VECTOR

_CURRENT: ContextVar[Builder] = ContextVar("builder")
current = _CURRENT.get
_REMARKING = ContextVar("remarking", default=False)
wants_remarks = _REMARKING.get

_PURE = (Kind.LANEWISE, Kind.FLOAT, Kind.SOURCE, Kind.BALLOT, Kind.ACROSS)
_PASS_ON = {ops.SELECT: 1, ops.LOW: 0}  # the operand that a written value is made of
_RESULT_WIDTHS = {op.result: 0 for op in ops.ALL} | {"1": 1, "32": 32, "64": 64, "32u": 32, "64u": 64}
_BY_LANE = (Kind.LANEWISE, Kind.FLOAT)


@contextmanager
def with_remarks() -> Iterator[None]:
    """Blocks that are built inside keep their `effects.remark`s."""
    token = _REMARKING.set(True)
    try:
        yield
    finally:
        _REMARKING.reset(token)


class Builder:
    """Inside `with Builder(key):`, symbolic values record their operations here."""

    def __init__(self, key: int, host: HostTarget = PORTABLE) -> None:
        self.key, self.host = key, host
        self.address = address_of(key)
        self.float_rules = {16: FloatRules(), 32: FloatRules(), 64: FloatRules()}
        self.nodes: list[Node] = []
        self.quiet: set[tuple[int, Node]] = set()  # floats, with their size, that are no signalling NaNs
        self.approximate: list[int] = []
        self._origins: list[Origin] = []
        self._known: dict[tuple[Any, ...], Node] = {}
        self._read: dict[int, Node] = {}
        self._written: dict[int, Node] = {}

    def __enter__(self) -> Self:
        self._token = _CURRENT.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _CURRENT.reset(self._token)

    def begin(self, origin: Origin) -> None:
        """What follows belongs to this instruction."""
        self._origins.append(origin)
        self.address = origin.address

    def _append(self, op: Op, width: int, varying: bool, args: tuple[Node, ...], imm: Any) -> Node:
        node = Node(op, width, varying, args, imm, self.address)
        self.nodes.append(node)
        return node

    def const(self, width: int, bits: int) -> Node:
        bits &= (1 << width) - 1
        node = self._known.get((width, bits))
        if node is None:
            node = self._known[width, bits] = self._append(CONST, width, False, (), bits)
        return node

    def apply(self, op: Op, *args: Node, imm: Any = None) -> Node:
        """A pure operation."""
        key = (op, args, imm)
        node = self._known.get(key)
        if node is None:
            node = self._known[key] = self._simplified(op, args, imm)
        return node

    def _simplified(self, op: Op, args: tuple[Node, ...], imm: Any) -> Node:
        width = args[op.generic].width if op.result == "T" else _RESULT_WIDTHS[op.result]
        varying, constant = False, True
        for arg in args:
            varying |= arg.varying
            constant &= arg.op is CONST
        if constant and op in FOLDS:
            return self.const(width, FOLDS[op](args[0].width, *[arg.imm for arg in args]))
        if not constant and op in COMMUTATIVE and args[0].op is CONST:
            return self.apply(op, args[1], args[0])
        if op in SYMMETRIC and (swapped := self._known.get((op, args[::-1], imm))):
            return swapped
        is_choice = varying and (args[0].op is ops.SELECT or args[-1].op is ops.SELECT)
        if is_choice and (simpler := over_choice(self, op, args)):
            return simpler
        if op in RULES and (simpler := RULES[op](self, *args)):
            return simpler
        if op.kind not in _BY_LANE:
            varying = not op.result.endswith("u")
        return self._append(op, width, varying, args, imm)

    def perform(self, op: Op, *args: Node, imm: Any = None) -> Node:
        """An operation that keeps its place among the others of its kind."""
        for arg, operand in zip(args, op.operands, strict=False):
            assert not (arg.varying and operand.endswith("u")), f"{op} needs a uniform operand"
        if op in ops.TOUCH_REGISTERS:
            self.flush()
        varying = op.kind is Kind.ACCESS or op.result in ("32", "parts")
        return self._append(op, _RESULT_WIDTHS[op.result], varying, args, imm)

    def again(self, node: Node, args: tuple[Node, ...]) -> Node:
        """Another block's operation, on operands from this one."""
        if node.op is CONST:
            return self.const(node.width, node.imm)
        if node.op is ops.COPY:
            return args[0]
        if node.op.kind in _PURE and node.op is not ops.MATRIX:  # which has only one set of parts
            return self.apply(node.op, *args, imm=node.imm).named_like(node)
        return self._append(node.op, node.width, node.varying, args, node.imm).named_like(node)

    def parts(self, node: Node, count: int) -> list[Node]:
        return [self._append(ops.PART, 32, node.varying, (node,), index) for index in range(count)]

    def get(self, register: int) -> Node:
        return self._written.get(register) or self._read.get(register) or self._initial(register)

    def _initial(self, register: int) -> Node:
        node = self._read[register] = self._append(ops.GET, 32, register >= VECTOR, (), register)
        node.register = register
        return node

    def put(self, register: int, value: Node) -> None:
        assert value.width == 32
        assert register >= VECTOR or not value.varying, "a scalar register needs a uniform value"
        self._written[register] = value
        while value.register is None:
            value.register = register
            if value.op in _PASS_ON:
                value = value.args[_PASS_ON[value.op]]

    def flush(self) -> None:
        """Store the registers written so far."""
        changed = {reg: value for reg, value in self._written.items() if value is not self._read.get(reg)}
        for register, value in changed.items():
            if value.op is ops.GET and value.imm in changed:
                changed[register] = self._append(ops.COPY, 32, value.varying, (value,), None)
        for register, value in changed.items():
            self._append(ops.PUT, 0, register >= VECTOR, (value,), register)
        self._read.clear()
        self._written.clear()

    def finish(self, next_key: Node, successors: tuple[int, ...] | None) -> Block:
        self.flush()
        self.perform(ops.LEAVE, next_key)
        return Block(self.key, self._arranged(), self._origins, successors, tuple(self.approximate))

    def _arranged(self) -> list[Node]:
        return order_writes(self.nodes)


class InstructionBuilder(Builder):
    """Has each instruction store what it writes, and the next read it back. No engine can run that."""

    def begin(self, origin: Origin) -> None:
        unchanged = {register: read for register, read in self._read.items() if register not in self._written}
        self.flush()
        self._read = unchanged
        super().begin(origin)

    def _arranged(self) -> list[Node]:
        return without_dead(self.nodes)
