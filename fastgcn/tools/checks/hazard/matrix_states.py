"""The wait states around matrix instructions and dot products, from chapter 7 of the CDNA manuals.

Most follow from how many passes of four cycles the first instruction takes.
"""

from functools import cache

from fastgcn.machine.registers import VECTOR
from fastgcn.tools.checks.hazard.operands import SOURCES, Hazard, Issued, Side
from fastgcn.tools.checks.hazard.wait_states import EXEC, vector_sources

_READ, _WRITE = "v_accvgpr_read_b32", "v_accvgpr_write_b32"
_PASSES = {"4": 2, "16": 8, "32": 16}  # by the rows of the result
# For f64, by the rows: states before an overlapping accumulator, before arithmetic, and before memory.
_F64_STATES = {"4": (4, 6, 9), "16": (9, 11, 18)}


@cache
def _rows(name: str) -> str:
    return name.split("_")[3].partition("x")[0]


def _is_f64(each: Issued) -> bool:
    return each.name.endswith("_f64")


def _is_xdl(each: Issued) -> bool:
    """CDNA 3 runs f32 inputs on the unit for f64."""
    return not _is_f64(each) and not (each.shape.target.has("cdna3") and each.name.endswith("_f32"))


def _passes(each: Issued) -> int:
    """CDNA 3 doubled the rate of the shapes that have one block."""
    has_blocks = each.name.split("_")[4:5] in (["2b"], ["4b"], ["16b"])
    is_doubled = each.shape.target.has("cdna3") and _is_xdl(each) and not has_blocks
    return _PASSES[_rows(each.name)] // (2 if is_doubled else 1)


def _result(each: Issued) -> set[int]:
    return each.registers("vdst") if each.is_matrix else set()


def _accumulator(each: Issued) -> set[int]:
    return each.registers("vdst" if "smfmac" in each.name else "src2") if each.is_matrix else set()


def _factors(each: Issued) -> set[int]:
    return each.registers(*SOURCES[: 3 if "smfmac" in each.name else 2]) if each.is_matrix else set()


def _by_plain_valu(each: Issued) -> frozenset[int]:
    return each.writes if each.unit == "valu" and not each.is_matrix else frozenset()


def _by_name(name: str, role: str) -> Side:
    return lambda each: each.name == name and each.registers(role)


def _plain_use(each: Issued) -> set[int]:
    """The vector registers that another kind of instruction reads, or a VALU one writes."""
    if each.is_matrix:
        return set()
    return {register for register in (*each.usage.reads, *_by_plain_valu(each)) if register >= VECTOR}


def _before_use(first: Issued, second: Issued) -> int:
    if _is_f64(first):
        return _F64_STATES[_rows(first.name)][1 if second.unit == "valu" else 2]
    return _passes(first) + (3 if _is_xdl(first) else 2)


def _before_accumulating(first: Issued, second: Issued) -> int:
    is_cdna3 = first.shape.target.has("cdna3")
    if _is_f64(first) and _is_xdl(second):
        return 0
    if _result(first) == _accumulator(second):
        if _is_f64(first):
            return 4 if _rows(first.name) == "4" and first.name == second.name else 0
        return 2 if is_cdna3 and _is_xdl(first) and _passes(first) == 2 else 0
    if _is_f64(first):
        return _F64_STATES[_rows(first.name)][0]
    if is_cdna3:  # LLVM leaves no states between an f32 product and an XDL one, though the manual has some
        return _passes(first) + 1 if _is_xdl(first) else 0 if _is_xdl(second) else _passes(first)
    return _passes(first) + _is_f64(second)


def _after_dot(first: Issued, second: Issued) -> int:
    return 0 if first.name == second.name and not first.writes & second.registers("src0", "src1") else 3


def _feeds_matrix_unit(each: Issued) -> bool:
    return each.is_matrix or (each.name == _WRITE and not each.shape.target.has("cdna2"))


HAZARDS = [
    Hazard(
        "cdna1",
        2,
        "a VALU write of a VGPR, then a matrix instruction that reads it",
        _by_plain_valu,
        lambda each: (
            _feeds_matrix_unit(each)
            and (
                each.registers(*SOURCES) | _accumulator(each)
                if each.shape.target.has("cdna2")
                else vector_sources(each)
            )
        ),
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
        2,
        "v_accvgpr_read, then a memory instruction that reads its result",
        _by_name(_READ, "vdst"),
        lambda each: each.unit in ("vmem", "ds") and each.usage.reads,
    ),
    Hazard(
        "cdna2",
        17,
        "a matrix instruction, then one that accumulates its result",
        _result,
        _accumulator,
        _before_accumulating,
    ),
    Hazard(
        "cdna2",
        19,
        "a matrix instruction, then one that multiplies its result",
        _result,
        _factors,
        _before_use,
    ),
    Hazard("cdna2", 19, "a matrix instruction, then a use of its result", _result, _plain_use, _before_use),
    Hazard(
        "cdna2",
        15,
        "a matrix instruction, then overwriting its accumulator",
        lambda each: each.is_matrix and _is_xdl(each) and each.registers("src2") & _accumulator(each),
        _by_plain_valu,
        lambda first, _: _passes(first) - 1,
    ),
    Hazard(
        "cdna2",
        3,
        "a dot product, then a use of its result",
        lambda each: each.name.startswith("v_dot") and each.writes,
        _plain_use,
        _after_dot,
    ),
]
