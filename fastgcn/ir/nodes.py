"""Nodes and blocks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from fastgcn.ir.ops import PUT, Op


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One operation and the value that it gives.

    `address` is that of the instruction it came from. `register` is the first that the kernel keeps the value
    in, and only names it in listings.
    """

    op: Op
    width: int
    varying: bool
    args: tuple[Node, ...]
    imm: Any
    address: int
    register: int | None = None

    @classmethod
    def statement(cls, op: Op, address: int, *args: Node, imm: Any = None) -> Node:
        """One that happens once for the wavefront, and gives no word."""
        return cls(op, 0, False, args, imm, address)

    def with_args(self, args: tuple[Node, ...]) -> Node:
        return Node(self.op, self.width, self.varying, args, self.imm, self.address, self.register)

    def named_like(self, other: Node) -> Node:
        if self.register is None:
            self.register = other.register
        return self


class Origin(Protocol):
    """An instruction of the source language; `str()` gives its text."""

    @property
    def address(self) -> int: ...


@dataclass(slots=True)
class Block:
    """Straight-line code that ends with a terminator. A register's GET is never used after its PUT."""

    key: int
    nodes: list[Node]
    origins: list[Origin]
    successors: tuple[int, ...] | None  # None after a computed jump
    approximate: tuple[int, ...] = ()  # the addresses of instructions whose results hardware approximates

    @property
    def is_image_switch(self) -> bool:
        """It has no instruction, and only computes the key of an image instruction from the descriptors."""
        return not self.origins and self.successors is None

    def written(self) -> dict[int, Node]:
        """What it leaves in each register that it changes."""
        return {node.imm: node.args[0] for node in self.nodes if node.op is PUT}
