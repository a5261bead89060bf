"""From an opcode's name to its meaning."""

from collections.abc import Callable

from fastgcn.il.context import LiftContext
from fastgcn.il.opcodes import form

Meaning = Callable[[LiftContext], None]
MEANINGS: dict[str, Meaning] = {}


def meaning(names: str, operands: int | range, options: str = "") -> Callable[[Meaning], Meaning]:
    def register(function: Meaning) -> Meaning:
        form(names, operands, options)
        MEANINGS.update(dict.fromkeys(names.split(), function))
        return function

    return register
