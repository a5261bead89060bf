"""Constant expressions, with Pascal's operators and precedence."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from fastgcn.loaders.hetpas.tokens import Token, error_at, text_of

_MAX_TOKENS = 200


def _div(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# From the loosest to the tightest.
_LEVELS: tuple[dict[str, Callable[[Any, Any], Any]], ...] = (
    {
        "=": operator.eq,
        "<>": operator.ne,
        "<": operator.lt,
        "<=": operator.le,
        ">": operator.gt,
        ">=": operator.ge,
    },
    {"+": operator.add, "-": operator.sub, "or": operator.or_, "xor": operator.xor},
    {
        "*": operator.mul,
        "/": operator.truediv,
        "div": _div,
        "mod": lambda a, b: a - b * _div(a, b),
        "and": operator.and_,
        **dict.fromkeys(("shl", "<<"), lambda a, b: a << b % 64),
        **dict.fromkeys(("shr", ">>"), lambda a, b: a >> b % 64),
    },
)
_PREFIXES: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "not": lambda a: not a if isinstance(a, bool) else ~a,
}
RELATIONS = tuple(_LEVELS[0])
OPERATORS = frozenset(name for level in _LEVELS for name in level) | {"not"}


def value_of(tokens: Sequence[Token], near: Token) -> int | float:
    pending = [token.text for token in reversed(tokens)]
    try:
        if len(pending) <= _MAX_TOKENS:
            value = _binary(pending, 0)
            if not pending and abs(value) < 2**128:
                return value
    except (ValueError, TypeError, IndexError, ArithmeticError, RecursionError):
        pass
    raise error_at(near, f"{text_of(tokens)!r:.80} is not a register, a known name or a constant")


def integer_of(tokens: Sequence[Token], near: Token, allowed: range = range(-(2**63), 2**64)) -> int:
    value = value_of(tokens, near)
    if not isinstance(value, int) or value not in allowed:
        raise error_at(near, f"{text_of(tokens)!r} is not an integer from {allowed.start} to {allowed[-1]}")
    return int(value)


def _binary(pending: list[str], level: int) -> int | float:
    if level == len(_LEVELS):
        return _unary(pending)
    value = _binary(pending, level + 1)
    while pending and pending[-1] in _LEVELS[level]:
        value = _LEVELS[level][pending.pop()](value, _binary(pending, level + 1))
    return value


def _unary(pending: list[str]) -> int | float:
    text = pending.pop()
    if text in _PREFIXES:
        return _PREFIXES[text](_unary(pending))
    if text == "(":
        value = _binary(pending, 0)
        if pending.pop() != ")":
            raise ValueError
        return value
    if text in ("true", "false"):
        return text == "true"
    if match := re.fullmatch(r"(?:\$|0x)([0-9a-f]+)", text):
        return int(match[1], 16)
    return int(text) if text.isdecimal() else float(text if text[0].isdigit() else "")
