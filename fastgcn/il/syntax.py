"""Statements and operands, and errors that point at them."""

import difflib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fastgcn.errors import LoadError

COMPONENTS = "xyzw"
NUMBER = "number"  # the file of an operand that is written as one


class Position(NamedTuple):
    line: int
    column: int

    def moved(self, columns: int) -> "Position":
        return Position(self.line, self.column + columns)

    def error(self, message: str) -> LoadError:
        return LoadError(f"line {self.line}, column {self.column}: {message}")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """To end a message with: the likeliest choice, or else all of them if they are few."""
    choices = sorted(choices)
    if close := difflib.get_close_matches(word[:40], choices, n=1):
        return f"; did you mean {close[0]!r}?"
    return f"; the choices are {', '.join(choices)}" if 0 < len(choices) <= 24 else ""


class Operand(NamedTuple):
    position: Position
    file: str
    number: int  # of the register, or the bits of a NUMBER
    terms: tuple[tuple[int, "Operand"], ...] = ()  # of its index, each with a factor of 1 or -1
    selector: str = ""  # after the dot, in x, y, z, w, 0, 1 and _
    modifiers: tuple[str, ...] = ()

    def error(self, message: str) -> LoadError:
        return self.position.error(message)

    @property
    def name(self) -> str:
        return f"{self.file}{self.number}"

    def uses(self, file: str) -> bool:
        return self.file == file or any(term.uses(file) for _, term in self.terms)

    def swizzle(self) -> str:
        """As a source. A short one repeats its last character, and `_` leaves a component in place."""
        if len(self.selector) > 4:
            raise self.error(f"the swizzle .{self.selector} has more than four components")
        padded = self.selector.ljust(4, self.selector[-1:] or "_")
        return "".join(COMPONENTS[at] if chosen == "_" else chosen for at, chosen in enumerate(padded))

    def mask(self) -> str:
        """As a destination. A letter goes to its own place, and anything else to the next one."""
        places, at = dict[int, str](), 0
        for character in self.selector or COMPONENTS:
            at = COMPONENTS.index(character) if character in COMPONENTS else at
            if at > 3 or places.get(at, "_") != "_":
                raise self.error(
                    f".{self.selector} is not a write mask; write one such as .xyzw, .x_z_, .y or .xy01"
                )
            places[at] = character
            at += 1
        return "".join(places.get(at, "_") for at in range(4))

    def whole_number(self, what: str, low: int = 0, high: int = 2**32 - 1, multiple: int = 1) -> int:
        if self.file != NUMBER or not low <= self.number <= high or self.number % multiple:
            kind = f"a multiple of {multiple}" if multiple > 1 else "a whole number"
            raise self.error(f"{what} must be {kind} from {low:,} to {high:,}")
        return self.number


class Statement(NamedTuple):
    position: Position
    text: str
    name: str
    options: Mapping[str, str]  # without the underscore; empty for one that takes no value
    operands: tuple[Operand, ...]

    def error(self, message: str) -> LoadError:
        return self.position.error(message)
