"""Rewrites blocks so that they count their passes and active lanes, and show their accesses to a routine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastgcn.device.program import Program
from fastgcn.errors import Error
from fastgcn.ir import ops, state
from fastgcn.ir.builder import Builder
from fastgcn.ir.immediates import Probe
from fastgcn.ir.nodes import Block, Node, Origin
from fastgcn.ir.values import U32, U64
from fastgcn.machine.memory import Action, Space, access_code
from fastgcn.machine.registers import EXEC_HALVES, Register
from fastgcn.scheduler.variants import Rewriter
from fastgcn.tools.profile.layouts import COUNTERS

_ACTIONS = {ops.LOAD: Action.LOAD, ops.STORE: Action.STORE, ops.ATOMIC: Action.ATOMIC}


class Counting(Rewriter):
    """Subclasses choose the instructions and the accesses."""

    def __init__(self, program: Program, slot: int) -> None:
        self._code, self.slot, self._counters = program.code, slot, 0
        self._counted: list[tuple[Sequence[Origin], int]] = []
        self.vector_addresses: set[int] = set()

    def counted(self, block: Block) -> Sequence[Origin]:
        return block.origins

    def detail(self, access: Node, siblings: list[Node]) -> int | None:
        """What the routine is told about this one of an instruction's accesses; None to pass it over."""
        raise NotImplementedError

    def length(self, key: int) -> int:
        """A block ends wherever EXEC changes, so that all of it has the same lanes."""
        whole, count = len(self._code.block(key).origins), 0
        while True:
            single = self._code.prefix(key, 1)
            count += len(single.origins)
            if any(node.varying for node in single.nodes):
                self.vector_addresses.update(origin.address for origin in single.origins)
            if count >= whole or not single.successors or not single.written().keys().isdisjoint(EXEC_HALVES):
                return count
            key = single.successors[0]

    def rewrite(self, block: Block) -> Block:
        accesses = defaultdict(list)
        for node in block.nodes:
            if node.op in _ACTIONS and node.imm.space not in (Space.SHARED_REGISTERS, Space.LDS_SHADOW):
                accesses[node.address].append(node)
        with Builder(block.key) as build:
            if origins := self.counted(block):
                counter = self.allocate(2)
                self._counted.append((origins, counter))
                for offset, amount in enumerate((U32(1), state.get_pair(Register.EXEC).popcount())):
                    build.perform(ops.TALLY, U32(self.slot).node, U32(counter + offset).node, amount.node)
            for node in block.nodes:
                siblings = accesses.get(node.address, [])
                if node in siblings and (detail := self.detail(node, siblings)) is not None:
                    base, low, high, mask = node.args[:4]
                    # Not by the builder, which might simplify it to a use of an overwritten register.
                    active = Node(ops.BALLOT, 64, False, (mask,), None, node.address)
                    probe = Probe(self.slot, access_code(node.imm, _ACTIONS[node.op]))
                    args = base, active, U64(detail).node, low, high
                    build.nodes += active, Node(ops.PROBE, 0, False, args, probe, node.address)
                build.nodes.append(node)
        return replace(block, nodes=build.nodes)

    def allocate(self, count: int) -> int:
        if self._counters + count > COUNTERS:
            raise Error(
                f"the kernel is too large to count its instructions: it needs over {COUNTERS:,} counters"
            )
        self._counters += count
        return self._counters - count

    def totals(self, states: Sequence[Any]) -> np.ndarray:
        """The sums of all workers' counters. The caller holds the translation lock while it uses them."""
        return np.sum([np.frombuffer(each.counters, np.int64, self._counters) for each in states], axis=0)

    def executions(self, totals: np.ndarray) -> Iterator[tuple[Origin, int, int]]:
        """Instructions with their passes and lanes. One that lies in several blocks comes as often."""
        for origins, counter in self._counted:
            yield from ((origin, int(totals[counter]), int(totals[counter + 1])) for origin in origins)
