"""The operands of scalar ALU and control instructions."""

from fastgcn.isa.context import DecodeContext, Operands
from fastgcn.isa.instruction import LITERAL, Format, Operand, OperandKind
from fastgcn.isa.operands import InvalidEncoding, sign_extend


def _arithmetic(ctx: DecodeContext) -> Operands:
    operands = {}
    fields = ctx.fields
    for role, type in ctx.opcode.types.items():
        if role == "sdst":
            operands[role] = ctx.tables.sgpr(fields[role], type.dwords)
        else:
            operands[role] = ctx.scalar_source(fields[role], type)
    if "register_src0" in ctx.opcode.traits and operands["src0"].kind is not OperandKind.SGPR:
        raise InvalidEncoding
    return operands


def _with_immediate(ctx: DecodeContext) -> Operands:
    operands = {}
    fields, traits = ctx.fields, ctx.opcode.traits
    immediate = fields["simm16"]
    for role, type in ctx.opcode.types.items():
        if "literal_src0" in traits:
            operands[role] = ctx.literal(type)
        elif type.width == 16:
            value = sign_extend(immediate, 16) if type.base == "i" else immediate
            operands[role] = Operand(OperandKind.CONSTANT, LITERAL, 1, value % 2**32)
        else:
            operands[role] = ctx.tables.sgpr(fields["sdst"], type.dwords)
    if "hwreg" in traits:
        fields.update(hwreg=immediate & 63, bit_offset=immediate >> 6 & 31, bit_count=(immediate >> 11) + 1)
    return operands


def _control(ctx: DecodeContext) -> Operands:
    if "waitcnt" in ctx.opcode.traits:
        immediate = ctx.fields["simm16"]
        upper_vmcnt = immediate >> 14 if ctx.tables.target.generation == 9 else 0
        ctx.fields.update(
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
