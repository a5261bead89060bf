"""A kernel's code with its blocks rewritten, for launches that need more of it than the plain meaning."""

from collections.abc import Callable
from dataclasses import replace

from fastgcn.ir import ops
from fastgcn.ir.code import Code, Region
from fastgcn.ir.nodes import Block, Node
from fastgcn.machine.memory import Atomic, Space

Transform = Callable[[Block], Block]
"""Must leave the given block as it is. Kernels keep a program for each, so equal ones must hash alike."""


class Variant:
    def __init__(self, code: Code, transforms: tuple[Transform, ...]) -> None:
        self._code, self._transforms = code, transforms
        self._blocks: dict[int, Block] = {}

    def block(self, key: int) -> Block:
        if key not in self._blocks:
            self._blocks[key] = self._transformed(self._code.block(key))
        return self._blocks[key]

    def prefix(self, key: int, count: int) -> Block:
        return self._transformed(self._code.prefix(key, count))

    def _transformed(self, block: Block) -> Block:
        for transform in self._transforms:
            block = transform(block)
        return block

    def region_at(self, address: int) -> Region:
        return self._code.region_at(address)


def shuffling_stores(block: Block) -> Block:
    """Send stores that can reach a window to the routine for atomics, which sees all lanes at once."""
    copies: dict[Node, Node] = {}
    for node in block.nodes:
        op, args, imm = node.op, tuple(copies[arg] for arg in node.args), node.imm
        if op is ops.STORE and imm.space is not Space.GLOBAL:
            op, imm = ops.ATOMIC, imm._replace(atomic=Atomic.STORE)
            args += args[-1:] * (len(op.operands) - len(args))
        copies[node] = Node(op, node.width, node.varying, args, imm, node.address)
    return replace(block, nodes=list(copies.values()))
