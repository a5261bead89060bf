"""How an opcode table is written and read.

A table's first line names its columns: the operation, then generations, then operand roles. A row is one
operation; two opcodes share a row only if they mean the same.

A generation's cell is `[format.]number[:spelling]`: a hexadecimal opcode, with the format and the spelling
where they are not the table's and the row's. A role's cell is an operand type. Either may be `-`, for none.
A role that is itself named `-` is left out, so that formats with different roles can share a text.

Remarks follow the columns. `feature=cell` replaces the cell on targets with that feature, and the last one
that applies wins. Any other remark is a `Flow` in lower case or one of `TRAITS`.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from fastgcn.isa.instruction import Flow, Format, Opcode, OperandType
from fastgcn.isa.targets import FEATURES, Target

TRAITS = {
    "accumulates": "`vdst` is also `src2`",
    "agpr_src0": "`src0` is an AGPR",
    "agpr_vdst": "`vdst` is an AGPR",
    "byte_select": "The upper two bits of `op_sel` choose a byte of `vdst`",
    "gather": "Returns four texels, whatever `dmask` is",
    "gpr_idx": "The immediate says which operands are indexed",
    "gws": "Global wave sync: `data0` is in the `addr` field",
    "hwreg": "The immediate is the fields `hwreg`, `bit_offset` and `bit_count`",
    "interpolates": "Has the fields `attr` and `attr_chan`",
    "lds": "With the `lds` bit, data goes to or from LDS instead of a register",
    "literal_src0": "`src0` is always a literal",
    "literal_src1": "`src1` is always a literal",
    "literal_src2": "`src2` is always a literal",
    "loads_scales": "With the matrix operation after it, it makes one scaled instruction",
    "matrix": "MFMA or SMFMAC",
    "mix": "`op_sel_hi` says which sources are f16 and not f32; `neg` and `abs` are in the operands",
    "neg_hi": "`neg` negates a source's low half, and `abs` its high half",
    "no_vop3": "Has no VOP3 form",
    "number": "The immediate is a plain number",
    "one_form": "Has no VOP3, SDWA or DPP form beside its own",
    "paired": "Two accesses, at `offset0` and `offset1`",
    "register_src0": "`src0` must be a register of the destination's kind",
    "relative": "The immediate is a branch's distance",
    "scalable": "`cbsz` and `blgp` are the formats of `src0` and `src1`, and `abid` asks for scales",
    "scalar_src1": "`src1` is a scalar even in VOP2, and so is what `v_writelane_b32` writes",
    "sendmsg": "The immediate is a message",
    "sparse": "`vdst` is also the accumulator, and `src2` holds the indices",
    "swaps_lanes": "Writes `src0` too; `op_sel` holds the fields `fi` and `bound_ctrl`",
    "swizzle": "`offset` is a lane pattern",
    "truth_table": "`omod`, `abs` and `neg` hold the field `bitop3`",
    "unextended": "Has no SDWA or DPP form",
    "waitcnt": "The immediate is the fields `vmcnt`, `expcnt` and `lgkmcnt`",
    "whole_vdst": "SDWA writes all of `vdst`, whatever `dst_sel` is",
    "wide_lds": "As `lds`, on CDNA4",
}

_FLOWS = {flow.name.lower(): flow for flow in Flow}
_FORMATS = {format.lower(): format for format in Format}


class Table(NamedTuple):
    format: Format
    text: str
    series: str = ""
    """Words that take the place of `*` in each row's name, with consecutive numbers."""
    traits: str = ""
    """Remarks that hold for every row."""
    first: int = 0
    """Added to every number."""

    def opcodes(self, target: Target) -> Iterator[Opcode]:
        header, *rows = (line.split() for line in self.text.strip().splitlines())
        first_role = 1 + sum(name.startswith("gfx") for name in header)
        roles = tuple(header[first_role:])
        generation = f"gfx{target.generation}"
        column = header.index(generation) if generation in header else None
        width = len(header)
        for row in rows:
            if len(row) < width:
                raise ValueError(f"the row of {row[0]} has too few cells")
            flow, traits, replacements = _remarks(self.traits, *row[width:])
            cell = row[column] if column else "-"
            for feature, replacement in replacements:
                if feature in target.features:
                    cell = replacement
            if cell == "-":
                continue
            place, _, spelling = cell.partition(":")
            format_name, _, digits = place.rpartition(".")
            format = _FORMATS[format_name] if format_name else self.format
            start, types = self.first + int(digits, 16), _types(roles, *row[first_role:width])
            if self.series:
                for number, word in enumerate(self.series.split(), start):
                    name = row[0].replace("*", word)
                    yield Opcode(name, name, format, number, types, flow, traits)
            else:
                yield Opcode(row[0], spelling or row[0], format, start, types, flow, traits)


@cache
def _remarks(shared: str, *words: str) -> tuple[Flow, frozenset[str], list[tuple[str, str]]]:
    flow, traits, replacements = Flow.NEXT, set(), []
    for word in (*shared.split(), *words):
        feature, equals, cell = word.partition("=")
        if equals and feature in FEATURES:
            replacements.append((feature, cell))
        elif word in _FLOWS:
            flow = _FLOWS[word]
        elif word in TRAITS:
            traits.add(word)
        else:
            raise ValueError(f"unknown remark {word!r}")
    return flow, frozenset(traits), replacements


@cache
def _types(roles: tuple[str, ...], *cells: str) -> dict[str, OperandType]:
    return {role: _type(cell) for role, cell in zip(roles, cells, strict=True) if "-" not in (role, cell)}


@cache
def _type(cell: str) -> OperandType:
    if cell == "mask":
        return OperandType("mask", 64)
    match = re.fullmatch(r"(bf|[fiub])(\d+)(?:x(\d+))?", cell)
    if not match:
        raise ValueError(f"unknown operand type {cell!r}")
    return OperandType(match[1], int(match[2]), int(match[3] or 1))
