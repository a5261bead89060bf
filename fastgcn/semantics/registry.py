"""From an operation's name, which is the same on every generation, to its meaning."""

from collections.abc import Callable

from fastgcn.semantics.step import Step

Meaning = Callable[[Step], None]
"""Records the IR of `step.instruction`."""

MEANINGS: dict[str, Meaning] = {}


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
