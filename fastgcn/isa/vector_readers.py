"""The operands of vector ALU instructions, in every form."""

from fastgcn.isa.context import DecodeContext, Operands
from fastgcn.isa.instruction import VCC, Format, Operand, OperandKind, OperandType, Special
from fastgcn.isa.operands import FIRST_VGPR, InvalidEncoding, vector_register

# Values of `src0` that announce a second dword.
SDWA_MARK = 249
DPP_MARK = 250

_DWORD = 6  # The last of SDWA's selectors.

# The values of `dpp_ctrl` above the 256 quad permutations.
DPP_CONTROLS = {
    **{0x100 + n: f"row_shl:{n}" for n in range(1, 16)},
    **{0x110 + n: f"row_shr:{n}" for n in range(1, 16)},
    **{0x120 + n: f"row_ror:{n}" for n in range(1, 16)},
    **{0x130: "wave_shl:1", 0x134: "wave_rol:1", 0x138: "wave_shr:1", 0x13C: "wave_ror:1"},
    **{0x140: "row_mirror", 0x141: "row_half_mirror", 0x142: "row_bcast:15", 0x143: "row_bcast:31"},
    **{0x150 + n: f"row_newbcast:{n}" for n in range(16)},
}
_FIRST_NEWBCAST = 0x150

# In the order of `cbsz` or `blgp`, for the opcodes that are `scalable`.
_FACTOR_BITS = {"fp8": 8, "bf8": 8, "fp6": 6, "bf6": 6, "fp4": 4}
FACTOR_FORMATS = dict(enumerate(_FACTOR_BITS))

SOURCES = ("src0", "src1", "src2")
_VCC = Operand(OperandKind.SGPR, VCC, 2)
_LDS_DIRECT = Special.LDS_DIRECT.value


def _short(ctx: DecodeContext) -> Operands:
    """VOP1, VOP2 and VOPC."""
    fields, opcode = ctx.fields, ctx.opcode
    types, traits = opcode.types, opcode.traits
    mark = fields["src0"]
    operands = {}
    for role, type in types.items():
        if role == "src0":
            if mark != SDWA_MARK and mark != DPP_MARK:
                operands[role] = ctx.source(mark, type)
            else:
                operands[role] = _VCC  # Holds the role's place until the second dword is read.
        elif type.base == "mask":
            operands[role] = _VCC
        elif role == "vdst":
            operands[role] = vector_register(fields[role], type.dwords)
        elif role == "sdst":
            operands[role] = ctx.tables.sgpr(fields["vdst"], 1)
        else:
            operands[role] = _later_source(ctx, role, type) if traits else _vgpr(fields[role], type)
    if mark in (SDWA_MARK, DPP_MARK):
        if "one_form" in traits or "unextended" in traits or ctx.tables.target.generation in (6, 7):
            raise InvalidEncoding
        (_sdwa if mark == SDWA_MARK else _dpp)(ctx, operands)
    return _apply_traits(ctx, operands) if traits else operands


def _vgpr(index: int, type: OperandType) -> Operand:
    return vector_register(index, type.dwords)


def _later_source(ctx: DecodeContext, role: str, type: OperandType) -> Operand:
    traits = ctx.opcode.traits
    if f"literal_{role}" in traits:
        return ctx.literal(type)
    if role == "src2" and "accumulates" in traits:
        return _vgpr(ctx.fields["vdst"], type)
    if "scalar_src1" in traits:
        return ctx.scalar_source(ctx.fields["src1"], type)
    return _vgpr(ctx.fields["src1"], type)


def _sdwa(ctx: DecodeContext, operands: Operands) -> None:
    tables, opcode, fields = ctx.tables, ctx.opcode, ctx.fields
    is_compare = opcode.format is Format.VOPC
    fields |= tables.layouts["sdwa_compare" if is_compare else "sdwa"].fields(ctx.second_dword())
    ctx.encoding = Format.SDWA
    if "whole_vdst" in opcode.traits:
        fields.update(dst_sel=_DWORD, dst_unused=0)
    if fields["dst_sel"] > _DWORD or fields["dst_unused"] == 3:
        raise InvalidEncoding
    if "accumulates" in opcode.traits and tables.target.generation == 9:
        raise InvalidEncoding
    for role in ("src0", "src1"):
        if type := opcode.types.get(role):
            if type.width == 64 or fields[f"{role}_sel"] > _DWORD:
                raise InvalidEncoding
            number = fields[role] if fields[f"{role}_scalar"] else fields[role] + FIRST_VGPR
            if number == _LDS_DIRECT:
                raise InvalidEncoding
            neg, abs, sext = fields[f"{role}_neg"], fields[f"{role}_abs"], fields[f"{role}_sext"]
            operands[role] = _modified(tables.source(number, type), neg, abs, sext)
    if "vdst" in opcode.types and opcode.types["vdst"].width == 64:
        raise InvalidEncoding
    if fields["sd"]:
        operands["sdst"] = tables.sgpr(fields["sdst"], 2)


def _dpp(ctx: DecodeContext, operands: Operands) -> None:
    tables, types, fields = ctx.tables, ctx.opcode.types, ctx.fields
    fields |= tables.layouts["dpp"].fields(ctx.second_dword())
    ctx.encoding = Format.DPP
    control = fields["dpp_ctrl"]
    if control > 0xFF and control not in DPP_CONTROLS:
        raise InvalidEncoding
    if control >= _FIRST_NEWBCAST:
        if "cdna2" not in tables.target.features:
            raise InvalidEncoding
    elif any(type.dwords == 2 and type.base != "mask" for type in types.values()):
        raise InvalidEncoding
    for role in ("src0", "src1"):
        if role in types:
            register = _vgpr(fields[role], types[role])
            operands[role] = _modified(register, fields[f"{role}_neg"], fields[f"{role}_abs"])


def _modified(operand: Operand, neg: int, abs: int, sext: int = 0) -> Operand:
    if neg or abs or sext:
        return Operand(*operand[:4], bool(neg), bool(abs), bool(sext))
    return operand


def _long(ctx: DecodeContext) -> Operands:
    """VOP3."""
    opcode, fields = ctx.opcode, ctx.fields
    types, traits = opcode.types, opcode.traits
    if "interpolates" in traits:
        return _long_interpolation(ctx)
    operands = {}
    if "sdst" not in types:
        if "vdst" in types:
            operands["vdst"] = _vgpr(fields["vdst"], types["vdst"])
    elif "vdst" not in types:
        operands["sdst"] = ctx.tables.sgpr(fields["vdst"], types["sdst"].dwords)
    else:
        fields = ctx.change_layout("two_results")
        operands["vdst"] = _vgpr(fields["vdst"], types["vdst"])
        operands["sdst"] = ctx.tables.sgpr(fields["sdst"], 2)
    if "truth_table" in traits:
        fields.update(bitop3=fields["omod"] << 6 | fields["abs"] << 3 | fields["neg"], omod=0, abs=0, neg=0)
    _add_sources(ctx, operands, fields["neg"], fields["abs"])
    return _apply_traits(ctx, operands) if traits else operands


def _add_sources(ctx: DecodeContext, operands: Operands, neg: int, abs: int) -> None:
    opcode, fields, source = ctx.opcode, ctx.fields, ctx.tables.source
    types = opcode.types
    for place, role in enumerate(SOURCES):
        type = types.get(role)
        if type is None:
            break
        if place == 2 and "accumulates" in opcode.traits:
            operands[role] = operands["vdst"]
            break
        number = fields[role]
        if (place and number == _LDS_DIRECT) or (number >= FIRST_VGPR and type.base == "mask"):
            raise InvalidEncoding
        operand = source(number, type)
        operands[role] = _modified(operand, neg >> place & 1, abs >> place & 1) if neg or abs else operand


def _packed(ctx: DecodeContext) -> Operands:
    """VOP3P."""
    opcode, fields = ctx.opcode, ctx.fields
    if "matrix" in opcode.traits:
        return _matrix(ctx)
    fields["op_sel_hi"] |= fields.pop("op_sel_hi2") << 2
    operands = {"vdst": _vgpr(fields["vdst"], opcode.types["vdst"])} if "vdst" in opcode.types else {}
    if "mix" in opcode.traits:
        _add_sources(ctx, operands, fields["neg_lo"], fields["neg_hi"])
    else:
        _add_sources(ctx, operands, 0, 0)
    return _apply_traits(ctx, operands)


def _matrix(ctx: DecodeContext) -> Operands:
    types, fields = ctx.opcode.types, ctx.change_layout("matrix")
    if "scalable" in ctx.opcode.traits:
        types = types | {"src0": _factor_type(fields["cbsz"]), "src1": _factor_type(fields["blgp"])}
    accumulator = fields["acc_cd"] or "cdna2" not in ctx.tables.target.features
    operands = {"vdst": vector_register(fields["vdst"], types["vdst"].dwords, accumulator)}
    in_agprs = (fields["acc"] & 1, fields["acc"] & 2, accumulator and "sparse" not in ctx.opcode.traits)
    for role, in_agpr in zip(SOURCES, in_agprs, strict=True):
        if role == "src2" and fields[role] < FIRST_VGPR and "sparse" not in ctx.opcode.traits:
            operands[role] = ctx.tables.source(fields[role], types[role])
            if operands[role].kind is not OperandKind.CONSTANT:
                raise InvalidEncoding
        else:
            operands[role] = vector_register(fields[role] - FIRST_VGPR, types[role].dwords, in_agpr)
    return operands


def _factor_type(format: int) -> OperandType:
    """A reserved format takes as many registers as the widest."""
    return OperandType("b", _FACTOR_BITS[FACTOR_FORMATS.get(format, "fp8")], 32)


def _apply_traits(ctx: DecodeContext, operands: Operands) -> Operands:
    traits = ctx.opcode.traits
    if ("register_src0" in traits or "agpr_src0" in traits) and operands["src0"].kind is not OperandKind.VGPR:
        raise InvalidEncoding
    if "scalar_src1" in traits:
        scalars = ("src0", "src1") if "vdst" in operands else ("src1",)
        if any(operands[role].kind is OperandKind.VGPR for role in scalars):
            raise InvalidEncoding
    if "swaps_lanes" in traits:
        fields = ctx.fields
        fields.update(fi=fields["op_sel"] & 1, bound_ctrl=fields["op_sel"] >> 1 & 1, op_sel=0)
    if "agpr_src0" in traits:
        operands["src0"] = operands["src0"]._replace(kind=OperandKind.AGPR)
    if "agpr_vdst" in traits:
        operands["vdst"] = operands["vdst"]._replace(kind=OperandKind.AGPR)
    return operands


def _interpolation(ctx: DecodeContext) -> Operands:
    return {role: _vgpr(ctx.fields[role], type) for role, type in ctx.opcode.types.items()}


def _long_interpolation(ctx: DecodeContext) -> Operands:
    types, fields = ctx.opcode.types, ctx.change_layout("interpolation")
    operands = {"vdst": _vgpr(fields["vdst"], types["vdst"])}
    # The attribute takes the first source's place, so the modifiers of `src0` are the second source's.
    for place, role in ((1, "src0"), (2, "src2")):
        if role in types:
            operand = ctx.tables.source(fields[role], types[role])
            operands[role] = _modified(operand, fields["neg"] >> place & 1, fields["abs"] >> place & 1)
    return operands


READERS = {
    Format.VOP1: _short,
    Format.VOP2: _short,
    Format.VOPC: _short,
    Format.VOP3: _long,
    Format.VOP3P: _packed,
    Format.VINTRP: _interpolation,
}
