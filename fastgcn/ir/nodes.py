"""Nodes and blocks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from fastgcn.ir.ops import PUT, Op


class Node:
    """One operation and the value that it gives. `address` is that of the instruction it came from."""

    __slots__ = ("address", "args", "imm", "op", "varying", "width")

    def __init__(
        self, op: Op, width: int, varying: bool, args: tuple[Node, ...], imm: Any, address: int
    ) -> None:
        self.op = op
        self.width = width
        self.varying = varying
        self.args = args
        self.imm = imm
        self.address = address


class Origin(Protocol):
    """An instruction of the source language; `str()` gives its text."""

    @property
    def address(self) -> int: ...


@dataclass(slots=True)
class Block:
    """Straight-line code that ends with LEAVE. A register's GET is never used after its PUT."""

    key: int
    nodes: list[Node]
    origins: list[Origin]
    successors: tuple[int, ...] | None  # None after a computed jump
    approximate: tuple[int, ...] = ()  # the addresses of instructions whose results hardware approximates

    def written(self) -> dict[int, Node]:
        """What it leaves in each register that it changes."""
        return {node.imm: node.args[0] for node in self.nodes if node.op is PUT}
