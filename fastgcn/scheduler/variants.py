"""A kernel's code with its blocks rewritten, for launches that need more of it than the plain meaning."""

import sys
from collections.abc import Sequence

from fastgcn.il.code import ShaderCode
from fastgcn.ir.code import Region
from fastgcn.ir.nodes import Block
from fastgcn.semantics.machine_code import MachineCode


class Rewriter:
    """Changes the blocks of one kernel, and keeps what it learns of them from launch to launch."""

    by_instruction = False
    """It needs to see each instruction's own reads and writes, and so must come first."""

    def length(self, key: int) -> int:
        """The most instructions that the block may have."""
        return sys.maxsize

    def rewrite(self, block: Block) -> Block:
        """Must leave the given block and its nodes as they are."""
        raise NotImplementedError


class Variant:
    def __init__(self, code: MachineCode | ShaderCode, rewriters: Sequence[Rewriter]) -> None:
        self._code, self._rewriters = code, rewriters
        self._lift = code.by_instruction if rewriters[0].by_instruction else code.prefix
        self._blocks: dict[int, Block] = {}

    def block(self, key: int) -> Block:
        if key not in self._blocks:
            self._blocks[key] = self.prefix(key, sys.maxsize)
        return self._blocks[key]

    def prefix(self, key: int, count: int) -> Block:
        block = self._lift(key, min(count, *(rewriter.length(key) for rewriter in self._rewriters)))
        for rewriter in () if block.is_image_switch else self._rewriters:
            block = rewriter.rewrite(block)
        return block

    def region_at(self, address: int) -> Region:
        return self._code.region_at(address)
