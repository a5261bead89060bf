"""The wait states that each generation leaves to the program.

The rows are those of section 4.5 of AMD's manuals and of LLVM's hazard recogniser. `matrix_states` has the
rest of CDNA's. docs/hazards.md gives the evidence where the two differ, or shipping kernels do.
"""

from fastgcn.isa.instruction import Format, Special
from fastgcn.isa.operands import sgpr_count
from fastgcn.semantics.mode import VSKIP
from fastgcn.tools.checks.hazard.operands import (
    EXEC,
    M0,
    VCC,
    VECTORS,
    Hazard,
    Issued,
    Slack,
    by_valu,
    valu_sources,
)

_MODE, _TRAP_STATUS = 1 << 1, 1 << 3  # a bit for each `hwreg`
_WHOLE_DWORD, _PRESERVE = 6, 2  # of SDWA's `dst_sel` and `dst_unused`
_LANE_READS = ("v_readlane_b32", "v_readfirstlane_b32")
_LANE_SELECTS = ("v_readlane_b32", "v_writelane_b32")
_WITH_MASK = ("v_addc_co_u32", "v_subb_co_u32", "v_subbrev_co_u32", "v_cndmask_b32")
_TRANSCENDENTAL = ("v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_")


def _by_salu(each: Issued) -> int:
    return each.unit == "salu" and each.writes


def _set_register(each: Issued) -> int:
    return each.name.startswith("s_setreg") and 1 << each.fields["hwreg"]


def _got_register(each: Issued) -> int:
    return each.name == "s_getreg_b32" and 1 << each.fields["hwreg"]


def _sets_vskip(each: Issued) -> bool:
    return _set_register(each) == _MODE and 0 <= VSKIP - each.fields["bit_offset"] < each.fields["bit_count"]


def _zero_flags(each: Issued) -> int:
    return each.unit == "valu" and VCC * each.names(Special.VCCZ) | EXEC * each.names(Special.EXECZ)


def _vcc_by_number(each: Issued) -> int:
    """VCC lies in the last two SGPRs that the kernel is given."""
    return 3 << each.shape.sgprs >> 2 & (1 << sgpr_count(each.shape.target)) - 1


def _mask(each: Issued) -> int:
    return each.name in _WITH_MASK and each.registers("src2")


def _scalar_constants(each: Issued) -> int:
    if each.unit != "valu":
        return 0
    return (each.registers("src0", "src1") if each.name in _WITH_MASK else each.reads) & ~VECTORS


def _vcc_by_other_name(each: Issued) -> int:
    read = _scalar_constants(each)
    if not read:
        return 0
    alias = _vcc_by_number(each)
    return (VCC if read & alias else 0) | (alias if read & VCC else 0)


def _wide_store_data(each: Issued) -> int:
    """An image store counts only with a descriptor of 128 bits."""
    if each.unit != "vmem" or each.stored.bit_count() <= 2:
        return 0
    return each.stored if each.instruction.encoding is not Format.MIMG or each.fields["r128"] else 0


def _after_wide_store(store: Issued, _: Issued) -> int:
    return 1 + store.shape.target.has("cdna3") - bool(store.registers("soffset"))


def _sends_m0(each: Issued) -> bool:
    return bool(each.fields.get("gds")) or each.name.startswith(("s_sendmsg", "s_ttracedata"))


def _loads_into_lds(each: Issued) -> bool:
    return each.copies_with_lds and "_load_" in each.name


def _addresses_by_m0(each: Issued) -> bool:
    by_name = "addtid" in each.name or each.name.startswith(("s_movrel", "buffer_store_lds"))
    return by_name or (each.unit == "valu" and each.names(Special.LDS_DIRECT))


def _swapped(each: Issued) -> int:
    return "swaps_lanes" in each.traits and each.writes


def _is_dpp(each: Issued) -> bool:
    return each.instruction.encoding is Format.DPP


def _shifted_result(each: Issued) -> int:
    """A result that is narrower than its register, and that the hardware has to move into place."""
    if each.instruction.encoding is Format.SDWA:
        is_shifted = each.fields["dst_sel"] != _WHOLE_DWORD
    elif "_sr_pk_fp4_" in each.name:
        is_shifted = True
    else:
        selectors = 12 if "byte_select" in each.traits else 8
        is_shifted = each.instruction.encoding is Format.VOP3 and each.fields["op_sel"] & selectors != 0
    return is_shifted and each.registers("vdst")


def _sources_and_kept(each: Issued) -> int:
    """To write a part of a register and keep the rest is to read it."""
    is_sdwa = each.instruction.encoding is Format.SDWA
    keeps = not is_sdwa or each.fields["dst_unused"] == _PRESERVE
    return valu_sources(each) | (keeps and _shifted_result(each))


HAZARDS = [
    Hazard("gfx6-9", 2, "s_setreg, then s_getreg of the same register", _set_register, _got_register),
    Hazard("gfx6-7", 1, "s_setreg twice on one register", _set_register, _set_register),
    Hazard("gfx8-9", 2, "s_setreg twice on one register", _set_register, _set_register),
    Hazard(
        "gfx6-9",
        2,
        "s_setvskip, then reading MODE",
        lambda each: each.name == "s_setvskip" and _MODE,
        _got_register,
    ),
    Hazard(
        "gfx6-9",
        2,
        "s_setreg of VSKIP, then a vector instruction",
        _sets_vskip,
        lambda each: each.unit in ("valu", "vmem", "ds"),
    ),
    Hazard(
        "gfx6-9", 5, "a VALU write of VCC or EXEC, then VCCZ or EXECZ as a VALU source", by_valu, _zero_flags
    ),
    Hazard(
        "gfx6-9",
        4,
        "a VALU write of an SGPR, then its use to select a lane",
        by_valu,
        lambda each: each.name in _LANE_SELECTS and each.registers("src1"),
    ),
    Hazard(
        "gfx6-9",
        4,
        "a VALU write of VCC, then v_div_fmas",
        by_valu,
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
        by_valu,
        lambda each: each.unit == "smem" and each.reads,
    ),
    Hazard(
        "gfx6",
        4,
        "a SALU write of a descriptor, then s_buffer_load",
        _by_salu,
        lambda each: each.name.startswith("s_buffer_load") and each.registers("sbase"),
    ),
    Hazard(
        "gfx6",
        4,
        "a SALU write of an offset, then s_buffer_load",
        _by_salu,
        lambda each: each.name.startswith("s_buffer_load") and each.registers("soffset"),
        is_strict=True,
    ),
    Hazard(
        "gfx7-9",
        2,
        "a store of more than 64 bits, then overwriting its data",
        _wide_store_data,
        by_valu,
        _after_wide_store,
    ),
    Hazard(
        "gfx8-9",
        5,
        "a VALU write of an SGPR, then a vector memory instruction that reads it",
        by_valu,
        lambda each: each.unit == "vmem" and each.reads & ~VECTORS | M0 * each.copies_with_lds,
    ),
    Hazard(
        "gfx8-9",
        5,
        "a VALU write of EXEC, then a vector memory instruction",
        by_valu,
        lambda each: each.unit == "vmem" and EXEC,
        is_strict=True,
    ),
    Hazard(
        "gfx8-9",
        1,
        "a SALU write of M0, then GDS or a message",
        _by_salu,
        lambda each: _sends_m0(each) and M0,
    ),
    Hazard(
        "gfx8-9",
        2,
        "a VALU write of a VGPR, then DPP that takes it from other lanes",
        by_valu,
        lambda each: _is_dpp(each) and each.registers("src0"),
        slacks=(Slack("cdna3", 1),),
    ),
    Hazard(
        "gfx8-9",
        2,
        "a write of a VGPR, then DPP that names it",
        lambda each: each.writes,
        lambda each: _is_dpp(each) and (each.reads | each.writes) & VECTORS,
        is_strict=True,
    ),
    Hazard("gfx8-9", 5, "a VALU write of EXEC, then DPP", by_valu, lambda each: _is_dpp(each) and EXEC),
    Hazard(
        "gfx8-9",
        1,
        "a VALU write of VCC, then a read of it under its other name",
        by_valu,
        _vcc_by_other_name,
    ),
    Hazard(
        "gfx8-9",
        1,
        "s_setreg of TRAPSTS, then s_rfe",
        _set_register,
        lambda each: each.name.startswith("s_rfe") and _TRAP_STATUS,
    ),
    Hazard(
        "gfx9",
        1,
        "a SALU write of M0, then its use as an LDS address or a register index",
        _by_salu,
        lambda each: _addresses_by_m0(each) and M0,
    ),
    Hazard(
        "gfx9",
        1,
        "a SALU write of M0, then a load into LDS",
        _by_salu,
        lambda each: _loads_into_lds(each) and M0,
        is_strict=True,
    ),
    Hazard(
        "cdna3",
        2,
        "a VALU write of an SGPR, then its use as a VALU source",
        lambda each: each.name not in _LANE_READS and by_valu(each),
        _scalar_constants,
    ),
    Hazard(
        "cdna3",
        2,
        "reading a lane, then the result as a VALU source",
        lambda each: each.name in _LANE_READS and each.writes,
        _scalar_constants,
        is_strict=True,
    ),
    Hazard("cdna3", 2, "a VALU write of a mask, then a carry-in or a select", by_valu, _mask, is_strict=True),
    Hazard(
        "cdna3",
        4,
        "a VALU write of EXEC, then a move between lanes",
        by_valu,
        lambda each: each.name in (*_LANE_READS, "v_writelane_b32") and EXEC,
    ),
    Hazard(
        "cdna3",
        1,
        "a VALU write of a VGPR, then reading a lane of it",
        by_valu,
        lambda each: each.name in _LANE_READS and each.registers("src0"),
    ),
    Hazard(
        "cdna3", 1, "a write to part of a VGPR, then a VALU read of it", _shifted_result, _sources_and_kept
    ),
    Hazard(
        "cdna3", 1, "a write to part of a VGPR, then overwriting it", _shifted_result, by_valu, is_strict=True
    ),
    Hazard(
        "cdna3",
        1,
        "a transcendental, then another kind of VALU read of its result",
        lambda each: each.name.startswith(_TRANSCENDENTAL) and each.writes,
        lambda each: not each.name.startswith(_TRANSCENDENTAL) and valu_sources(each),
    ),
    Hazard(
        "cdna4",
        2,
        "a VALU write of a VGPR, then swapping its lanes",
        lambda each: not _swapped(each) and by_valu(each),
        _swapped,
    ),
    Hazard("cdna4", 2, "swapping the lanes of a VGPR twice", _swapped, _swapped, is_strict=True),
    Hazard(
        "cdna4",
        4,
        "v_cmpx, then swapping lanes",
        lambda each: each.name.startswith("v_cmp") and each.writes,
        lambda each: _swapped(each) and EXEC,
    ),
]
