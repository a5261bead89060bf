"""Faults in the hardware that wait states between two instructions do not describe.

They are those of LLVM's subtarget flags and of Mesa's notes. docs/hazards.md accounts for the rest of both.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fastgcn.isa.instruction import Format, OperandKind
from fastgcn.tools.checks.hazard.operands import VCC, Issued

Test = Callable[[Issued], "Test | bool"]
"""Gives the verdict, or else the test for the instruction that ran before."""

_SHIFTS_OF_64_BITS = ("v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64")
_FIXED_SGPRS = 96


class Erratum(NamedTuple):
    targets: str
    """As `Target.matches` takes them, with spaces between."""
    summary: str
    fix: str
    test: Test
    is_strict: bool = False
    """LLVM avoids it, but kernels that AMD ships do not."""


def _tests_vccz(each: Issued) -> bool:
    return each.name.startswith("s_cbranch_vcc")


def _half_of_vcc_is_newer(each: Issued) -> Test | bool:
    return each.writes & VCC != VCC if each.writes & VCC else _half_of_vcc_is_newer


def _awaits_scalar_loads(each: Issued) -> bool:
    return "waitcnt" in each.traits and each.fields["lgkmcnt"] == 0


def _is_scalar_load(each: Issued) -> bool:
    return each.unit == "smem" and each.writes != 0


def _load_landed_on_vcc(each: Issued) -> Test | bool:
    """One that is still in flight at the branch is left to `waitcnt`."""
    if _awaits_scalar_loads(each):
        return _load_overlapped_vcc
    return not _is_scalar_load(each) and not each.writes & VCC and _load_landed_on_vcc


def _load_overlapped_vcc(each: Issued) -> Test | bool:
    return _is_scalar_load(each) or (_load_in_flight if each.writes & VCC else _load_overlapped_vcc)


def _load_in_flight(each: Issued) -> Test | bool:
    return _is_scalar_load(each) or (not _awaits_scalar_loads(each) and _load_in_flight)


def _vcc_is_of_div_scale(each: Issued) -> Test | bool:
    return each.name == "v_div_scale_f64" if each.writes & VCC else _vcc_is_of_div_scale


def _shifts_by_last_vgpr(each: Issued) -> bool:
    if each.name not in _SHIFTS_OF_64_BITS:
        return False
    amount = each.instruction.operands["src0"]
    return amount.kind is OperandKind.VGPR and amount.index % 8 == 7 and amount.index + 1 == each.shape.vgprs


def _unpacked_data_is_past_the_end(each: Issued) -> bool:
    if not each.fields.get("d16") or each.instruction.encoding is not Format.MIMG:
        return False
    components = 4 if "gather" in each.traits else each.fields["dmask"].bit_count()
    return each.instruction.operands["vdata"].index + components > each.shape.vgprs


def _clause(is_at_fault: Callable[[Issued, int, int], bool], last: Issued) -> Test | bool:
    """Memory instructions of one kind in a row are replayed together after a page fault."""

    def before(reads: int, writes: int, each: Issued) -> Test | bool:
        if each.unit != last.unit:
            return False
        reads, writes = reads | each.reads, writes | each.writes
        return (writes != 0 and is_at_fault(last, reads, writes)) or partial(before, reads, writes)

    return last.unit in ("smem", "vmem") and partial(before, 0, 0)


def _overwrites_a_source(last: Issued, reads: int, writes: int) -> bool:
    return (reads | last.reads) & (writes | last.writes) != 0


def _may_overwrite_a_source(last: Issued, reads: int, writes: int) -> bool:
    return last.stored != 0 or last.copies_with_lds or _overwrites_a_source(last, reads, writes)


_REFRESH_VCCZ = "put `s_mov_b64 vcc, vcc` before it"
_END_THE_CLAUSE = "put `s_nop 0` before it, which ends the clause"
_MORE_VGPRS = "give the kernel more VGPRs, or use lower ones"

ERRATA = [
    Erratum(
        "gfx6-9",
        "a branch tests VCCZ after a write to half of VCC, which does not update it",
        _REFRESH_VCCZ,
        lambda each: _tests_vccz(each) and _half_of_vcc_is_newer,
    ),
    Erratum(
        "gfx6-7",
        "a branch tests VCCZ, which a scalar load may have corrupted by landing after VCC was written",
        _REFRESH_VCCZ,
        lambda each: _tests_vccz(each) and _load_landed_on_vcc,
    ),
    Erratum(
        "gfx6",
        "v_div_fmas_f64 takes its flag from v_div_scale_f64, which gives a wrong one on gfx6",
        "compute VCC by comparing the high dwords of the operands with those of the scaled ones",
        lambda each: each.name == "v_div_fmas_f64" and _vcc_is_of_div_scale,
    ),
    Erratum(
        "gfx802 gfx805",
        f"this chip can start a wavefront with wrong SGPRs if the kernel has fewer than {_FIXED_SGPRS}",
        f"declare {_FIXED_SGPRS} SGPRs",
        lambda each: each.address == each.shape.entry and each.shape.sgprs < _FIXED_SGPRS,
    ),
    Erratum(
        "gfx810",
        "a 16-bit image store is taken to need a register for each component, and those go past the last",
        _MORE_VGPRS,
        lambda each: each.stored != 0 and _unpacked_data_is_past_the_end(each),
    ),
    Erratum(
        "gfx810 gfx9",
        "a 16-bit gather is taken to need four registers, and those go past the last",
        _MORE_VGPRS,
        lambda each: "gather" in each.traits and _unpacked_data_is_past_the_end(each),
    ),
    Erratum(
        "gfx9",
        "a scratch instruction with an SGPR address and a negative offset causes a page fault",
        "subtract from the SGPR, and leave the offset at 0",
        lambda each: (
            each.instruction.encoding is Format.SCRATCH
            and each.fields["offset"] < 0
            and each.registers("saddr") != 0
        ),
    ),
    Erratum(
        "gfx908",
        "an MFMA's accumulator is a constant, which gfx908 gets wrong",
        "write the constant to AGPRs first",
        lambda each: each.is_matrix and not each.registers("src2"),
    ),
    Erratum(
        "cdna2",
        "a 64-bit shift gives a wrong result if its amount is in the last VGPR that the kernel has",
        _MORE_VGPRS,
        _shifts_by_last_vgpr,
    ),
    Erratum(
        "cdna3",
        "a dot product has `op_sel`, which does not work from CDNA 3 on",
        "swap the halves with another instruction",
        lambda each: each.name.startswith("v_dot") and each.fields["op_sel"] != 0,
    ),
    Erratum(
        "gfx940 gfx941 gfx942",
        "the VOP1 form of a conversion from fp8 or bf8 is unreliable",
        "use the SDWA form, with `src0_sel:BYTE_0`",
        lambda each: (
            each.name in ("v_cvt_f32_fp8", "v_cvt_f32_bf8") and each.instruction.encoding is Format.VOP1
        ),
    ),
    Erratum(
        "xnack",
        "a clause of memory instructions overwrites a register that it reads, so XNACK cannot replay it",
        _END_THE_CLAUSE,
        lambda each: each.shape.xnack is True and _clause(_overwrites_a_source, each),
    ),
    Erratum(
        "xnack",
        "a clause of memory instructions may overwrite what it reads, so XNACK could not replay it",
        _END_THE_CLAUSE,
        lambda each: each.shape.xnack is not False and _clause(_may_overwrite_a_source, each),
        is_strict=True,
    ),
]
