"""Writes one block as a Python function, with each statement under the instruction that it came from."""

from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Effect, Kind
from fastgcn.ir.printer import keywords, literal
from fastgcn.jit.loop_forms import LoopForms
from fastgcn.jit.names import Names
from fastgcn.jit.opt.cfg import Length
from fastgcn.jit.schedule import Loop, schedule
from fastgcn.machine.memory import Action, access_code
from fastgcn.machine.registers import VECTOR, register_name

INDENT = "    "
# Comparisons and `>>` are unsigned.
_OPERATORS = {
    ops.ADD: "+", ops.SUB: "-", ops.MUL: "*", ops.AND: "&", ops.OR: "|", ops.XOR: "^",
    ops.SHL: "<<", ops.LSHR: ">>", ops.EQ: "==", ops.NE: "!=", ops.ULT: "<", ops.ULE: "<=",
}  # fmt: skip
_KEYWORDS = {
    ops.SCALAR_LOAD: "dwords",
    ops.REQUIRE: "complaint",
    ops.STRIDE_GUARD: "stride",
}
_OF_SCALAR_LOOP = (ops.LOOP_READ, ops.LOOP_WRITE, ops.LANE_LOAD, ops.LOOP_EXIT)
_LOOK_UP_MEMORY = ops.FAULTING | {ops.BOUNDS_GUARD, ops.BUFFERED_LOAD}
_GUARDS = ops.having(Effect.GUARDS)
_OF_WHOLE_BLOCK = ops.TERMINATORS | {ops.PUT, ops.PART, ops.COMPACT, ops.PARAMETER, ops.SIDE_EXIT, ops.COMMIT}
_OF_WHOLE_BLOCK |= {ops.COUNT, ops.TRACK_ROWS, ops.SCALAR_LOOP, ops.LOOP_WRITE, ops.LOOP_EXIT}
_OF_WHOLE_BLOCK |= {ops.PASSES, ops.UNTIL, ops.VARIABLE, ops.RECALL, ops.ASSIGN}


class Guard(NamedTuple):
    instruction: str
    statement: str


def _constant(node: Node) -> str:
    if node.width == 64:
        return "ALL" if node.imm == (1 << 64) - 1 else f"u64({literal(node.imm)})"
    return str(node.imm == 1) if node.width == 1 else literal(node.imm)


def _part_count(node: Node, used: dict[int, Node]) -> int:
    if node.op is ops.ATOMIC:
        return max(used, default=-1) + 1
    if node.op in ops.PROBES:
        return node.imm.results
    if node.op is ops.SCALAR_LOAD or node.op is ops.MATRIX:
        return node.imm if node.op is ops.SCALAR_LOAD else node.imm.result_rows
    return (node.imm.size + 3) // 4


class BlockWriter:
    def __init__(self, block: Block, length: Length, is_repeated: bool) -> None:
        items = schedule(block.nodes)
        self._names = Names(items)
        self._forms = LoopForms(length, is_repeated, self._names.in_rows, self._operand)
        nodes = [node for item in items for node in (item.nodes if isinstance(item, Loop) else [item])]
        self._parts: dict[Node, dict[int, Node]] = {}
        for part in (node for node in nodes if node.op is ops.PART):
            self._parts.setdefault(part.args[0], {})[part.imm] = part
        self._comments = {
            origin.address: f"{origin.address:#06x}  {' '.join(str(origin).split())}"
            for origin in block.origins
        }
        spoken = set(map(self._instruction_of, nodes))
        self._silent = [address for address in self._comments if address not in spoken]
        self._commented: int | None = None
        self._statement = nodes[0]
        self._in_chunk: set[Node] | None = None  # inside a loop, the values that are at hand
        self._depth = 1
        self._environment: int | None = None
        self._gapped: set[Node] = set()  # rows from loops that skip chunks, which hold anything there
        self._reads_gaps = False  # in this loop
        self._compacted_masks: Mapping[Node, str] = {}
        self._spare_rows: set[Node] = set()  # results of products, which their only user may overwrite
        self.guards = [Guard("", "an access ahead of `commit`, or a test of a scalar loop")]  # by number
        self.lines: list[str] = []
        for position, item in enumerate(items):
            if isinstance(item, Loop):
                self._write_loop(item)
            elif item.op is ops.PASSES:
                self._start_passes(item, items[position:])
            else:
                self._write(item)

    def _instruction_of(self, node: Node) -> int | None:
        """The address of the one that its statement stands under, if it has a statement and any does."""
        if node.op is ops.PUT and node.args[0] in self._names.nested:
            return node.args[0].address
        return None if node in self._names.nested or node.op in _OF_WHOLE_BLOCK else node.address

    def _line(self, text: str) -> None:
        self.lines.append(INDENT * (self._depth + (self._in_chunk is not None)) + text)

    def _comment(self, address: int | None) -> None:
        """Instructions that left no statement of their own are named once, in their places."""
        while self._silent and (address is None or self._silent[0] < address):
            self._commented = self._silent.pop(0)
            self._line(f"# {self._comments[self._commented]}")
        if address != self._commented and address in self._comments:
            self._commented = address
            self._line(f"# {self._comments[address]}")

    def _row(self, node: Node) -> str:
        return f"v[{node.imm - VECTOR}]" if node.op is ops.GET else f"{self._names[node]}_row"

    def _from_row(self, node: Node) -> str:
        """Loops differ in their chunks, so one may run lanes that an earlier one skipped."""
        value = f"{self._row(node)}[chunk]"
        return f"({self._active()} & {value})" if node.width == 1 and node in self._gapped else value

    def _active(self) -> str:
        assert self._forms.skipping
        return f"lanes({self._operand(self._forms.skipping)})"

    def _operand(self, node: Node, of_operator: bool = False) -> str:
        if node.op is ops.CONST:
            return _constant(node)
        if node in self._names.nested:
            return self._expression(node, of_operator)
        if node.varying and self._in_chunk is None:
            return self._row(node)
        if node.varying and self._in_chunk is not None and node not in self._in_chunk:
            value = self._expression(node) if node.op.kind is Kind.SOURCE else self._from_row(node)
            if self._names.uses[node] == 1:
                return value
            self._in_chunk.add(node)
            self._line(f"{self._names.give(node, self._statement, ahead=True)} = {value}")
        return self._names[node]

    def _expression(self, node: Node, of_operator: bool = False) -> str:
        op, args = node.op, node.args
        if op is ops.GET:
            return f"wave.{register_name(node.imm)}"
        if op in _OPERATORS and args[0].op is not ops.CONST:
            left, right = self._operand(args[0], True), args[1]
            if op is ops.XOR and right.op is ops.CONST and right.imm == (1 << right.width) - 1:
                return f"~{left}"
            is_number = right.op is ops.CONST and right.width > 1 and _constant(right) != "ALL"
            second = literal(right.imm) if is_number else self._operand(right, True)
            text = f"{left} {_OPERATORS[op]} {second}"
            return f"({text})" if of_operator else text
        operands = [
            str(arg.imm) if op is ops.COUNT and arg.op is ops.CONST else self._operand(arg) for arg in args
        ]
        if op in _GUARDS:
            operands[0] += f"[{len(self.guards)}]"
        elif op is ops.LANES and args[0] in self._compacted_masks:
            operands = [self._compacted_masks[args[0]]]
        function = f"loop.{op.name}" if op in _OF_SCALAR_LOOP else op.name
        return f"{function}({', '.join(self._with_immediate(node, operands))})"

    def _with_immediate(self, node: Node, operands: list[str]) -> list[str]:
        op, imm = node.op, node.imm
        if op is ops.SIDE_EXIT:
            return [f"{imm.key:#x}", *map("{}={}".format, imm.write_back, operands)]
        if op is ops.LOOP_READ or op is ops.LOOP_WRITE:
            return [*operands, f'"{imm.storage.value}"', *(str(int(number)) for number in imm.registers)]
        if op is ops.ATOMIC:
            results = _part_count(node, self._parts.get(node, {}))
            operands += [f"code={access_code(imm, Action.ATOMIC):#x}", f"results={results}"]
        elif op is ops.MATRIX:
            are_spent = self._spare_rows.issuperset(node.args[imm.addend_rows])
            operands += keywords(imm) + ["overwrites=True"] * are_spent
            parts = self._parts.get(node, {}).values()
            self._spare_rows.update(part for part in parts if self._names.uses[part] == 1)
        elif op in _KEYWORDS or op is ops.SCALAR_LOOP:
            operands.append(f"{_KEYWORDS.get(op, 'clear')}={imm}")
        elif isinstance(imm, tuple):
            operands += keywords(imm)
        return operands + [f"at={node.address:#x}"] * (op in _LOOK_UP_MEMORY)

    def _set_environment(self, environment: int | None) -> None:
        if environment not in (None, self._environment):
            self._environment = environment
            self._line(f"float_environment({environment})")

    def _start_passes(self, passes: Node, rest: list[Node | Loop]) -> None:
        loops = [item for item in rest if isinstance(item, Loop)]
        nodes = list(chain(*(item.nodes if isinstance(item, Loop) else [item] for item in rest)))
        environments = {node.imm for node in nodes if node.op.kind is Kind.FLOAT}
        if len(environments) == 1:
            self._set_environment(*environments)
        else:
            self._environment = None
        can_hold = all(map(self._forms.is_unrolled, loops)) and all(
            node.op is not ops.COMPACT for node in nodes
        )
        held = keywords(passes.imm) if can_hold else []
        operands = ", ".join([self._operand(passes.args[0]), *held])
        self._line(f"for {self._names.give(passes, passes)} in passes({operands}):")
        self._depth += 1
        self._spare_rows.clear()  # every pass needs those from ahead of the loop

    def _write_loop(self, loop: Loop) -> None:
        self._set_environment(loop.environment)
        rows = [node for node in loop.nodes if node in self._names.in_rows]
        kind = "held" if rows and self._forms.is_unrolled(loop) else "new"
        for node in rows:
            self._names.give(node, loop.nodes[0], ahead=True)
            self._line(f"{self._row(node)} = {kind}_row({node.width})")
        heading, finisher, self._compacted_masks = self._forms.of(loop)
        for line in heading:
            self._line(line)
        self._in_chunk = set()
        self._reads_gaps = any(arg in self._gapped for node in loop.nodes for arg in node.args)
        for node in loop.nodes:
            self._write(node)
            self._in_chunk.add(node)
            if node in self._names.in_rows:
                self._line(f"{self._row(node)}[chunk] = {self._names[node]}")
        self._in_chunk, self._compacted_masks = None, {}
        self._gapped.update(rows if self._forms.skipping else ())
        for name in (self._names[node] for node in loop.nodes if finisher and node.op is ops.BALLOT):
            self._line(f"{name} = {finisher}({name})")

    def _write(self, node: Node) -> None:
        op, self._statement = node.op, node
        if node in self._names.nested or op is ops.PART:
            return
        address = self._instruction_of(node)
        if address is not None or op is ops.COUNT or op in ops.TERMINATORS:
            self._comment(address)
        if op.kind is Kind.FLOAT and self._in_chunk is None:
            self._set_environment(node.imm)
        if op is ops.PARAMETER:
            self._names.give(node, node)
        elif op is ops.COMPACT:
            self._forms.limit = node
        elif op is ops.PUT:
            self._write_put(node)
        elif op in ops.TERMINATORS:
            self._line(f"return {', '.join(map(self._operand, node.args))}".rstrip())
        else:
            value = self._expression(node)
            targets = self._targets(node)
            self._line(f"{targets} = {value}" if targets else value)
            if op is ops.UNTIL:
                self._depth, self._forms.limit = self._depth - 1, None
            if op in _GUARDS:
                self.guards.append(Guard(self._comments.get(node.address, ""), value))

    def _write_put(self, put: Node) -> None:
        place = f"v[{put.imm - VECTOR}][chunk]" if put.varying else f"wave.{register_name(put.imm)}"
        value, idle = self._operand(put.args[0]), put.args[0]
        while idle.op is ops.SELECT and idle not in self._gapped:
            idle = idle.args[2]
        if put.varying and self._reads_gaps and idle.op is not ops.GET:
            value = f"select({self._active()}, {value}, {place})"
        self._line(f"{place} = {value}")

    def _targets(self, node: Node) -> str:
        def target(value: Node) -> str:
            name = self._names.give(value, node)
            return f"{name}_row" if value.varying and self._in_chunk is None else name

        if node.op.result.startswith("parts"):
            used = self._parts.get(node, {})
            return ", ".join(target(used[at]) if at in used else "_" for at in range(_part_count(node, used)))
        return "loop" if node.op is ops.SCALAR_LOOP else target(node) if node.op.result else ""
