"""A shader as a flat list of instructions, in which the only control flow is jumps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from fastgcn.il.syntax import Statement
from fastgcn.machine.keys import Stop
from fastgcn.machine.simds import INSTRUCTION_CYCLES

if TYPE_CHECKING:
    from fastgcn.il.step import Step
    from fastgcn.ir.values import Bit

Action = Callable[["Step"], "Bit | None"]
"""Records an instruction's IR. That of a jump gives the lanes that take it, or None for all."""


@dataclass(eq=False)
class Label:
    address: int = -1
    opens: int | None = None  # from which address on lanes may be waiting for it; None if nothing jumps ahead


class Scope(NamedTuple):
    """Each expansion of a macro has registers of its own."""

    number: int = 0
    macro: int | None = None


@dataclass(eq=False, slots=True)
class Instruction:
    """A statement may make several, of which the first is `counted`."""

    address: int
    statement: Statement
    scope: Scope
    action: Action | None = None
    counted: bool = True
    label: Label | None = None  # that stands here
    target: Label | None = None
    branch_target: int | None = None  # the first counted instruction from the target on
    stop: Stop = Stop.NONE  # after it
    cycles: int = INSTRUCTION_CYCLES
    gives_floats: bool = False  # like the next, known once it has been lowered
    # The shared registers' components that it computed and the next one stores: register, component.
    deferred: dict[tuple[int, int], None] = field(default_factory=dict)
    size = 1

    def __str__(self) -> str:
        return self.statement.text
