"""From an operation's name, which is the same on every generation, to its meaning."""

from collections.abc import Callable

from fastgcn.isa.instruction import Format, Opcode
from fastgcn.semantics.context import LiftContext

Meaning = Callable[[LiftContext], None]
"""Records the IR of `ctx.instruction`."""

Family = Callable[[Opcode], Meaning | None]
"""Derives a meaning from an opcode's name and types, on first use."""

MEANINGS: dict[str, Meaning] = {}
_FAMILIES: dict[Format, Family] = {}


def meaning_of(opcode: Opcode) -> Meaning | None:
    found = MEANINGS.get(opcode.operation)
    if found is None and opcode.format in _FAMILIES and (found := _FAMILIES[opcode.format](opcode)):
        MEANINGS[opcode.operation] = found
    return found


def register(operation: str, function: Meaning) -> None:
    assert operation not in MEANINGS, f"{operation} has two meanings"
    MEANINGS[operation] = function


def meaning(*operations: str) -> Callable[[Meaning], Meaning]:
    """Make a function the meaning of these operations, or with none, of the one that it is named after."""

    def decorate(function: Meaning) -> Meaning:
        for operation in operations or (function.__name__,):
            register(operation, function)
        return function

    return decorate


def family(*formats: Format) -> Callable[[Family], Family]:
    """Ask a function about the operations of these formats that have no meaning by name."""

    def decorate(function: Family) -> Family:
        _FAMILIES.update(dict.fromkeys(formats, function))
        return function

    return decorate
