"""Finds the registers that may hold undefined bits that matter, where each block starts.

The others need no shadow there. Liveness tells which lanes matter, so that a write under EXEC can count as
defining its register.
"""

from collections.abc import Callable, Collection, Container, Mapping
from operator import or_

from fastgcn.ir import ops
from fastgcn.ir.nodes import Node
from fastgcn.ir.simplify import FOLDS
from fastgcn.jit.opt.liveness import BlockDemand, Live
from fastgcn.machine.registers import SCALARS
from fastgcn.tools.checks.dataflow import before_blocks
from fastgcn.tools.checks.usage import has_shadow

# An undefined value is reported as it reaches one of these, whether or not that is read later.
ALWAYS_LIVE = Live(sum(1 << register for register in range(SCALARS) if not has_shadow(register)), {})
_MOVE_HALVES = (ops.PACK, ops.LOW, ops.HIGH)


def _live(demand: BlockDemand) -> set[int]:
    whole, partly = demand.live_in
    return {register for register in range(whole.bit_length()) if whole >> register & 1}.union(partly)


def _bits_of(node: Node, operands: list[int]) -> int:
    """Compilers leave junk in the upper half of an addend when they want only the lower half of the sum."""
    every = (1 << (node.width or 32)) - 1
    if node.op in _MOVE_HALVES:
        return FOLDS[node.op](node.width, *operands) & every
    if node.op is ops.ADD:
        either = operands[0] | operands[1]
        return (either | -either) & every
    return every if any(operands) else 0


def _after(demand: BlockDemand, before: Collection[int], is_source: Callable[[Node], bool]) -> set[int]:
    after, undefined = set(before), dict[Node, int]()
    for node in filter(demand.demands.__contains__, demand.block.nodes):
        if node.op is ops.PUT:
            (after.add if undefined[node.args[0]] and has_shadow(node.imm) else after.discard)(node.imm)
        elif node.op is ops.GET:
            undefined[node] = 0xFFFFFFFF * (node.imm in before)
        elif node.op in ops.ROOTS:
            undefined[node] = node.op in (ops.LOAD, ops.ATOMIC) and is_source(node)
        elif node in demand.replacements:
            undefined[node] = undefined[demand.replacements[node]]
        else:
            undefined[node] = _bits_of(node, [undefined[arg] for arg in node.args])
    return after


class Taint:
    def __init__(self, demands: Mapping[int, BlockDemand], entry: int, defined: Container[int]) -> None:
        """The blocks are all of a kernel's, and index no registers. It starts with those `defined`."""
        self._demands, self._entry = demands, entry
        self._live = {key: _live(demand) for key, demand in self._demands.items()}
        self.start = {each for each in self._live[entry] if has_shadow(each) and each not in defined}

    def spread(self, is_source: Callable[[Node], bool]) -> dict[int, set[int]]:
        """By key: from registers that were never written, and from the loads that are sources."""

        def after(key: int, before: set[int]) -> set[int]:
            return _after(self._demands[key], before, is_source)

        blocks = {key: demand.block for key, demand in self._demands.items()}
        found = before_blocks(blocks, self._entry, self.start, after, or_)
        return {key: registers & self._live[key] for key, registers in found.items()}
