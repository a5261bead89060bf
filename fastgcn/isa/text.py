"""Instructions as LLVM writes them."""

from collections.abc import Callable, Iterable

from fastgcn.isa import immediate_text
from fastgcn.isa.instruction import Flow, Format, Instruction, Opcode, OperandType
from fastgcn.isa.operand_text import modified_text, operand_text, register_text
from fastgcn.isa.targets import Generation
from fastgcn.isa.vector_readers import DPP_CONTROLS, SOURCES

# The operands, which commas separate, and the modifiers after them. Empty modifiers are dropped.
Parts = tuple[list[str], list[str]]

_SELECTIONS = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD")
_UNUSED = ("UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE")
_OUTPUT_SCALES = ("", "mul:2", "mul:4", "div:2")
_DATA_FORMATS = (
    *("INVALID", "8", "16", "8_8", "32", "16_16", "10_11_11", "11_11_10", "10_10_10_2", "2_10_10_10"),
    *("8_8_8_8", "32_32", "16_16_16_16", "32_32_32", "32_32_32_32", "RESERVED_15"),
)
_NUMBER_FORMATS = ("UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT")
_EXPORT_TARGETS = {
    **{n: f"mrt{n}" for n in range(8)},
    **{8: "mrtz", 9: "null"},
    **{12 + n: f"pos{n}" for n in range(4)},
    **{32 + n: f"param{n}" for n in range(32)},
}
_NAMED_IMMEDIATES: dict[str, Callable[[Instruction], str]] = {
    "gpr_idx": immediate_text.gpr_idx_text,
    "hwreg": immediate_text.hwreg_text,
    "number": lambda instruction: immediate_text.number_text(instruction.fields["simm16"]),
    "relative": lambda instruction: str(instruction.fields["simm16"]),
    "sendmsg": immediate_text.sendmsg_text,
    "waitcnt": immediate_text.waitcnt_text,
}
_B32 = OperandType("b", 32)


def instruction_text(instruction: Instruction) -> str:
    opcode, encoding = instruction.opcode, instruction.encoding
    if opcode is None or encoding is None:
        return f".long {instruction.fields['word']:#010x}"
    operands, modifiers = _WRITERS[encoding](instruction, opcode)
    mnemonic = opcode.mnemonic + _suffix(opcode, encoding, instruction.target.generation)
    if "scale0" in instruction.operands:
        mnemonic = mnemonic.replace("v_mfma_", "v_mfma_scale_")
    parts = (mnemonic, ", ".join(operands), *modifiers)
    return " ".join(part for part in parts if part)


def _suffix(opcode: Opcode, encoding: Format, generation: Generation) -> str:
    if (opcode.format, encoding, generation) == (Format.VOPC, Format.SDWA, 8):
        return ""
    is_short = opcode.format in (Format.VOP1, Format.VOP2, Format.VOPC, Format.VINTRP)
    if not is_short or "one_form" in opcode.traits:
        return ""
    if not opcode.types and encoding in (Format.VOP1, Format.DPP):
        return ""
    return {opcode.format: "_e32", Format.VOP3: "_e64", Format.SDWA: "_sdwa", Format.DPP: "_dpp"}[encoding]


def _flags(instruction: Instruction, *names: str) -> list[str]:
    return [name for name in names if instruction.fields[name]]


def _numbers(instruction: Instruction, *names: str) -> list[str]:
    return [f"{name}:{instruction.fields[name]}" for name in _flags(instruction, *names)]


def _bit_list(name: str, bits: int, places: Iterable[int], default: int = 0) -> str:
    values = [bits >> place & 1 for place in places]
    return f"{name}:[{','.join(map(str, values))}]" if any(value != default for value in values) else ""


def _registers(instruction: Instruction, *roles: str) -> list[str]:
    """The operands in these roles, with "off" for any that is absent."""
    operands, target = instruction.operands, instruction.target
    return [operand_text(operands[role], _B32, target) if role in operands else "off" for role in roles]


def _scalar(instruction: Instruction, opcode: Opcode) -> Parts:
    target = instruction.target
    operands = [operand_text(instruction.operands[role], type, target) for role, type in opcode.types.items()]
    operands += [write(instruction) for trait, write in _NAMED_IMMEDIATES.items() if trait in opcode.traits]
    if opcode.flow is Flow.END and instruction.fields["simm16"]:
        operands.append(str(instruction.fields["simm16"]))
    return operands, []


def _scalar_with_immediate(instruction: Instruction, opcode: Opcode) -> Parts:
    if not opcode.traits:
        register = next(iter(instruction.operands.values()))
        return [register_text(register, instruction.target), hex(instruction.fields["simm16"])], []
    operands, _ = _scalar(instruction, opcode)
    return operands[::-1] if "hwreg" in opcode.traits and "src0" in opcode.types else operands, []


def _vector_operands(instruction: Instruction, opcode: Opcode) -> list[str]:
    texts = []
    for role, type in opcode.types.items():
        operand = instruction.operands[role]
        if f"literal_{role}" in opcode.traits:
            texts.append(hex(operand.bits))
        elif role != "src2" or "accumulates" not in opcode.traits:
            if operand.neg and _has_integer_modifiers(instruction, opcode, type):
                operand = operand._replace(neg=False, sext=True)
            texts.append(modified_text(operand, type, instruction.target))
    if "interpolates" in opcode.traits:
        fields = instruction.fields
        if "src0" not in opcode.types:
            texts.append({0: "p10", 1: "p20", 2: "p0"}.get(fields["src0"], f"invalid_param_{fields['src0']}"))
        texts.insert(2, f"attr{fields['attr']}.{'xyzw'[fields['attr_chan']]}")
    return texts


def _has_integer_modifiers(instruction: Instruction, opcode: Opcode, type: OperandType) -> bool:
    """Whether LLVM calls the `neg` bit `sext`, as it does for the integer source of a float operation."""
    return instruction.encoding is not Format.SDWA and not type.is_float and opcode.types["src0"].is_float


def _output_modifiers(instruction: Instruction) -> list[str]:
    return [*_flags(instruction, "clamp"), _OUTPUT_SCALES[instruction.fields["omod"]]]


def _source_places(opcode: Opcode) -> list[int]:
    return [place for place, role in enumerate(SOURCES) if role in opcode.types]


def _vector(instruction: Instruction, opcode: Opcode) -> Parts:
    fields = instruction.fields
    places = [0, 1, 2] if "byte_select" in opcode.traits else _source_places(opcode)
    modifiers = ["high" if fields.get("high") else "", _bit_list("op_sel", fields["op_sel"], [*places, 3])]
    if "swaps_lanes" in opcode.traits:
        modifiers += _numbers(instruction, "bound_ctrl", "fi")
    if table := fields.get("bitop3"):
        modifiers.insert(0, f"bitop3:{table if table <= 10 else hex(table)}")
    return _vector_operands(instruction, opcode), modifiers + _output_modifiers(instruction)


def _sdwa(instruction: Instruction, opcode: Opcode) -> Parts:
    fields = instruction.fields
    modifiers = _output_modifiers(instruction)
    if "vdst" in opcode.types and "whole_vdst" not in opcode.traits:
        modifiers.append(f"dst_sel:{_SELECTIONS[fields['dst_sel']]}")
        modifiers.append(f"dst_unused:{_UNUSED[fields['dst_unused']]}")
    selectors = [f"{role}_sel" for role in SOURCES[:2] if role in opcode.types]
    modifiers += [f"{name}:{_SELECTIONS[fields[name]]}" for name in selectors]
    return _vector_operands(instruction, opcode), modifiers


def _dpp(instruction: Instruction, opcode: Opcode) -> Parts:
    fields = instruction.fields
    control = fields["dpp_ctrl"]
    modifiers = [
        DPP_CONTROLS.get(control) or f"quad_perm:[{immediate_text.quad_lanes(control)}]",
        f"row_mask:{fields['row_mask']:#x}",
        f"bank_mask:{fields['bank_mask']:#x}",
        *_numbers(instruction, "bound_ctrl"),
    ]
    return _vector_operands(instruction, opcode), modifiers


def _packed(instruction: Instruction, opcode: Opcode) -> Parts:
    operands, fields = _vector_operands(instruction, opcode), instruction.fields
    if "scalable" in opcode.traits:
        formats = _numbers(instruction, "cbsz", "blgp")
        if "scale0" not in instruction.operands:
            return operands, formats
        scale_bytes = [
            _bit_list("op_sel", fields["op_sel"] & 3, range(3)),
            _bit_list("op_sel_hi", fields["op_sel_hi"] & 3, range(3), default=1),
        ]
        return operands + _registers(instruction, "scale0", "scale1"), scale_bytes + formats
    if "matrix" in opcode.traits:
        if opcode.types["vdst"].width == 64 and "cdna3" in instruction.target.features:
            negation = _bit_list("neg", fields["blgp"], range(3))
            return operands, [*_numbers(instruction, "cbsz", "abid"), negation]
        return operands, _numbers(instruction, "cbsz", "abid", "blgp")
    if opcode.traits & {"agpr_src0", "agpr_vdst"}:
        return operands, []
    places, is_mix = _source_places(opcode), "mix" in opcode.traits
    modifiers = [
        _bit_list("op_sel", fields["op_sel"], places),
        _bit_list("op_sel_hi", fields["op_sel_hi"], places, default=0 if is_mix else 1),
    ]
    if not is_mix:
        modifiers += [_bit_list(name, fields[name], places) for name in ("neg_lo", "neg_hi")]
    return operands, modifiers + _flags(instruction, "clamp")


def _scalar_memory(instruction: Instruction, opcode: Opcode) -> Parts:
    fields = instruction.fields
    operands = _registers(instruction, *instruction.operands)
    if "sbase" not in opcode.types:
        return operands, []
    if "number" in opcode.traits:
        operands.insert(0, immediate_text.number_text(fields["sdata"]))
    offset = hex(fields["offset"] // 4 if instruction.encoding is Format.SMRD else fields["offset"])
    if "soffset" not in instruction.operands:
        return [*operands, offset], _flags(instruction, "glc")
    return operands, [f"offset:{offset}" if fields["imm"] else "", *_flags(instruction, "glc")]


def _data_share(instruction: Instruction, opcode: Opcode) -> Parts:
    offset = instruction.fields["offset"]
    if "paired" in opcode.traits:
        offsets = _numbers(instruction, "offset0", "offset1")
    elif "swizzle" in opcode.traits and offset:
        offsets = [f"offset:{immediate_text.swizzle_text(offset)}"]
    else:
        offsets = _numbers(instruction, "offset")
    return _registers(instruction, *instruction.operands), offsets + _flags(instruction, "gds")


def _cache_policy(instruction: Instruction) -> list[str]:
    names = _flags(instruction, "glc", "slc", "scc")
    if "cdna3" in instruction.target.features:
        return [{"glc": "sc0", "slc": "nt", "scc": "sc1"}[name] for name in names]
    return names


def _buffer(instruction: Instruction, opcode: Opcode) -> Parts:
    if not instruction.operands:
        return [], _cache_policy(instruction)
    if not opcode.types:
        modifiers = [*_numbers(instruction, "offset"), "lds", *_cache_policy(instruction)]
        return _registers(instruction, "srsrc", "soffset"), modifiers
    data = ["vdata"] if "vdata" in instruction.operands else []
    modifiers = [
        _buffer_format(instruction) if instruction.encoding is Format.MTBUF else "",
        *_flags(instruction, "idxen", "offen", "addr64"),
        *_numbers(instruction, "offset"),
        *_cache_policy(instruction),
        *_flags(instruction, "lds", "tfe"),
    ]
    return _registers(instruction, *data, "addr", "srsrc", "soffset"), modifiers


def _buffer_format(instruction: Instruction) -> str:
    data, number = instruction.fields["dfmt"], instruction.fields["nfmt"]
    names = []
    if data != 1:
        names.append(f"BUF_DATA_FORMAT_{_DATA_FORMATS[data]}")
    if number:
        is_ogl = number == 6 and instruction.target.generation in (6, 7)
        names.append(f"BUF_NUM_FORMAT_{'SNORM_OGL' if is_ogl else _NUMBER_FORMATS[number]}")
    return f"format:[{','.join(names)}]" if names else ""


def _flat(instruction: Instruction, opcode: Opcode) -> Parts:
    always = ("addr",) if instruction.encoding is Format.FLAT else ("addr", "saddr")
    shown = {*instruction.operands, *always}
    roles = [role for role in ("vdst", "addr", "vdata", "saddr") if role in shown]
    modifiers = [*_numbers(instruction, "offset"), *_cache_policy(instruction), *_flags(instruction, "lds")]
    return _registers(instruction, *roles), modifiers


def _image(instruction: Instruction, opcode: Opcode) -> Parts:
    dmask = instruction.fields["dmask"]
    modifiers = [
        f"dmask:{dmask:#x}" if dmask else "",
        *_flags(instruction, "unorm"),
        *_cache_policy(instruction),
        *_flags(instruction, "r128", "a16", "tfe", "lwe", "da", "d16"),
    ]
    return _registers(instruction, *instruction.operands), modifiers


def _export(instruction: Instruction, opcode: Opcode) -> Parts:
    number = instruction.fields["target"]
    first, *others = _registers(instruction, "src0", "src1", "src2", "src3")
    destination = _EXPORT_TARGETS.get(number, f"invalid_target_{number}")
    return [f"{destination} {first}", *others], _flags(instruction, "done", "compr", "vm")


_WRITERS: dict[Format, Callable[[Instruction, Opcode], Parts]] = {
    **dict.fromkeys((Format.SOP1, Format.SOP2, Format.SOPC, Format.SOPP), _scalar),
    Format.SOPK: _scalar_with_immediate,
    **dict.fromkeys((Format.VOP1, Format.VOP2, Format.VOPC, Format.VOP3, Format.VINTRP), _vector),
    Format.SDWA: _sdwa,
    Format.DPP: _dpp,
    Format.VOP3P: _packed,
    **dict.fromkeys((Format.SMRD, Format.SMEM), _scalar_memory),
    Format.DS: _data_share,
    **dict.fromkeys((Format.MUBUF, Format.MTBUF), _buffer),
    **dict.fromkeys((Format.FLAT, Format.GLOBAL, Format.SCRATCH), _flat),
    Format.MIMG: _image,
    Format.EXP: _export,
}
