"""Targets, encodings, opcode tables, the decoder and the disassembler."""

from fastgcn.isa.decoder import decode, disassemble
from fastgcn.isa.instruction import (
    Flow,
    Format,
    Instruction,
    Opcode,
    Operand,
    OperandKind,
    OperandType,
    Special,
)
from fastgcn.isa.tables import opcodes
from fastgcn.isa.targets import TARGETS, Target, target_named

__all__ = [
    "TARGETS",
    "Flow",
    "Format",
    "Instruction",
    "Opcode",
    "Operand",
    "OperandKind",
    "OperandType",
    "Special",
    "Target",
    "decode",
    "disassemble",
    "opcodes",
    "target_named",
]
