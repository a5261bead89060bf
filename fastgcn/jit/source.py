"""Writes a region as Python.

numba compiles the function `region`: the control flow, and the registers that pass between blocks as values.
Each block is a function of lane operations, which numba takes in as one intrinsic.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.function import Function
from fastgcn.ir.immediates import Edges, Scalar
from fastgcn.ir.nodes import Block
from fastgcn.jit.block_source import INDENT, BlockWriter, Guard
from fastgcn.jit.opt.cfg import Length
from fastgcn.machine.keys import STOP_SHIFT, Stop, address_of, mode_of

_MAX_NESTING = 8


class Source(NamedTuple):
    text: str
    guards: dict[int, list[Guard]]  # for each block that it can be entered at


def _loops(blocks: Sequence[Block]) -> dict[int, int]:
    """For each block that a branch goes back to, the position of the last block that does so."""
    positions = {block.key: position for position, block in enumerate(blocks)}
    return {
        positions[successor]: position
        for position, block in enumerate(blocks)
        for successor in block.successors or ()
        if positions.get(successor, len(blocks)) <= position
    }


def _parameters(block: Block) -> str:
    return ", ".join(["worker", "wave", *(str(node.imm) for node in block.nodes if node.op is ops.PARAMETER)])


def _indented(lines: Iterator[str] | list[str]) -> list[str]:
    return [INDENT + line for line in lines]


def _leaving(key: str, variables: Sequence[Scalar]) -> list[str]:
    return [*(f"wave.{variable} = {variable}" for variable in variables), f"return {key}"]


class _FlowWriter:
    def __init__(self, function: Function, loops: dict[int, int]) -> None:
        self._blocks, self._loops = function.blocks, dict(loops)  # each is removed as it is written
        self._keys = {block.key for block in function.blocks}
        self.labels: dict[int, str] = {}

    def label(self, key: int) -> str:
        """Such as `L1930`, or `BARRIER_1930` for a wavefront that first goes back to the scheduler."""
        stop, mode = Stop(key >> STOP_SHIFT), mode_of(key)
        name = f"{f'{stop.name}_' if stop else 'L'}{address_of(key):x}"
        return self.labels.setdefault(key, name + f"_mode_{mode:x}" * (mode != mode_of(self._blocks[0].key)))

    def lines(self, span: range, depth: int) -> Iterator[str]:
        """Blocks in address order, each tested for in turn, inside one `while` for each loop."""
        position = span.start
        while position < span.stop:
            block = self._blocks[position]
            last = self._loops.pop(position, None) if depth <= _MAX_NESTING else None
            if last is None or last == position:
                yield f"{'if' if last is None else 'while'} key == {self.label(block.key)}:"
                yield from _indented(self._run(block))
                position += 1
                continue
            # A loop that starts inside this one and ends after it shares its `while`.
            heads = [block.key]
            for inner in range(position + 1, span.stop):
                if inner <= last and self._loops.get(inner, 0) > last:
                    last = self._loops.pop(inner)
                    heads.append(self._blocks[inner].key)
            yield "while True:"
            yield from _indented(self.lines(range(position, last + 1), depth + 1))
            yield f"{INDENT}if {' and '.join(f'key != {self.label(head)}' for head in heads)}:"
            yield f"{2 * INDENT}break"
            position = last + 1

    def _run(self, block: Block) -> Iterator[str]:
        op, edges = block.nodes[-1].op, block.nodes[-1].imm
        results = [*{ops.BRANCH: ["taken"], ops.COMPUTED_JUMP: ["key"]}.get(op, []), *map(str, edges.results)]
        call = f"block_{self.label(block.key)[1:]}({_parameters(block)})"
        yield f"{', '.join(results)} = {call}" if results else call
        if op is ops.COMPUTED_JUMP:
            return
        if not edges.preemptible:
            yield from self._follow(edges)
            return
        # That is rare, so it leaves by the end of the function.
        preempted = (self.label(target | Stop.PREEMPT << STOP_SHIFT) for target in edges.targets)
        yield from ("if wave.is_due:", f"{INDENT}key = {' if taken else '.join(preempted)}", "else:")
        yield from _indented(self._follow(edges))

    def _follow(self, edges: Edges) -> Iterator[str]:
        labels = [self.label(target) for target in edges.targets]
        inside = [target in self._keys for target in edges.targets]
        if not any(inside):
            yield from _leaving(" if taken else ".join(labels), edges.write_back)
        elif all(inside):
            yield f"key = {' if taken else '.join(labels)}"
        else:
            yield f"if {'not ' * inside[0]}taken:"
            yield from _indented(_leaving(labels[inside[0]], edges.write_back))
            yield f"key = {labels[inside[1]]}"


def region_source(function: Function, length: Length) -> Source:
    """`region` runs from any of the blocks, and returns the key at which it left them or stopped.

    A short kernel has its lane loops unrolled. A long one outgrows the host's instruction caches, so
    outside its own loops the code is kept short.
    """
    loops = _loops(function.blocks)
    flow, lines, guards = _FlowWriter(function, loops), [], {}
    for position, block in enumerate(function.blocks):
        is_repeated = any(first <= position <= last for first, last in loops.items())
        writer = BlockWriter(block, length, is_repeated)
        guards[block.key] = writer.guards
        heading = f"def block_{flow.label(block.key)[1:]}({_parameters(block)}):"
        lines += ["", "", f"@fused(results={len(block.nodes[-1].args)})", heading, *writer.lines]
    body = [f"{variable} = wave.{variable}" for variable in function.variables]
    body += [*flow.lines(range(len(function.blocks)), 1), *_leaving("key", function.variables)]
    labels = [f"{name} = int64({key:#x})" for key, name in sorted(flow.labels.items())]
    region = ["def region(worker: int, wave: Wave, key: int) -> int:", *_indented(body)]
    return Source("\n".join([*labels, "", "", *region, *lines, ""]), guards)
