"""Encodes a block for the interpreter, as `layout.py` describes."""

import ctypes
from array import array
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from fastgcn.interpreter.forms import (
    BITWISE,
    FORMS,
    SET_ENVIRONMENT,
    UNORDERED_OPERANDS,
    Expression,
    Form,
    Leaf,
    Statement,
    is_lanewise,
    leaves_of,
    result_of,
)
from fastgcn.interpreter.layout import SPACING_BYTES, TEMPORARIES_MIDDLE, Base, Header
from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.ops import CONST, GET, PART, PUT
from fastgcn.machine.layouts import register_offset
from fastgcn.machine.memory import WINDOWS, Action, access_code
from fastgcn.machine.registers import LANES

_WORD, _WIDE_WORD = (1 << 32) - 1, (1 << 64) - 1
_FORMS = {form: form for form in FORMS}  # plain numbers find the one that has leaves
_LANEWISE = frozenset(filter(is_lanewise, ops.ALL))
_FIRST_CONSTANT = Header.END + Base.MICROCODE
_offset_of = cache(register_offset)
_ACTIONS = {ops.LOAD: Action.LOAD, ops.STORE: Action.STORE, ops.UPDATE: Action.ATOMIC}
_ALIASES = {ops.LANES: 0, ops.BALLOT: 0, ops.LOW: 0, ops.HIGH: 4}  # with their offsets
_SLOW = (ops.FDIV, ops.SQRT, ops.TO_SIGNED, ops.TO_UNSIGNED)
# Roughly nanoseconds.
_BLOCK_WEIGHT, _WORD_WEIGHT, _ROW_WEIGHT, _ACCESS_WEIGHT, _LANE_BY_LANE_WEIGHT = 10, 2, 4, 12, 80


class Handlers(NamedTuple):
    """Where the interpreter is in this process."""

    entry: int
    words: Mapping[Form, int]  # the first of a micro-op

    @classmethod
    def at(cls, entry: int, table: int) -> "Handlers":
        """`table` is the address of their addresses."""
        addresses = (ctypes.c_int64 * len(FORMS)).from_address(table)
        distances = (address - entry & _WORD for address in addresses)
        return cls(entry, dict(zip(FORMS, distances, strict=True)))


class Microcode(NamedTuple):
    words: "array[int]"
    weight: int  # roughly nanoseconds for one pass
    side_exit: "Microcode | None"

    @property
    def address(self) -> int:
        return self.words.buffer_info()[0]


class _Choice(NamedTuple):
    """A form, and for each of its operands the node's that it is and whether it takes that as a row."""

    form: Expression
    operands: list[tuple[int, bool]]
    weight: int


def _choose(form: Expression, swapped: bool = False) -> _Choice:
    leaves = list(leaves_of(form))
    rows = [leaf.width // 32 for leaf in (*leaves, result_of(form)) if leaf.is_varying]
    weight = _ROW_WEIGHT * max(*rows, 1) * (3 if form[0] in _SLOW else 1) if rows else _WORD_WEIGHT
    order = (1, 0) if swapped else range(len(leaves))
    operands = [(at, leaf.is_varying) for at, leaf in zip(order, leaves, strict=True)]
    return _Choice(form, operands, weight + len(leaves) // 4)


@cache
def _choice_for(expression: Expression) -> _Choice:
    """For a fused form, or an operation with the leaves that a node has."""
    op, *operands = expression
    if op in BITWISE and operands[0] in (Leaf.BIT, Leaf.MASK):
        return _choose((BITWISE[op], *[Leaf.WIDE_WORD] * len(operands)))
    if form := _FORMS.get(expression):
        return _choose(form)
    if op in UNORDERED_OPERANDS and (form := _FORMS.get((op, *operands[::-1]))):
        return _choose(form, swapped=True)
    return _choose((op, *(Leaf(Leaf(leaf).width + 1) for leaf in operands)))


def is_alias(node: Node) -> bool:
    """Whether it takes no micro-op, since it lies where its operand does."""
    return node.op in _ALIASES and (not node.varying or node.op is ops.LANES)


def _computed_in_place(nodes: list[Node], last_use: dict[Node, Node]) -> dict[Node, int]:
    """The values that go straight to their registers, each with that place."""
    puts = Counter([node.imm for node in nodes if node.op is PUT])
    may_stay = ops.TOUCH_REGISTERS.isdisjoint([node.op for node in nodes])
    homes, latest = {}, None
    for node in nodes:
        op = node.op
        if op is PUT:
            value = node.args[0]
            source = value.args[0] if value.op is PART else value
            fits = source is latest and (value.varying == node.varying or value.width == 1)
            if fits and (last_use[value] is node or (may_stay and puts[node.imm] == 1)):
                homes[value] = _offset_of(node.imm)
        elif op is not PART and op is not CONST:
            latest = node
    return homes


class _Encoder:
    def __init__(self, nodes: list[Node], handlers: Handlers) -> None:
        self.words: list[int] = []
        self.constants: dict[int, int] = {}  # their places
        self.weight, self.commit = _BLOCK_WEIGHT, 0
        self._handlers = handlers.words
        self._last_use = last_use = {arg: node for node in nodes for arg in node.args}
        self._parts = {(node.args[0], node.imm): node for node in nodes if node.op is PART}
        self._homes = _computed_in_place(nodes, last_use)
        self._places: dict[Node, int] = {}
        self._temporary_rows: dict[Node, int] = {}  # of varying values, and of uniform ones that were spread
        self._spacings: dict[tuple[Node, ...], int] = {}
        self._free: dict[int, list[int]] = {32: [], 64: []}
        self._lowest_word = self._highest_row = int(Base.TEMPORARIES)
        self._environment: int | None = None
        for node in nodes:
            op = node.op
            if op is GET:
                self._places[node] = _offset_of(node.imm)
            elif op is CONST:
                self._places[node] = self._constant(node.imm if node.width > 1 else -node.imm & _WIDE_WORD)
            elif op is PUT:
                self._put(node)
            elif op in _ALIASES and is_alias(node):
                self._places[node] = self._places[node.args[0]] + _ALIASES[op]
            elif op in _LANEWISE:
                self._lanewise(node, (op, *[arg.width + arg.varying for arg in node.args]), node.imm)
            elif op is ops.FUSED:
                self._lanewise(node, *node.imm)
            elif op is not PART:
                self._statement(node)
                self._release_operands(node)
        assert max(self._highest_row, -self._lowest_word) < TEMPORARIES_MIDDLE // 2

    def _constant(self, bits: int) -> int:
        return self.constants.setdefault(bits, _FIRST_CONSTANT + 8 * len(self.constants))

    def _new_word(self, size: int = 8) -> int:
        self._lowest_word -= size
        return self._lowest_word & _WORD

    def _new_row(self, width: int) -> int:
        if free := self._free[width]:
            return free.pop()
        self._highest_row += width * LANES // 8
        return self._highest_row - width * LANES // 8

    def _result(self, node: Node) -> int:
        place = self._homes.get(node)
        if place is None:
            if node.varying and node.width > 1:
                place = self._temporary_rows[node] = self._new_row(node.width)
            else:
                place = self._new_word()
        self._places[node] = place
        return place

    def _release_operands(self, node: Node) -> None:
        for arg in node.args:
            if arg in self._temporary_rows and self._last_use[arg] is node:
                self._free[arg.width].append(self._temporary_rows.pop(arg))

    def _spread(self, node: Node, place: int) -> int:
        self.words += (self._handlers[Statement(ops.COPY, node.width)], place, self._places[node])
        self.weight += _ROW_WEIGHT
        return place

    def _operand(self, node: Node, as_row: bool) -> int:
        return self._row(node) if as_row and not node.varying else self._places[node]

    def _row(self, node: Node) -> int:
        """For a uniform value. A bit is a mask as it is."""
        if node.width == 1:
            return self._places[node]
        if node not in self._temporary_rows:
            self._temporary_rows[node] = self._spread(node, self._new_row(node.width))
        return self._temporary_rows[node]

    def _put(self, node: Node) -> None:
        (value,), place = node.args, _offset_of(node.imm)
        if node.varying and not value.varying:
            self._spread(value, place)
        elif self._places[value] != place:
            choice = _choice_for((ops.COPY, value.width + value.varying))
            self.words += (self._handlers[choice.form], place, self._places[value])
            self.weight += choice.weight
        self._release_operands(node)

    def _lanewise(self, node: Node, expression: Expression, environment: int | None) -> None:
        form, order, weight = _choice_for(expression)
        args, places = node.args, self._places
        operands = [
            self._row(args[at]) if as_row and not args[at].varying else places[args[at]]
            for at, as_row in order
        ]
        if environment is not None and environment != self._environment:
            self._environment = environment
            self.words += (self._handlers[SET_ENVIRONMENT], environment)
        self._release_operands(node)  # first, since a lane's result may replace its operands
        self.words += (self._handlers[form], self._result(node), *operands)
        self.weight += weight

    def _statement(self, node: Node) -> None:
        op = node.op
        if op in _ACTIONS:
            self._access(node)
        elif op is ops.MATRIX:
            self._matrix(node)
        elif op in ops.PROBES:
            self._probe(node)
        elif op is ops.FINISH:
            self.words += (self._handlers[Statement(op)], self._places[node.args[0]], *node.imm)
        elif op is ops.GUARD:
            self.words += (self._handlers[Statement(op)], self._places[node.args[1]])
            self.weight += _WORD_WEIGHT
        elif op is ops.COMMIT:
            self.commit = len(self.words)
        elif op not in (ops.SIDE_EXIT, ops.TRACK_ROWS, ops.REMARK):
            self._operation(node)

    def _operation(self, node: Node) -> None:
        op, size = node.op, node.imm if node.op is ops.SCALAR_LOAD else 0
        kinds = zip(node.args, op.operands, strict=True)
        operands = [self._operand(arg, not kind.endswith("u")) for arg, kind in kinds]
        immediates = [node.address] if op in ops.FAULTING else []
        if op is ops.ATOMIC or op is ops.REQUIRE:
            immediates.append(access_code(node.imm, Action.ATOMIC) if op is ops.ATOMIC else node.imm)
        if op.result.startswith("parts"):
            results = self._results(node, size or 2)
        else:
            results = [self._result(node)] if op.result else []
        self.words += (self._handlers[Statement(op, size)], *immediates, *results, *operands)
        is_lane_by_lane = node.varying and op in (ops.ATOMIC, ops.PERMUTE, ops.SCATTER)
        self.weight += _LANE_BY_LANE_WEIGHT if is_lane_by_lane else _ROW_WEIGHT

    def _results(self, node: Node, count: int) -> list[int]:
        """For an operation with parts. They never replace its operands, which it may read again."""
        operands, places, unused = [self._places.get(arg) for arg in node.args], [], []
        for index in range(count):
            if part := self._parts.get((node, index)):
                if self._homes.get(part, -1) in operands:
                    del self._homes[part]
                places.append(self._result(part))
            elif node.varying:
                places.append(self._new_row(32))
                unused.append(places[-1])
            else:
                places.append(self._new_word())
        self._free[32] += unused
        return places

    def _access(self, node: Node) -> None:
        """Accesses that differ only in their base share the micro-op that finds their lanes' spacing."""
        op, access, (base, low, high, mask, *data) = node.op, node.imm, node.args
        in_window = access.space < WINDOWS
        lanes = (self._operand(low, True), self._operand(high, not in_window), self._places[mask])
        operands = [self._places[base], *lanes, *(self._operand(dword, True) for dword in data)]
        if op is ops.UPDATE:
            self.weight += _LANE_BY_LANE_WEIGHT
        else:
            key = (low, mask) if in_window else (low, high, mask)
            if key not in self._spacings:
                self._spacings[key] = place = self._new_word(SPACING_BYTES)
                self.words += (self._handlers[Statement(ops.SPACING, 0, in_window)], place, *lanes)
                self.weight += 2 * _ROW_WEIGHT
            operands.append(self._spacings[key])
            self.weight += _ACCESS_WEIGHT * access.dwords
        results = self._results(node, access.dwords) if op is ops.LOAD else ()
        handler = self._handlers[Statement(op, access.size, in_window, access.atomic)]
        self.words += (handler, node.address, access_code(access, _ACTIONS[op]), *results, *operands)

    def _matrix(self, node: Node) -> None:
        """Its immediates are the product's number and a count of places. It adds no weight, since
        compiling would not make it faster."""
        operands = [self._operand(arg, True) for arg in node.args]
        places = [*self._results(node, node.imm.result_rows), *operands]
        self.words += (self._handlers[Statement(ops.MATRIX)], node.imm.number, len(places), *places)

    def _probe(self, node: Node) -> None:
        """After its immediates and its three words come two counted lists: the rows it takes and gives."""
        slot, code, results, _ = node.imm
        operands = [self._operand(arg, position >= 3) for position, arg in enumerate(node.args)]
        self.words += (self._handlers[Statement(node.op)], slot, code & _WORD, code >> 32, *operands[:3])
        self.words += (len(operands) - 3, *operands[3:], results, *self._results(node, results))
        self.weight += 2 * _WORD_WEIGHT


def encode(
    nodes: list[Node], handlers: Handlers, side_exit: Microcode | None = None, needs_all_lanes: bool = False
) -> Microcode:
    """If the nodes have guards, or need EXEC to be full, `side_exit` runs the block where that fails."""
    encoder = _Encoder(nodes, handlers)
    start = Header.END + 8 * len(encoder.constants)
    commit, other = (start + 4 * encoder.commit, side_exit.address) if side_exit else (0, 0)
    header = (handlers.entry, start, commit, other, needs_all_lanes)
    words = array("I", array("Q", [*header, *encoder.constants]).tobytes())
    words.extend(encoder.words)
    return Microcode(words, encoder.weight, side_exit)
