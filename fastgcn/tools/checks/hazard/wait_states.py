"""The wait states that each generation leaves to the program.

The rows are those of section 4.5 of AMD's manuals, with LLVM's for gfx6 and gfx7. `matrix_states` has the
rest of CDNA's.
"""

from fastgcn.isa.instruction import Format, OperandKind, Special
from fastgcn.isa.operands import sgpr_count
from fastgcn.machine.registers import Register
from fastgcn.semantics.mode import VSKIP
from fastgcn.tools.checks.hazard.operands import SOURCES, Hazard, Issued, written_by

_SGPR, _VGPR = OperandKind.SGPR, OperandKind.VGPR
VCC, EXEC, _M0 = {Register.VCC, Register.VCC + 1}, {Register.EXEC, Register.EXEC + 1}, {Register.M0}
_MODE, _TRAP_STATUS = 1, 3
_WHOLE_DWORD = 6
_LANE_MOVES = ("v_readlane_b32", "v_writelane_b32")
_WITH_CARRY_IN = ("v_addc_co_u32", "v_subb_co_u32", "v_subbrev_co_u32")
_TRANSCENDENTAL = ("v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_")
_by_valu, _by_salu = written_by("valu"), written_by("salu")


def _set_register(each: Issued) -> set[int]:
    return {each.fields["hwreg"]} if each.name.startswith("s_setreg") else set()


def _got_register(each: Issued) -> set[int]:
    return {each.fields["hwreg"]} if each.name == "s_getreg_b32" else set()


def _sets_vskip(each: Issued) -> bool:
    return _MODE in _set_register(each) and 0 <= VSKIP - each.fields["bit_offset"] < each.fields["bit_count"]


def _zero_flags(each: Issued) -> set[int]:
    if each.unit != "valu":
        return set()
    return (VCC if each.names(Special.VCCZ) else set()) | (EXEC if each.names(Special.EXECZ) else set())


def _vcc_by_number(each: Issued) -> set[int]:
    """VCC lies in the last two SGPRs that the kernel is given."""
    numbered = sgpr_count(each.shape.target)
    return {number for number in (each.shape.sgprs - 2, each.shape.sgprs - 1) if 0 <= number < numbered}


def _scalar_constants(each: Issued) -> set[int]:
    roles = SOURCES[:2] if each.name in _WITH_CARRY_IN else SOURCES
    return each.registers(*roles, kind=_SGPR) if each.unit == "valu" else set()


def _vcc_by_other_name(each: Issued) -> set[int]:
    read = _scalar_constants(each)
    if not read:
        return read
    alias = _vcc_by_number(each)
    return (VCC if read & alias else set()) | (alias if read & VCC else set())


def _wide_store_data(each: Issued) -> set[int]:
    if each.unit != "vmem" or not each.usage.data or each.registers("soffset"):
        return set()
    data = each.registers("vdata")
    return data if len(data) > 2 else set()


def _sends_m0(each: Issued) -> bool:
    return bool(each.fields.get("gds")) or each.name.startswith(("s_sendmsg", "s_ttracedata"))


def _addresses_by_m0(each: Issued) -> bool:
    by_name = "addtid" in each.name or each.name.startswith(("s_movrel", "buffer_store_lds"))
    return by_name or bool(each.fields.get("lds")) or (each.unit == "valu" and each.names(Special.LDS_DIRECT))


def _is_dpp(each: Issued) -> bool:
    return each.instruction.encoding is Format.DPP


def _writes_part(each: Issued) -> bool:
    if each.instruction.encoding is Format.SDWA:
        return each.fields["dst_sel"] != _WHOLE_DWORD
    return each.instruction.encoding is Format.VOP3 and bool(each.fields["op_sel"] & 8)


def vector_sources(each: Issued) -> set[int]:
    return each.registers(*SOURCES, kind=_VGPR) if each.unit == "valu" else set()


HAZARDS = [
    Hazard("gfx6-9", 2, "s_setreg, then s_getreg of the same register", _set_register, _got_register),
    Hazard("gfx6-7", 1, "s_setreg twice on one register", _set_register, _set_register),
    Hazard("gfx8-9", 2, "s_setreg twice on one register", _set_register, _set_register),
    Hazard(
        "gfx6-9",
        2,
        "s_setvskip, then reading MODE",
        lambda each: each.name == "s_setvskip" and {_MODE},
        _got_register,
    ),
    Hazard(
        "gfx6-9",
        2,
        "s_setreg of VSKIP, then a vector instruction",
        lambda each: _sets_vskip(each) and {_MODE},
        lambda each: each.unit in ("valu", "vmem", "ds") and {_MODE},
    ),
    Hazard(
        "gfx6-9", 5, "a VALU write of VCC or EXEC, then VCCZ or EXECZ as a VALU source", _by_valu, _zero_flags
    ),
    Hazard(
        "gfx6-9",
        4,
        "a VALU write of an SGPR, then its use to select a lane",
        _by_valu,
        lambda each: each.name in _LANE_MOVES and each.registers("src1"),
    ),
    Hazard(
        "gfx6-9",
        4,
        "a VALU write of VCC, then v_div_fmas",
        _by_valu,
        lambda each: each.name.startswith("v_div_fmas") and VCC,
    ),
    Hazard(
        "gfx6-9",
        1,
        "a SALU write of the SGPR that holds VCC, then a branch on VCCZ",
        _by_salu,
        lambda each: each.name.startswith("s_cbranch_vcc") and _vcc_by_number(each),
    ),
    Hazard(
        "gfx6",
        4,
        "a VALU write of an SGPR, then a scalar load that reads it",
        _by_valu,
        lambda each: each.unit == "smem" and each.registers("sbase", "soffset"),
    ),
    Hazard(
        "gfx6",
        4,
        "a SALU write of a descriptor, then s_buffer_load",
        _by_salu,
        lambda each: each.name.startswith("s_buffer_load") and each.registers("sbase"),
    ),
    Hazard(
        "gfx7-9",
        2,
        "a store of more than 64 bits, then overwriting its data",
        _wide_store_data,
        _by_valu,
        lambda first, _: 2 if first.shape.target.has("cdna3") else 1,
    ),
    Hazard(
        "gfx8-9",
        5,
        "a VALU write of an SGPR, then a vector memory instruction that reads it",
        _by_valu,
        lambda each: each.unit == "vmem" and each.registers("srsrc", "soffset", "saddr"),
    ),
    Hazard(
        "gfx8-9",
        1,
        "a SALU write of M0, then GDS or a message",
        _by_salu,
        lambda each: _sends_m0(each) and _M0,
    ),
    Hazard(
        "gfx8-9",
        2,
        "a VALU write of a VGPR, then DPP that reads it",
        _by_valu,
        lambda each: _is_dpp(each) and vector_sources(each),
    ),
    Hazard("gfx8-9", 5, "a VALU write of EXEC, then DPP", _by_valu, lambda each: _is_dpp(each) and EXEC),
    Hazard(
        "gfx8-9",
        1,
        "a VALU write of VCC, then a read of it under its other name",
        _by_valu,
        _vcc_by_other_name,
    ),
    Hazard(
        "gfx8-9",
        1,
        "s_setreg of TRAPSTS, then s_rfe",
        _set_register,
        lambda each: each.name.startswith("s_rfe") and {_TRAP_STATUS},
    ),
    Hazard(
        "gfx9",
        1,
        "a SALU write of M0, then its use as an LDS address or a register index",
        _by_salu,
        lambda each: _addresses_by_m0(each) and _M0,
    ),
    Hazard("cdna3", 2, "a VALU write of an SGPR, then its use as a VALU source", _by_valu, _scalar_constants),
    Hazard(
        "cdna3",
        4,
        "a VALU write of EXEC, then a move between lanes",
        _by_valu,
        lambda each: each.name in (*_LANE_MOVES, "v_readfirstlane_b32") and EXEC,
    ),
    Hazard(
        "cdna3",
        1,
        "a VALU write of a VGPR, then reading a lane of it",
        _by_valu,
        lambda each: each.name in ("v_readlane_b32", "v_readfirstlane_b32") and each.registers("src0"),
    ),
    Hazard(
        "cdna3",
        1,
        "a write to part of a VGPR, then a VALU read of it",
        lambda each: each.unit == "valu" and _writes_part(each) and each.registers("vdst"),
        vector_sources,
    ),
    Hazard(
        "cdna3",
        1,
        "a transcendental, then another kind of VALU read of its result",
        lambda each: each.name.startswith(_TRANSCENDENTAL) and each.writes,
        lambda each: not each.name.startswith(_TRANSCENDENTAL) and vector_sources(each),
    ),
]
