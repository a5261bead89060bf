"""Writes a region of blocks as Python.

Each block is a function of lane operations that returns the next key. `region` strings them together;
numba compiles it, and expands each `run_if_at` into the operations of its block.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.ir.ops import Kind
from fastgcn.jit.opt.cfg import Length
from fastgcn.jit.opt.compaction import packing_plan
from fastgcn.jit.schedule import Loop, runs_by_lane, schedule
from fastgcn.machine.memory import Action, access_code
from fastgcn.machine.registers import VECTOR, register_name

_INDENT = "    "
_MAX_NESTING = 8
_SHORT_LOOP = 64  # nodes; the host overlaps the steps of such a loop by itself
_UNROLLED_LOOP = 48
_OF_SOLO = (ops.RECALL, ops.RETAIN, ops.LANE_LOAD)


class _BlockWriter:
    def __init__(self, block: Block, length: Length) -> None:
        self._length = length
        is_solo = block.nodes[0].op is ops.SOLO
        self._items = [] if is_solo else schedule(block.nodes)
        self._confined_to: Node | None = None
        self._packed_masks: dict[Node, str] = {}
        self._uncommented = list(block.origins)
        self._parts_used = {node.args[0]: node.imm + 1 for node in block.nodes if node.op is ops.PART}
        self._names: dict[Node, str] = {}
        self._in_step: set[Node] = set()
        self._environment: int | None = None
        self._kept = self._values_that_outlive_their_loop()
        self._indent = _INDENT
        self.lines: list[str] = []
        for item in self._items:
            if isinstance(item, Loop):
                self._write_loop(item)
            else:
                self._write(item)
        if is_solo:
            self._write_solo(*block.nodes)

    def _values_that_outlive_their_loop(self) -> set[Node]:
        kept = set()
        for item in self._items:
            nodes = item.nodes if isinstance(item, Loop) else [item]
            inside = set(nodes)
            kept |= {arg for node in nodes for arg in node.args if arg.varying and arg not in inside}
        return kept

    def _line(self, text: str) -> None:
        self.lines.append(self._indent + text)

    def _comment(self, address: int) -> None:
        """Name every instruction up to this one, once."""
        while self._uncommented and self._uncommented[0].address <= address:
            origin = self._uncommented.pop(0)
            self._line(f"# {origin.address:#06x}  {' '.join(str(origin).split())}")

    def _name(self, node: Node) -> str:
        return self._names.setdefault(node, f"{'x' if node.varying else 'u'}{len(self._names)}")

    def _row(self, node: Node) -> str:
        return f"v[{node.imm - VECTOR}]" if node.op is ops.GET else f"{self._name(node)}_row"

    def _operand(self, node: Node, by_lane: bool) -> str:
        if node.op is ops.CONST:
            return {1: str(bool(node.imm)), 32: f"{node.imm:#x}", 64: f"b64({node.imm:#x})"}[node.width]
        if node.varying and not by_lane:
            return self._row(node)
        if node.varying and node not in self._in_step:
            self._in_step.add(node)
            value = self._call(node, True) if node.op.kind is Kind.SOURCE else f"{self._row(node)}[step]"
            self._line(f"{self._name(node)} = {value}")
        return self._name(node)

    def _call(self, node: Node, by_lane: bool) -> str:
        op, operands = node.op, [self._operand(arg, by_lane) for arg in node.args]
        if op is ops.LANES and node.args[0] in self._packed_masks:
            operands = [self._packed_masks[node.args[0]]]
        elif op is ops.RECALL or op is ops.RETAIN:
            operands += [f'"{node.imm.storage.value}"', *(str(int(number)) for number in node.imm.registers)]
        elif op is ops.SPECULATE:
            operands = [f"b64({node.imm:#x})"]
        elif op is ops.PLANE or op is ops.PLANE_SPACING:
            operands += [f"{name}={value}" for name, value in node.imm._asdict().items() if value is not None]
        elif op is ops.SPACING:
            operands.append(f"stride={node.imm}")
        elif op is ops.REACHED_SCALARS:
            operands += [f"offset={node.imm.offset:#x}", f"size={node.imm.size}"]
        elif op is ops.REACH or op is ops.SPACED_LOAD or op is ops.SPACED_STORE:
            form = asdict(node.imm) if op is ops.REACH else node.imm._asdict()
            operands[:0] = [form.pop("space").name, *([str(form.pop("size"))] if "size" in form else [])]
            operands += [f"{name}={value}" for name, value in form.items()]
        elif op is ops.UPDATE:
            operands.insert(0, str(int(node.imm.atomic)))
        elif op.kind is Kind.ACCESS:
            space, size, shift, signed, stride = node.imm
            addend = operands.pop()
            operands = [space.name, str(size), *operands, *[f"plus={addend}"] * (addend != "0x0")]
            operands += [f"shift={shift}"] * (shift > 0) + ["signed=True"] * signed + [f"stride={stride}"]
        elif op is ops.ATOMIC:
            operands.insert(0, f"{access_code(node.imm, Action.ATOMIC):#x}")
            operands.append(f"results={self._parts_used.get(node, 0)}")
        elif op in (ops.SCALAR_LOAD, ops.REQUIRE, ops.LANE_LOAD):
            operands.insert(0, str(node.imm))
        elif op is ops.MATRIX:
            operands[:0] = [str(node.imm.number), str(node.imm.result_rows)]
        if op in ops.FAULTING:
            operands.append(f"at={node.address:#x}")
        return f"{'loop.' * (op in _OF_SOLO)}{op.name}({', '.join(operands)})"

    def _set_environment(self, environment: int | None) -> None:
        if environment not in (None, self._environment):
            self._environment = environment
            self._line(f"float_environment({environment})")

    def _write_loop(self, loop: Loop) -> None:
        self._set_environment(loop.environment)
        has_paths = any(node.op in ops.FAULTING for node in loop.nodes)
        is_unrolled = self._length is Length.SHORT and len(loop.nodes) <= _UNROLLED_LOOP and not has_paths
        for node in loop.nodes:
            if node in self._kept:
                self._line(f"{self._row(node)} = {'held' if is_unrolled else 'new'}_row({node.width})")
        if packed := self._start_packing(loop):
            self._line("for step in packed.steps():")
        elif is_unrolled:
            self._line("for step in each_step():")
        elif self._length is Length.LONG and len(loop.nodes) <= _SHORT_LOOP:
            self._line("for step in steps():")
        else:
            is_serial = loop.is_serial()
            is_wide = is_serial and len(loop.nodes) > _SHORT_LOOP and loop.spans_runs()
            traits = "wide=True" if is_wide else f"alive={loop.peak_dwords()}, serial={is_serial}"
            self._line(f"for step in steps({traits}):")
        self._indent, self._in_step = 2 * _INDENT, set()
        for node in loop.nodes:
            self._write(node)
            self._in_step.add(node)
            if node in self._kept:
                self._line(f"{self._row(node)}[step] = {self._name(node)}")
        self._indent, self._packed_masks = _INDENT, {}
        for name in (self._name(node) for node in loop.nodes if packed and node.op is ops.BALLOT):
            self._line(f"{name} = packed.mask_out({name})")

    def _start_packing(self, loop: Loop) -> bool:
        mask = self._confined_to
        if mask is None or not (plan := packing_plan(loop, mask, self._kept)):
            return False
        self._line(
            f"packed = Packed({self._name(mask)}, {plan.most}, reads={plan.reads}, writes={plan.writes})"
        )
        for other in plan.masks:
            self._packed_masks[other] = f"{self._name(other)}_packed"
            self._line(f"{self._packed_masks[other]} = packed.mask_in({self._operand(other, False)})")
        return True

    def _write_solo(self, start: Node, *nodes: Node) -> None:
        for node in nodes:
            if node.op.kind is Kind.FLOAT:
                self._set_environment(node.imm)
            if not node.varying and node.op not in (ops.CONST, ops.RETAIN):
                self._write(node)
        self._line(
            f"loop = Solo({', '.join(self._operand(arg, False) for arg in start.args)}, clear={start.imm})"
        )
        self._line("for _ in loop:")
        self._indent, self._in_step = 2 * _INDENT, set(nodes)
        for node in nodes:
            if node.varying or node.op is ops.RETAIN:
                self._write(node)
        self._indent = _INDENT
        self._line("return loop.next_key")

    def _write(self, node: Node) -> None:
        op, by_lane = node.op, runs_by_lane(node) or node.op is ops.RETAIN
        if op is not ops.PUT and (by_lane or op.kind is Kind.EFFECT):
            self._comment(node.address)
        if op.kind is Kind.FLOAT and not by_lane:
            self._set_environment(node.imm)
        if op is ops.PUT:
            place = f"v[{node.imm - VECTOR}][step]" if by_lane else f"s.{register_name(node.imm)}"
            self._line(f"{place} = {self._operand(node.args[0], by_lane)}")
        elif op is ops.CONFINE:
            self._confined_to = node.args[0]
        elif op is ops.LEAVE:
            self._line(f"return {self._operand(node.args[0], False)}")
        elif not op.result:
            self._line(self._call(node, by_lane))
        else:
            if op is ops.GET:
                value = f"s.{register_name(node.imm)}"
            else:
                value = (
                    f"{self._name(node.args[0])}[{node.imm}]" if op is ops.PART else self._call(node, by_lane)
                )
            whole = node.varying and not by_lane and not op.result.startswith("parts")
            self._line(f"{self._row(node) if whole else self._name(node)} = {value}")


def _loops(blocks: Sequence[Block]) -> dict[int, int]:
    """For each block that a branch goes back to, the position of the last block that does so."""
    positions = {block.key: position for position, block in enumerate(blocks)}
    return {
        positions[successor]: position
        for position, block in enumerate(blocks)
        for successor in block.successors or ()
        if positions.get(successor, len(blocks)) <= position
    }


def _flow(blocks: Sequence[Block], loops: dict[int, int], span: range, depth: int) -> Iterator[str]:
    """Blocks in address order, each tested for in turn, inside one `while` for each loop."""
    indent, position = _INDENT * depth, span.start
    while position < span.stop:
        key = blocks[position].key
        last = loops.pop(position, None) if depth <= _MAX_NESTING else None
        if last is None or last == position:
            run = f"key = run_if_at(block_{key:#x}, key, worker, wave)"
            yield indent + (run if last is None else f"while key == {key:#x}:\n{indent}{_INDENT}{run}")
            position += 1
            continue
        # A loop that starts inside this one and ends after it shares its `while`.
        heads = [key]
        for inner in range(position + 1, span.stop):
            if inner <= last and loops.get(inner, 0) > last:
                last = loops.pop(inner)
                heads.append(blocks[inner].key)
        yield f"{indent}while True:"
        yield from _flow(blocks, loops, range(position, last + 1), depth + 1)
        yield f"{indent}{_INDENT}if {' and '.join(f'key != {head:#x}' for head in heads)}:"
        yield f"{indent}{2 * _INDENT}break"
        position = last + 1


def region_source(blocks: Sequence[Block], length: Length) -> str:
    """`region` runs from any of the blocks, and returns the key where it left them or stopped.

    A short kernel has its lane loops unrolled. A long one outgrows the host's instruction caches, so
    outside its own loops the code is kept short.
    """
    lines, loops = [], _loops(blocks)
    for position, block in enumerate(blocks):
        is_repeated = any(first <= position <= last for first, last in loops.items())
        body = _BlockWriter(block, min(length, Length.MEDIUM) if is_repeated else length).lines
        lines += [f"@block({block.key:#x})", f"def block_{block.key:#x}():", *body, "", ""]
    lines.append("def region(worker: int, wave: int, key: int) -> int:")
    lines += _flow(blocks, loops, range(len(blocks)), 1)
    return "\n".join([*lines, f"{_INDENT}return key", ""])
