"""The operands of scalar ALU and control instructions."""

from fastgcn.isa.instruction import LITERAL, Format, Operand, OperandKind
from fastgcn.isa.operands import InvalidEncoding, sign_extend
from fastgcn.isa.reading import Operands, Reading


def _arithmetic(reading: Reading) -> Operands:
    operands = {}
    fields = reading.fields
    for role, type in reading.opcode.types.items():
        if role == "sdst":
            operands[role] = reading.known.sgpr(fields[role], type.dwords)
        else:
            operands[role] = reading.scalar_source(fields[role], type)
    if "register_src0" in reading.opcode.traits and operands["src0"].kind is not OperandKind.SGPR:
        raise InvalidEncoding
    return operands


def _with_immediate(reading: Reading) -> Operands:
    operands = {}
    fields, traits = reading.fields, reading.opcode.traits
    immediate = fields["simm16"]
    for role, type in reading.opcode.types.items():
        if "literal_src0" in traits:
            operands[role] = reading.literal(type)
        elif type.width == 16:
            value = sign_extend(immediate, 16) if type.base == "i" else immediate
            operands[role] = Operand(OperandKind.CONSTANT, LITERAL, 1, value % 2**32)
        else:
            operands[role] = reading.known.sgpr(fields["sdst"], type.dwords)
    if "hwreg" in traits:
        fields.update(hwreg=immediate & 63, bit_offset=immediate >> 6 & 31, bit_count=(immediate >> 11) + 1)
    return operands


def _control(reading: Reading) -> Operands:
    if "waitcnt" in reading.opcode.traits:
        immediate = reading.fields["simm16"]
        upper_vmcnt = immediate >> 14 if reading.known.target.generation == 9 else 0
        reading.fields.update(
            vmcnt=upper_vmcnt << 4 | immediate & 15, expcnt=immediate >> 4 & 7, lgkmcnt=immediate >> 8 & 15
        )
    return {}


READERS = {
    Format.SOP1: _arithmetic,
    Format.SOP2: _arithmetic,
    Format.SOPC: _arithmetic,
    Format.SOPK: _with_immediate,
    Format.SOPP: _control,
}
