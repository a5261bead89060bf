"""What operand numbers stand for."""

import struct
from functools import cache
from typing import NamedTuple

from fastgcn.isa.instruction import EXEC, LITERAL, M0, VCC, Operand, OperandKind, OperandType, Special
from fastgcn.isa.targets import Target

FIRST_VGPR = 256
INLINE_INTEGERS = {128 + value: value for value in range(65)} | {
    192 + value: -value for value in range(1, 17)
}
ONE_OVER_TWO_PI = 248
# The hardware's 1/(2π) is rounded down in f64.
INLINE_FLOATS = dict(enumerate((0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494309189532), 240))


class InvalidEncoding(Exception):
    """The bits are no instruction. This never leaves the decoder."""


class Bank(NamedTuple):
    """Scalar registers with one name. No operand spans two banks."""

    name: str
    first: int
    size: int


def sgpr_count(target: Target) -> int:
    """Of the registers that go by a number: s0 and up."""
    return 104 if target.generation in (6, 7) else 102


def largest_counts(target: Target) -> dict[str, int]:
    """For each field of `s_waitcnt`, the value that means no wait."""
    return {"vmcnt": 63 if target.generation == 9 else 15, "expcnt": 7, "lgkmcnt": 15}


@cache
def scalar_banks(target: Target) -> tuple[Bank, ...]:
    banks = [Bank("s", 0, sgpr_count(target))]
    if target.generation in (7, 8, 9):
        banks.append(Bank("flat_scratch", banks[0].size, 2))
    if "xnack" in target.features:
        banks.append(Bank("xnack_mask", 104, 2))
    if target.generation in (6, 7, 8):
        banks += [Bank("tba", 108, 2), Bank("tma", 110, 2), Bank("ttmp", 112, 12)]
    else:
        banks.append(Bank("ttmp", 108, 16))
    return (*banks, Bank("vcc", VCC, 2), Bank("m0", M0, 1), Bank("exec", EXEC, 2))


def bank_of(index: int, count: int, target: Target) -> Bank:
    for bank in scalar_banks(target):
        if bank.first <= index and index + count <= bank.first + bank.size:
            return bank
    raise InvalidEncoding


def scalar_register(index: int, count: int, target: Target) -> Operand:
    if index % min(count, 4):
        raise InvalidEncoding
    bank_of(index, count, target)
    return Operand(OperandKind.SGPR, index, count)


@cache
def vector_register(index: int, count: int, accumulator: int = 0) -> Operand:
    if not 0 <= index <= 256 - count:
        raise InvalidEncoding
    return Operand(OperandKind.AGPR if accumulator else OperandKind.VGPR, index, count)


def source(number: int, type: OperandType, target: Target) -> Operand:
    """Any source but a literal, from its nine-bit number."""
    count = type.dwords
    if number >= FIRST_VGPR:
        return vector_register(number - FIRST_VGPR, count)
    if number < 128:
        return scalar_register(number, count, target)
    if number in INLINE_INTEGERS or (number in INLINE_FLOATS and has_inline_float(number, target)):
        return Operand(OperandKind.CONSTANT, number, count, inline_bits(number, type, target))
    if _has_special(number, count, target):
        return Operand(OperandKind.SPECIAL, Special(number), count)
    raise InvalidEncoding


def has_inline_float(number: int, target: Target) -> bool:
    return number != ONE_OVER_TWO_PI or target.generation in (8, 9)


def _has_special(number: int, count: int, target: Target) -> bool:
    if number == Special.LDS_DIRECT:
        return count == 1 and "cdna2" not in target.features
    if Special.SHARED_BASE <= number <= Special.POPS_EXITING_WAVE_ID:
        return count <= 2 and target.generation == 9
    return count <= 2 and Special.VCCZ <= number <= Special.SCC


def inline_bits(number: int, type: OperandType, target: Target) -> int:
    if number in INLINE_INTEGERS:
        return INLINE_INTEGERS[number] % 2 ** (64 if type.width == 64 else 32)
    if type.base == "bf":
        return inline_bits(number, OperandType("f", 32), target) >> 16
    # 16-bit integer operations get the f32 pattern, although the manuals suggest the f16 one.
    is_half = (type.base, type.width) == ("f", 16) and target.generation in (8, 9)
    code = "<d" if type.width == 64 else "<e" if is_half else "<f"
    return int.from_bytes(struct.pack(code, INLINE_FLOATS[number]), "little")


def literal(dword: int, type: OperandType) -> Operand:
    bits = dword
    if type.width == 64 and type.base == "f":
        bits = dword << 32
    elif type.width == 64 and type.base == "i":
        bits = sign_extend(dword, 32) % 2**64
    return Operand(OperandKind.CONSTANT, LITERAL, type.dwords, bits)


def sign_extend(value: int, width: int) -> int:
    sign = 1 << width - 1
    return (value ^ sign) - sign
