"""Which registers can still matter when each block of a set ends. Sets of registers are bit masks."""

from collections.abc import Mapping
from typing import NamedTuple

from fastgcn.ir import ops
from fastgcn.ir.nodes import Block, Node
from fastgcn.machine.registers import Register

ALL = -1
_READ_BY_SCHEDULER = 3 << Register.REQUEST | 3 << Register.REQUEST_LANES


class _Summary(NamedTuple):
    needed: int  # by the block's effects
    written: int
    sources: list[tuple[int, int]]  # a written register, and those that its value comes from

    def live_in(self, live_out: int) -> int:
        live = self.needed | live_out & ~self.written
        for register, sources in self.sources:
            if live_out & register:
                live |= sources
        return live


def _summarise(block: Block) -> _Summary:
    origins: dict[Node, int] = {}
    needed, written, sources = 0, 0, []
    for node in block.nodes:
        if node.op in ops.INDEXED:
            return _Summary(ALL, 0, [])
        registers = 1 << node.imm if node.op is ops.GET else 0
        for arg in node.args:
            registers |= origins[arg]
        origins[node] = registers
        if node.op is ops.PUT:
            written |= 1 << node.imm
            sources.append((1 << node.imm, registers))
        elif node.op in ops.ROOTS:
            needed |= registers
    return _Summary(needed, written, sources)


def live_at_ends(blocks: Mapping[int, Block]) -> dict[int, int]:
    """By site. Everything is live on the way to a block outside the set."""
    summaries = {site: _summarise(block) for site, block in blocks.items()}
    live_in, live_out = dict.fromkeys(blocks, 0), {}
    changed = True
    while changed:
        changed = False
        for site in sorted(blocks, reverse=True):
            successors = blocks[site].successors
            live = ALL if successors is None else _READ_BY_SCHEDULER
            for successor in successors or ():
                live |= live_in.get(successor, ALL)
            live_out[site] = live
            entering = summaries[site].live_in(live)
            changed |= entering != live_in[site]
            live_in[site] = entering
    return live_out
