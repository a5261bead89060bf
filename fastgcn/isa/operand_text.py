"""Operands as LLVM writes them."""

from functools import cache

from fastgcn.isa.instruction import LITERAL, Operand, OperandKind, OperandType, Special
from fastgcn.isa.operands import (
    INLINE_FLOATS,
    INLINE_INTEGERS,
    ONE_OVER_TWO_PI,
    bank_of,
    has_inline_float,
    inline_bits,
)
from fastgcn.isa.targets import Target

_HALVES = (OperandType("f", 16), OperandType("bf", 16))
_F64 = OperandType("f", 64)


def register_text(operand: Operand, target: Target) -> str:
    """The name of a register, a range of them or a special source."""
    if operand.kind is OperandKind.SPECIAL:
        return f"src_{Special(operand.index).name.lower()}"
    name, first = "a" if operand.kind is OperandKind.AGPR else "v", operand.index
    if operand.kind is OperandKind.SGPR:
        bank = bank_of(operand.index, operand.count, target)
        name, first = bank.name, operand.index - bank.first
        if operand.count == bank.size and bank.size <= 2:
            return name
        if bank.size == 2:
            return f"{name}_hi" if first else f"{name}_lo"
    return f"{name}{first}" if operand.count == 1 else f"{name}[{first}:{first + operand.count - 1}]"


def operand_text(operand: Operand, type: OperandType, target: Target) -> str:
    """An operand without its modifiers."""
    if operand.kind is not OperandKind.CONSTANT:
        return register_text(operand, target)
    if operand.index != LITERAL:
        return _inline_text(operand.index, type)
    mask = 0xFFFF if (type.width, type.elements) == (16, 1) else 0xFFFFFFFF
    if type == _F64:
        value, shown = operand.bits, operand.bits >> 32
    else:
        shown = operand.bits & mask
        value = shown if type in _HALVES else operand.bits & 0xFFFFFFFF
    # LLVM writes a literal that could have been an inline constant as that constant.
    number = _inline_numbers(type, target).get(value)
    return hex(shown) if number is None else _inline_text(number, type)


def _inline_text(number: int, type: OperandType) -> str:
    if number in INLINE_INTEGERS:
        return str(INLINE_INTEGERS[number])
    if number == ONE_OVER_TWO_PI and type.width != 64:
        return f"{INLINE_FLOATS[number]:.8f}"
    return str(INLINE_FLOATS[number])


@cache
def _inline_numbers(type: OperandType, target: Target) -> dict[int, int]:
    numbers = [*INLINE_INTEGERS, *(number for number in INLINE_FLOATS if has_inline_float(number, target))]
    mask = 0xFFFF if type in _HALVES else -1
    return {inline_bits(number, type, target) & mask: number for number in numbers}


def modified_text(operand: Operand, type: OperandType, target: Target) -> str:
    text = operand_text(operand, type, target)
    if operand.sext:
        text = f"sext({text})"
    if operand.abs:
        text = f"|{text}|"
    if operand.neg:
        # A minus sign would become part of the number.
        text = f"neg({text})" if operand.kind is OperandKind.CONSTANT and not operand.abs else f"-{text}"
    return text
