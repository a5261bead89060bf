"""Encodes a block for the interpreter.

A micro-op is 32-bit words: its form's number, its immediates, where its results go, where its operands
are. A place that is not negative is an offset in the wavefront, so registers are used where they lie;
a negative one counts back from the end of the worker's temporaries.
"""

from array import array
from collections.abc import Iterator
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind, Op
from fastgcn.machine.layouts import register_offset
from fastgcn.machine.memory import WINDOWS, Access, Action, Space, access_code
from fastgcn.machine.registers import LANES

SLOT_BYTES = 8 * LANES
_SIZES = (1, 2, 4, 8, 12, 16)
_SCALAR_LOAD_DWORDS = range(1, 17)
_WORD = 0xFFFFFFFF


class Form(NamedTuple):
    """One handler of the interpreter. `detail` is an Access, a count of dwords or, for a copy, "spread"."""

    op: Op
    width: int = 0
    varying: bool = False
    detail: Access | int | str | None = None


SET_ENVIRONMENT = Form(ops.CONST)


def _forms(op: Op) -> Iterator[Form]:
    if op.kind in (Kind.LANEWISE, Kind.FLOAT):
        yield from (Form(op, width, varying) for width in op.widths for varying in (False, True))
    elif op.kind is Kind.ACCESS:
        yield from (Form(op, detail=Access(space, size)) for space in Space for size in _SIZES)
    elif op is ops.SCALAR_LOAD:
        yield from (Form(op, detail=dwords) for dwords in _SCALAR_LOAD_DWORDS)
    elif op.kind is not Kind.STRUCTURE:
        yield Form(op)


FORMS = [
    SET_ENVIRONMENT,
    *(Form(ops.CONST, width, varying) for width in (1, 32, 64) for varying in (False, True)),
    *(Form(ops.COPY, width, True, "spread") for width in (1, 32, 64)),
    *(form for op in ops.ALL if op not in ops.JIT_ONLY for form in _forms(op)),
]
_NUMBERS: dict[tuple[object, ...], int] = {form: number for number, form in enumerate(FORMS)}


def operand_is_uniform(form: Form, index: int) -> bool:
    """Whether the handler takes this operand as one value, and not as a row."""
    if form.op.kind in (Kind.LANEWISE, Kind.FLOAT):
        return not form.varying
    is_window_limit = index == 2 and isinstance(form.detail, Access) and form.detail.space < WINDOWS
    return is_window_limit or form.op.operands[index].endswith("u")


def result_count(form: Form) -> int:
    if form.op is ops.LOAD and isinstance(form.detail, Access):
        return form.detail.dwords
    if isinstance(form.detail, int):
        return form.detail
    return 2 if form.op is ops.ATOMIC else int(bool(form.op.result))


class _Encoder:
    def __init__(self, nodes: list[Node]) -> None:
        self.words: list[int] = []
        self.weight = 0
        self._last_use = {arg: node for node in nodes for arg in node.args}
        self._parts = {(node.args[0], node.imm): node for node in nodes if node.op is ops.PART}
        self._places: dict[Node, int] = {}
        self._rows: dict[Node, int] = {}  # uniform values that were spread over all lanes
        self._free: list[int] = []
        self._slots = 0
        self._environment = None
        for node, following in zip(nodes, [*nodes[1:], None], strict=True):
            self._encode(node, following)

    def _allocate(self) -> int:
        if self._free:
            return self._free.pop()
        self._slots += 1
        return -self._slots * SLOT_BYTES

    def _release(self, node: Node) -> None:
        for place in (self._places.pop(node, 0), self._rows.pop(node, 0)):
            if place < 0:
                self._free.append(place)

    def _fill(self, node: Node, place: int, varying: bool) -> int:
        """Copy a value to a place, as a row if `varying`."""
        if node.op is ops.CONST:
            self.words += (_NUMBERS[ops.CONST, node.width, varying, None], node.imm, node.imm >> 32, place)
        else:
            detail = "spread" if varying and not node.varying else None
            self.words += (_NUMBERS[ops.COPY, node.width, varying, detail], place, self._places[node])
        self.weight += 2 if varying else 1
        return place

    def _operand(self, node: Node, uniform: bool) -> int:
        known = self._places if uniform or node.varying else self._rows
        if node not in known:
            known[node] = self._fill(node, self._allocate(), not uniform)
        return known[node]

    def _encode(self, node: Node, following: Node | None) -> None:
        op = node.op
        if op is ops.GET:
            self._places[node] = register_offset(node.imm)
        elif op is ops.PUT:
            if self._places.get(node.args[0]) != register_offset(node.imm):
                self._fill(node.args[0], register_offset(node.imm), node.varying)
        elif op is ops.MATRIX:
            self._encode_matrix(node)
        elif op in ops.PROBES:
            self._encode_probe(node)
        elif op.kind is not Kind.STRUCTURE:
            self._encode_operation(node, following)
        for arg in node.args:
            if self._last_use[arg] is node:
                self._release(arg)

    def _encode_operation(self, node: Node, following: Node | None) -> None:
        op, immediates = node.op, []
        lanewise = op.kind is Kind.LANEWISE or op.kind is Kind.FLOAT
        if lanewise:
            form = Form(op, node.args[op.generic].width if op.generic >= 0 else 0, node.varying)
            operands = [self._operand(arg, not node.varying) for arg in node.args]
            self.weight += 3 if node.varying else 1
        else:
            form = Form(op, detail=node.imm if op.kind is Kind.ACCESS or op is ops.SCALAR_LOAD else None)
            operands = [self._operand(arg, operand_is_uniform(form, at)) for at, arg in enumerate(node.args)]
            self.weight += 20 if node.varying and op.kind is not Kind.SOURCE else 2
            if op in ops.FAULTING:
                immediates.append(node.address)
            if op is ops.ATOMIC or op is ops.REQUIRE:
                immediates.append(access_code(node.imm, Action.ATOMIC) if op is ops.ATOMIC else node.imm)
        if op.kind is Kind.FLOAT and node.imm != self._environment:
            self._environment = node.imm
            self.words += (_NUMBERS[SET_ENVIRONMENT], node.imm)

        if lanewise and following and _stores_in_place(following, node) and self._last_use[node] is following:
            results = [self._places.setdefault(node, register_offset(following.imm))]
        elif op.result.startswith("parts"):
            results = self._allocate_parts(node, result_count(form))
        else:
            results = [self._places.setdefault(node, self._allocate())] if op.result else []
        self.words += (_NUMBERS[form], *immediates, *results, *operands)

    def _allocate_parts(self, node: Node, count: int) -> list[int]:
        places = [self._allocate() for _ in range(count)]
        for index, place in enumerate(places):
            if part := self._parts.get((node, index)):
                self._places[part] = place
            else:
                self._free.append(place)
        return places

    def _encode_matrix(self, node: Node) -> None:
        """Its immediates are the product's number and a count of places. It adds no weight, since
        compiling would not make it faster."""
        operands = [self._operand(arg, False) for arg in node.args]
        places = [*self._allocate_parts(node, node.imm.result_rows), *operands]
        self.words += (_NUMBERS[Form(ops.MATRIX)], node.imm.number, len(places), *places)

    def _encode_probe(self, node: Node) -> None:
        """After its immediates and its three words come two counted lists: the rows it takes and gives."""
        slot, code, results = node.imm
        operands = [self._operand(arg, position < 3) for position, arg in enumerate(node.args)]
        self.words += (_NUMBERS[node.op, 0, False, None], slot, code, code >> 32, *operands[:3])
        self.words += (len(operands) - 3, *operands[3:], results, *self._allocate_parts(node, results))
        self.weight += 2


def _stores_in_place(put: Node, value: Node) -> bool:
    return put.op is ops.PUT and put.args[0] is value and put.varying == value.varying


def encode(block: Block) -> tuple["array[int]", int]:
    """The micro-ops, and their weight: roughly nanoseconds for one pass."""
    encoder = _Encoder(block.nodes)
    return array("I", [word & _WORD for word in encoder.words]), encoder.weight
