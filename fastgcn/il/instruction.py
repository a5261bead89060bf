"""A shader as a flat list of instructions, in which the only control flow is jumps."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from fastgcn.il.syntax import Statement
from fastgcn.ir.values import Bit
from fastgcn.machine.keys import Stop
from fastgcn.machine.simds import INSTRUCTION_CYCLES

C = TypeVar("C")  # the context that an action works in


@dataclass(eq=False)
class Label:
    address: int = -1
    opens: int | None = None  # from which address on lanes may be waiting for it; None if nothing jumps ahead


class Scope(NamedTuple):
    """Each expansion of a macro has registers of its own."""

    number: int = 0
    macro: int | None = None


@dataclass(eq=False, slots=True)
class Instruction(Generic[C]):
    """A statement may make several, of which the first is `counted`."""

    address: int
    statement: Statement
    scope: Scope
    action: Callable[[C], Bit | None] | None = None
    """Records the IR. That of a jump gives the lanes that take it, or None for all."""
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
