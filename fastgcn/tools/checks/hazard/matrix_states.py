"""The wait states around matrix instructions and dot products, from chapter 7 of the CDNA manuals and LLVM.

Most follow from how many passes of four cycles the first instruction takes.
"""

import re
from functools import cache

from fastgcn.tools.checks.hazard.operands import EXEC, VECTORS, Hazard, Issued, Side, Slack, valu_sources

_READ, _WRITE = "v_accvgpr_read_b32", "v_accvgpr_write_b32"
_PASSES = {4: 2, 16: 8, 32: 16}  # by the rows of the result
_EARLY_RESULT = Slack("cdna3", 4, with_jump=3)
_FORMATS_OF_8_BITS = (0, 1)  # in `cbsz` and `blgp`


@cache
def _shape(name: str) -> tuple[int, bool]:
    """The rows of the result, and whether there are several blocks."""
    match = re.search(r"_(\d+)x\d+x\d+(_\d+b_)?", name)
    assert match
    return int(match[1]), bool(match[2])


def _is_f64(each: Issued) -> bool:
    return each.is_matrix and each.name.endswith("_f64")


def _is_xdl(each: Issued) -> bool:
    """CDNA 3 runs f32 inputs on the unit for f64."""
    return not _is_f64(each) and not (each.shape.target.has("cdna3") and each.name.endswith("_f32"))


def _passes(each: Issued) -> int:
    """CDNA 3 doubled the rate of the shapes that have one block. CDNA 4 halved that of f64."""
    (rows, has_blocks), target = _shape(each.name), each.shape.target
    if _is_f64(each):
        return 4 if has_blocks else 16 if target.has("cdna4") else 8
    is_wide = (
        "scalable" in each.traits and min(each.fields["cbsz"], each.fields["blgp"]) in _FORMATS_OF_8_BITS
    )
    is_doubled = target.has("cdna3") and _is_xdl(each) and not has_blocks and not is_wide
    return _PASSES[rows] // (2 if is_doubled else 1)


def states_in_practice(each: Issued) -> int:
    """After a matrix instruction. The last two figures are the least that explain aiter's kernels."""
    if each.is_matrix:
        return _passes(each)
    if each.name == "s_barrier":
        return 5
    return 4 if each.name.startswith("v_pk_") and each.name.endswith("_f32") else each.states


def _result(each: Issued) -> int:
    return each.is_matrix and each.writes


def _accumulator(each: Issued) -> int:
    return each.is_matrix and each.registers("vdst" if "sparse" in each.traits else "src2")


def _factors(each: Issued) -> int:
    """With a sparse one's indices, and any scales."""
    roles = each.instruction.operands.keys() - {"vdst", "vdst" if "sparse" in each.traits else "src2"}
    return each.is_matrix and each.registers(*roles)


def _by_plain_valu(each: Issued) -> int:
    return each.unit == "valu" and not each.is_matrix and each.writes


def _by_name(name: str, role: str) -> Side:
    return lambda each: each.name == name and each.registers(role)


def _by_dot(each: Issued) -> int:
    return each.name.startswith("v_dot") and each.writes


def _by_alu_other_than_accvgpr(each: Issued) -> int:
    return each.name not in (_READ, _WRITE) and _by_plain_valu(each)


def _plain_reads(each: Issued) -> int:
    return not each.is_matrix and each.reads & VECTORS


def _plain_writes(each: Issued) -> int:
    return not each.is_matrix and each.writes & VECTORS


def _memory_reads(each: Issued) -> int:
    return each.unit in ("vmem", "ds") and each.reads & VECTORS


def _before_reading(first: Issued, second: Issued) -> int:
    passes = _passes(first)
    if not _is_f64(first):
        is_later = first.shape.target.has("cdna4") and passes > 2
        return passes + (3 + is_later if _is_xdl(first) else 2)
    if passes == 4:
        return 6 if second.unit == "valu" else 9
    return passes + 3 if second.unit == "valu" else 18


def _before_overwriting(first: Issued, second: Issued) -> int:
    return (6 if _passes(first) == 4 else 11) if _is_f64(first) else _before_reading(first, second)


def _before_accumulating(first: Issued, second: Issued) -> int:
    target, passes = first.shape.target, _passes(first)
    if _result(first) != _accumulator(second):
        return _before_overlapping(first, second)
    if first.name == second.name and _is_f64(first):
        return 4 if passes == 4 else 0
    if first.registers("src0").bit_count() > 2 >= second.registers("src0").bit_count():
        return _before_overlapping(first, second)  # one of CDNA 4's wide forms, then an older one
    return 2 if target.has("cdna3") and passes == 2 else 0


def _before_overlapping(first: Issued, second: Issued) -> int:
    target, passes = first.shape.target, _passes(first)
    if _is_xdl(second) and not _is_xdl(first):
        return 0
    if _is_f64(first):
        return passes + (passes > 4)
    if not target.has("cdna3"):
        return passes + _is_f64(second)
    is_later = target.has("cdna4") and (passes > 2 or _is_xdl(second))
    return passes + 1 + is_later if _is_xdl(first) else passes


def _after_dot(first: Issued, second: Issued) -> int:
    return 0 if first.name == second.name and not first.writes & second.registers("src0", "src1") else 3


def _feeds_matrix_unit(each: Issued) -> bool:
    return each.is_matrix or (each.name == _WRITE and not each.shape.target.has("cdna2"))


HAZARDS = [
    Hazard(
        "gfx908",
        2,
        "a VALU write of a VGPR, then a matrix instruction that reads it",
        lambda each: each.name != _WRITE and _by_plain_valu(each),
        lambda each: _feeds_matrix_unit(each) and valu_sources(each),
    ),
    Hazard(
        "cdna2",
        2,
        "a VALU write of a VGPR, then a matrix instruction that reads it",
        lambda each: not _by_dot(each) and _by_plain_valu(each),
        lambda each: each.is_matrix and each.reads | _accumulator(each),
        slacks=(Slack("gfx90a", 1), Slack("cdna4", 1)),
    ),
    Hazard(
        "cdna1",
        4,
        "a VALU write of EXEC, then a matrix instruction",
        _by_plain_valu,
        lambda each: _feeds_matrix_unit(each) and EXEC,
    ),
    Hazard(
        "gfx908",
        2,
        "an MFMA, then one whose accumulator overlaps its result",
        _result,
        _accumulator,
        lambda first, second: 0 if _result(first) == _accumulator(second) else 2,
    ),
    Hazard("gfx908", 4, "an MFMA, then one that multiplies its result", _result, _factors),
    Hazard(
        "gfx908",
        18,
        "an MFMA, then reading its result",
        _result,
        _by_name(_READ, "src0"),
        lambda first, _: _passes(first) + 2,
    ),
    Hazard(
        "gfx908",
        15,
        "an MFMA, then overwriting its result",
        _result,
        _by_name(_WRITE, "vdst"),
        lambda first, _: _passes(first) - 1,
    ),
    Hazard(
        "gfx908",
        13,
        "an MFMA, then overwriting its accumulator",
        _accumulator,
        _by_name(_WRITE, "vdst"),
        lambda first, _: _passes(first) - 3,
    ),
    Hazard(
        "gfx908",
        1,
        "v_accvgpr_write, then an MFMA that accumulates it",
        _by_name(_WRITE, "vdst"),
        _accumulator,
    ),
    Hazard(
        "gfx908",
        3,
        "v_accvgpr_write, then reading that register",
        _by_name(_WRITE, "vdst"),
        lambda each: each.registers("src0") if each.name == _READ else _factors(each),
    ),
    Hazard(
        "gfx908",
        3,
        "v_accvgpr_write twice to one register",
        _by_name(_WRITE, "vdst"),
        _by_name(_WRITE, "vdst"),
        is_strict=True,
    ),
    Hazard(
        "gfx908",
        2,
        "v_accvgpr_read, then a vector memory instruction that reads its result",
        _by_name(_READ, "vdst"),
        lambda each: each.unit == "vmem" and _memory_reads(each),
    ),
    Hazard(
        "gfx908",
        2,
        "v_accvgpr_read, then an LDS instruction that reads its result",
        _by_name(_READ, "vdst"),
        lambda each: each.unit == "ds" and _memory_reads(each),
        is_strict=True,
    ),
    Hazard(
        "gfx908",
        2,
        "a VALU write of a VGPR, then a move to or from an AGPR, then a memory instruction that reads it",
        _by_alu_other_than_accvgpr,
        _memory_reads,
        across=lambda each: each.name in (_READ, _WRITE),
    ),
    Hazard(
        "gfx90a",
        2,
        "a VALU write of a VGPR, then an f64 MFMA, then a memory instruction that reads it",
        _by_plain_valu,
        _memory_reads,
        across=_is_f64,
    ),
    Hazard(
        "cdna2",
        2,
        "an f64 MFMA, then v_fma_f64",
        _is_f64,
        lambda each: each.name in ("v_fma_f64", "v_fmac_f64"),
    ),
    Hazard(
        "cdna2",
        18,
        "a matrix instruction, then one that accumulates its result",
        _result,
        _accumulator,
        _before_accumulating,
    ),
    Hazard(
        "cdna2",
        20,
        "a matrix instruction, then one that multiplies its result",
        _result,
        _factors,
        _before_reading,
    ),
    Hazard(
        "cdna2",
        20,
        "a matrix instruction, then reading its result",
        _result,
        _plain_reads,
        _before_reading,
        slacks=(_EARLY_RESULT, Slack("gfx90a", 1)),
    ),
    Hazard(
        "cdna2",
        20,
        "a matrix instruction, then overwriting its result",
        _result,
        _plain_writes,
        _before_overwriting,
        slacks=(_EARLY_RESULT,),
    ),
    Hazard(
        "cdna2",
        15,
        "a matrix instruction, then overwriting its accumulator",
        lambda each: each.is_matrix and _is_xdl(each) and _accumulator(each),
        _plain_writes,
        lambda first, _: _passes(first) - 1,
    ),
    Hazard(
        "cdna2",
        3,
        "a dot product, then a use of its result",
        _by_dot,
        lambda each: _plain_reads(each) | _plain_writes(each),
        _after_dot,
    ),
]
