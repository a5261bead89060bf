"""An AMD IL shader as the engines see a kernel's code."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from fastgcn.ir.builder import with_remarks
from fastgcn.ir.code import Region, partition
from fastgcn.ir.nodes import Block
from fastgcn.machine.host import HostTarget
from fastgcn.machine.keys import address_of

if TYPE_CHECKING:
    from fastgcn.il.instruction import Instruction
    from fastgcn.il.shader import Shader


class ShaderCode:
    def __init__(self, shader: Shader, host: HostTarget) -> None:
        self._shader, self._host = shader, host
        self._regions = partition(shader.instructions, set(shader.starts))
        self._blocks: dict[int, Block] = {}
        self.uses_gds = bool(shader.declarations.sizes["gds"])

    def settings(self) -> str:
        """What its blocks depend on, besides the image and the host."""
        return repr(self._shader.stepwise)

    def instructions_from(self, addresses: Iterable[int]) -> list[Instruction]:
        """All of them, with calls and macros inlined."""
        return [instruction for instruction in self._shader.instructions if instruction.counted]

    def instruction_at(self, address: int) -> Instruction:
        return self._shader.instructions[address]

    def operations_from(self, entry: int) -> set[str]:
        """It has none of GCN's."""
        return set()

    def region_at(self, address: int) -> Region:
        return self._regions[address]

    def block(self, key: int) -> Block:
        if key not in self._blocks:
            self._blocks[key] = self._shader.block(address_of(key), self._host)
        return self._blocks[key]

    def prefix(self, key: int, count: int) -> Block:
        """Temporaries have no registers inside a block, so it can be cut only where EXEC changes."""
        return self._shader.block(address_of(key), self._host, label_alone=count <= 1)

    def by_instruction(self, key: int, count: int) -> Block:
        """As `prefix`, with its remarks. Only the nodes' addresses tell its instructions apart."""
        with with_remarks():
            return self.prefix(key, count)
