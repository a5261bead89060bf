"""Names for registers: aliases, and temporaries that are allocated in nested scopes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fastgcn.loaders.hetpas.expressions import integer_of
from fastgcn.loaders.hetpas.statements import Statement
from fastgcn.loaders.hetpas.tokens import Token, error_at, partition, text_of

_REGISTER = re.compile(r"(s|v|ttmp)(?:(\d{1,3})|\[(\d{1,3})(?::(\d{1,3}))?\])")
_NUMBERS = range(256)


class Register(NamedTuple):
    file: str
    first: int
    length: int = 1

    def sized(self, dwords: int) -> str:
        """HetPas looks only at the first register, whatever the operand's width."""
        if dwords == 1:
            return f"{self.file}{self.first}"
        return f"{self.file}[{self.first}:{self.first + dwords - 1}]"


def register_in(tokens: Sequence[Token]) -> Register | None:
    match = _REGISTER.fullmatch("".join(token.text for token in tokens))
    if match is None:
        return None
    first = int(match[2] or match[3])
    return Register(match[1], first, int(match[4] or first) - first + 1)


class RegisterNames:
    DIRECTIVES = ("alias", "s_temp_range", "v_temp_range", "s_temp", "v_temp", "enter", "leave")

    def __init__(self) -> None:
        self._aliases: dict[str, list[Token]] = {}
        self._scopes: list[dict[str, Register]] = [{}]
        self._free: dict[str, set[int]] = {"s": set(), "v": set()}

    def resolved(self, operand: list[Token]) -> list[Token]:
        """The operand, or what it names. x[1 + 2] is x3."""
        name = text_of(operand)
        if len(operand) > 3 and operand[1].text == "[" and operand[0].text not in ("s", "v", "ttmp"):
            name = f"{operand[0].text}{integer_of(operand[2:-1], operand[0])}"
        for scope in reversed(self._scopes):
            if name in scope:
                return [operand[0]._replace(text=scope[name].sized(1))]
        return self._aliases.get(name, operand)

    def declare(self, statement: Statement) -> None:
        at, operands, options = statement
        file = at.text[0]
        if at.text == "enter":
            if len(self._scopes) > len(_NUMBERS):
                raise error_at(at, "scopes are nested too deeply; is a leave missing?")
            self._scopes.append({})
        elif at.text == "leave":
            if len(self._scopes) == 1:
                raise error_at(at, "this leave has no enter")
            for register in self._scopes.pop().values():
                self._free[register.file].add(register.first)
        elif at.text == "alias":
            for operand in operands:
                self._alias(operand, at)
        elif at.text.endswith("_range"):
            self._free[file] = {number for operand in operands for number in _span(operand, at)}
        else:
            alignment = integer_of(options["align"], at, range(1, 33)) if "align" in options else 1
            for operand in operands:
                self._allocate(file, _declared_names(operand, at), alignment, at)

    def _alias(self, declaration: list[Token], at: Token) -> None:
        left, equals, right = partition(declaration, "=")
        if not equals:
            raise error_at(at, "write alias NAME=REGISTER")
        names, value = _declared_names(left, at), self.resolved(right)
        register = register_in(value)
        for index, name in enumerate(names):
            if index and register:
                moved = register._replace(first=register.first + index * register.length)
                value = [at._replace(text=moved.sized(register.length))]
            if value:
                self._aliases[name] = value
            else:
                self._aliases.pop(name, None)

    def _allocate(self, file: str, names: list[str], alignment: int, at: Token) -> None:
        free = self._free[file]
        fits = (first for first in _NUMBERS[::alignment] if free.issuperset(range(first, first + len(names))))
        if (first := next(fits, None)) is None:
            raise error_at(at, f"{file}_temp_range has no free register left for {names[0]}")
        for number, name in enumerate(names, first):
            if name in self._scopes[-1]:
                raise error_at(at, f"{name} is already declared in this scope")
            free.remove(number)
            self._scopes[-1][name] = Register(file, number)


def _span(tokens: list[Token], at: Token) -> range:
    low, _, high = partition(tokens, "..", ":")
    first = integer_of(low, at, _NUMBERS)
    return range(first, integer_of(high or tokens, at, _NUMBERS[first:]) + 1)


def _declared_names(tokens: list[Token], at: Token) -> list[str]:
    """x, x[4] for x0 to x3, or x[1..3]."""
    if len(tokens) == 1 and tokens[0].is_word:
        return [tokens[0].text]
    if len(tokens) < 4 or tokens[1].text != "[" or tokens[-1].text != "]":
        raise error_at(at, f"{text_of(tokens)!r} is not a name")
    inside = tokens[2:-1]
    has_bounds = any(token.text in ("..", ":") for token in inside)
    numbers = _span(inside, at) if has_bounds else range(integer_of(inside, at, range(1, 257)))
    return [f"{tokens[0].text}{number}" for number in numbers]
