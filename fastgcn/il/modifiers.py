"""The modifiers of sources and results."""

from typing import Any

from fastgcn.il.syntax import COMPONENTS, Operand, Statement
from fastgcn.ir.values import U32, Bit, Value, halves, pack, select
from fastgcn.numerics.floats import F32, Float

SCALES = {"x2": 2.0, "x4": 4.0, "x8": 8.0, "d2": 0.5, "d4": 0.25, "d8": 0.125}
OF_RESULTS = (*SCALES, "sat")


def sign(value: F32) -> F32:
    return select(value < 0.0, -1.0, select(value == 0.0, F32(0.0), 1.0))


def _saturated(value: Any) -> Any:
    """NaN becomes 0."""
    return select(value > 0.0, select(value < 1.0, value, 1.0), 0.0)


# In the order in which they apply. Division, abs, neg and sat follow.
_EARLY = (
    ({"invert"}, lambda value: 1.0 - value),
    ({"bias", "bx2"}, lambda value: value - 0.5),
    ({"x2", "bx2"}, lambda value: value * 2.0),
    ({"sign"}, sign),
)


def divisors(operand: Operand) -> list[int]:
    """The component that `_divcomp` divides the ones before it by, if any."""
    return [COMPONENTS.index(name[-2]) for name in operand.modifiers if name.startswith("divcomp")]


def of_source(operand: Operand, kind: Any, dwords: dict[int, U32]) -> dict[int, Any]:
    if kind.width == 64:
        values = {0: kind(pack(dwords[0], dwords[1]))}
    else:
        values = {at: kind(dword) for at, dword in dwords.items()}
    if not operand.modifiers:
        return values
    names = {name.partition("(")[0] for name in operand.modifiers}
    if kind is not F32 and (refused := names - {"neg", "abs" if issubclass(kind, Float) else ""}):
        raise operand.error(f"_{min(refused)} applies only to an operand that is read as a float")
    for wanted, change in _EARLY:
        if names & wanted:
            values = {at: change(value) for at, value in values.items()}
    for divisor in divisors(operand):
        values = {at: value / values[divisor] if at < divisor else value for at, value in values.items()}
    if "abs" in names:
        values = {at: abs(value) for at, value in values.items()}
    negated = "".join(name[3:] or COMPONENTS for name in operand.modifiers if name.startswith("neg"))
    sign_holders = "y" if kind.width == 64 else COMPONENTS
    values = {at: -value if sign_holders[at] in negated else value for at, value in values.items()}
    return {at: _saturated(value) for at, value in values.items()} if "sat" in names else values


def of_result(statement: Statement, value: Any) -> tuple[U32, ...]:
    """As one or two dwords. True is all ones."""
    for name in OF_RESULTS:
        if name in statement.options:
            if not isinstance(value, Float):
                raise statement.error(f"_{name} applies only to a float result; remove it")
            value = value * SCALES[name] if name in SCALES else _saturated(value)
    if isinstance(value, Bit):
        return (select(value, U32(-1), 0),)
    assert isinstance(value, Value)
    return halves(value) if value.width == 64 else (U32(value),)
