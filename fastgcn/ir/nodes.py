"""Nodes and blocks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from fastgcn.ir.ops import PUT, Op


class Node:
    """One operation and the value that it gives.

    `address` is that of the instruction it came from. `register` is the first that the kernel keeps the value
    in, and only names it in listings.
    """

    __slots__ = ("address", "args", "imm", "op", "register", "varying", "width")

    def __init__(
        self, op: Op, width: int, varying: bool, args: tuple[Node, ...], imm: Any, address: int
    ) -> None:
        self.op = op
        self.width = width
        self.varying = varying
        self.args = args
        self.imm = imm
        self.address = address
        self.register: int | None = None

    def with_args(self, args: tuple[Node, ...]) -> Node:
        return Node(self.op, self.width, self.varying, args, self.imm, self.address).named_like(self)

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

    def written(self) -> dict[int, Node]:
        """What it leaves in each register that it changes."""
        return {node.imm: node.args[0] for node in self.nodes if node.op is PUT}
