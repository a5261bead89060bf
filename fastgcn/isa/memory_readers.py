"""The operands of memory, image and export instructions."""

from fastgcn.isa.context import DecodeContext, Operands
from fastgcn.isa.instruction import LITERAL, Format, OperandType, Special
from fastgcn.isa.operands import InvalidEncoding, vector_register

NO_SADDR = 0x7F
_U32 = OperandType("u", 32)


def _scalar(ctx: DecodeContext) -> Operands:
    tables, types, fields = ctx.tables, ctx.opcode.types, ctx.fields
    operands = {}
    if "sdata" in types:
        operands["sdata"] = tables.sgpr(fields["sdata"], types["sdata"].dwords)
    if "sbase" not in types:
        return operands
    operands["sbase"] = tables.sgpr(2 * fields["sbase"], types["sbase"].dwords)
    is_smrd = ctx.encoding is Format.SMRD
    if fields["soe"]:
        operands["soffset"] = tables.sgpr(fields["soffset"], 1)
        fields["offset"] *= fields["imm"]
    elif fields["imm"]:
        fields["offset"] *= 4 if is_smrd else 1
    elif fields["offset"] == LITERAL and tables.target.generation == 7:
        fields["offset"] = 4 * ctx.literal(_U32).bits
    else:
        operands["soffset"] = tables.sgpr(fields["offset"] & (0xFF if is_smrd else 0x7F), 1)
        fields["offset"] = 0
    return operands


def _data_share(ctx: DecodeContext) -> Operands:
    opcode, fields = ctx.opcode, ctx.fields
    fields["offset"] = fields["offset1"] << 8 | fields["offset0"]
    operands = {}
    for role, type in opcode.types.items():
        index = fields["addr" if "gws" in opcode.traits else role]
        operands[role] = vector_register(index, type.dwords, fields["acc"] and role != "addr")
    return operands


def _buffer(ctx: DecodeContext) -> Operands:
    tables, opcode, fields = ctx.tables, ctx.opcode, ctx.fields
    type = opcode.types.get("vdata")
    if type is None and "lds" not in opcode.traits:
        return {}
    reaches_lds = "lds" in opcode.traits or ("wide_lds" in opcode.traits and tables.target.has("cdna4"))
    if not reaches_lds if fields["lds"] else type is None:
        raise InvalidEncoding
    operands = {}
    if type:
        if not fields["lds"]:
            is_unpacked = type.width == 16 and "unpacked_d16" in tables.target.features
            count = type.elements if is_unpacked else type.dwords
            operands["vdata"] = vector_register(fields["vdata"], count + fields["tfe"], fields["acc"])
        address_dwords = fields["idxen"] + fields["offen"]
        if fields["addr64"] and address_dwords:
            raise InvalidEncoding
        if fields["addr64"] or address_dwords:
            operands["addr"] = vector_register(fields["addr"], address_dwords or 2)
    operands["srsrc"] = tables.sgpr(4 * fields["srsrc"], 4)
    if fields["soffset"] == Special.LDS_DIRECT:
        raise InvalidEncoding
    operands["soffset"] = tables.source(fields["soffset"], _U32)
    return operands


def _flat(ctx: DecodeContext) -> Operands:
    tables, opcode, fields, encoding = ctx.tables, ctx.opcode, ctx.fields, ctx.encoding
    types = opcode.types
    if fields["lds"] and "lds" not in opcode.traits:
        raise InvalidEncoding
    operands = {}
    if "vdst" in types and not fields["lds"] and (fields["glc"] or "vdata" not in types):
        operands["vdst"] = vector_register(fields["vdst"], types["vdst"].dwords, fields["acc"])
    has_base = encoding is not Format.FLAT and fields["saddr"] != NO_SADDR
    if encoding is not Format.SCRATCH:
        operands["addr"] = vector_register(fields["addr"], 1 if has_base else 2)
    elif fields["sve"] if "cdna3" in tables.target.features else not has_base:
        operands["addr"] = vector_register(fields["addr"], 1)
    if "vdata" in types:
        operands["vdata"] = vector_register(fields["vdata"], types["vdata"].dwords, fields["acc"])
    if has_base:
        operands["saddr"] = tables.sgpr(fields["saddr"], 1 if encoding is Format.SCRATCH else 2)
    return operands


def _image(ctx: DecodeContext) -> Operands:
    tables, opcode, fields = ctx.tables, ctx.opcode, ctx.fields
    count = 4 if "gather" in opcode.traits else max(fields["dmask"].bit_count(), 1)
    if fields["d16"] and "unpacked_d16" not in tables.target.features:
        count = (count + 1) // 2
    operands = {
        "vdata": vector_register(fields["vdata"], count + fields["tfe"], fields["acc"]),
        "addr": vector_register(fields["addr"], opcode.types["addr"].dwords),
        "srsrc": tables.sgpr(4 * fields["srsrc"], 8),
    }
    if "ssamp" in opcode.types:
        operands["ssamp"] = tables.sgpr(4 * fields["ssamp"], 4)
    return operands


def _export(ctx: DecodeContext) -> Operands:
    fields = ctx.fields
    return {
        f"src{place}": vector_register(fields[f"src{place >> fields['compr']}"], 1)
        for place in range(4)
        if fields["en"] >> place & 1
    }


READERS = {
    Format.SMRD: _scalar,
    Format.SMEM: _scalar,
    Format.DS: _data_share,
    Format.MUBUF: _buffer,
    Format.MTBUF: _buffer,
    Format.FLAT: _flat,
    Format.GLOBAL: _flat,
    Format.SCRATCH: _flat,
    Format.MIMG: _image,
    Format.EXP: _export,
}
