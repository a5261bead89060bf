"""An AMD IL shader as the engines see a kernel's code."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from fastgcn.ir.code import Region, partition
from fastgcn.ir.nodes import Block
from fastgcn.machine.keys import address_of

if TYPE_CHECKING:
    from fastgcn.il.instruction import Instruction
    from fastgcn.il.shader import Shader


class ShaderCode:
    def __init__(self, shader: Shader) -> None:
        self._shader = shader
        self._regions = partition(shader.instructions, set(shader.starts))
        self._blocks: dict[int, Block] = {}
        self.uses_gds = bool(shader.declarations.sizes["gds"])

    def instructions_from(self, addresses: Iterable[int]) -> list[Instruction]:
        """All of them, with calls and macros inlined."""
        return [instruction for instruction in self._shader.instructions if instruction.counted]

    def instruction_at(self, address: int) -> Instruction:
        return self._shader.instructions[address]

    def can_make_requests(self, entry: int) -> bool:
        return False

    def region_at(self, address: int) -> Region:
        return self._regions[address]

    def block(self, site: int) -> Block:
        if site not in self._blocks:
            self._blocks[site] = self._shader.block(address_of(site))
        return self._blocks[site]

    def prefix(self, site: int, count: int) -> Block:
        """Temporaries have no registers inside a block, so it can be cut only where EXEC changes."""
        return self._shader.block(address_of(site), label_alone=count <= 1)
