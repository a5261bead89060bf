"""Where each encoding keeps its fields.

A layout lists a dword's fields from its highest bit down, and `|` starts the second dword. `name:6` is six
bits wide, `name:s13` is signed, a bare name is one bit, `_` is unused, and binary digits are fixed.
"""

from functools import cache

from fastgcn.isa.instruction import Format
from fastgcn.isa.targets import Target

_SOURCES = "src2:9 src1:9 src0:9"
_DS = "offset1:8 offset0:8 | vdst:8 data1:8 data0:8 addr:8"
_BUFFER = "glc idxen offen offset:12 | soffset:8"
_RESOURCE = "srsrc:5 vdata:8 addr:8"
_SEGMENT = "saddr:7 vdata:8 addr:8"
_IMAGE = "da glc unorm dmask:4"
_EXPORT = "_:13 vm done compr target:6 en:4 | src3:8 src2:8 src1:8 src0:8"
_INTERPOLATION = "vdst:8 op:2 attr:6 attr_chan:2 src0:8"
_DPP_MODIFIERS = "src1_abs src1_neg src0_abs src0_neg"
_SDWA_SRC0 = "src0_abs src0_neg src0_sext src0_sel:3"
_SDWA_SRC1 = "src1_abs src1_neg src1_sext src1_sel:3"
_SDWA_GFX9 = f"src1_scalar _ {_SDWA_SRC1} src0_scalar _ {_SDWA_SRC0}"

# For each layout, its versions by the targets that they match. The last match wins; None means it is gone.
# Upper-case names are formats. The others replace a format for some opcodes, or describe a second dword.
_VERSIONS: dict[str, dict[str, str | None]] = {
    "SOP2": {"gfx6-9": "10 op:7 sdst:7 src1:8 src0:8"},
    "SOPK": {"gfx6-9": "1011 op:5 sdst:7 simm16:16"},
    "SOP1": {"gfx6-9": "101111101 sdst:7 op:8 src0:8"},
    "SOPC": {"gfx6-9": "101111110 op:7 src1:8 src0:8"},
    "SOPP": {"gfx6-9": "101111111 op:7 simm16:16"},
    "SMRD": {"gfx6-7": "11000 op:5 sdata:7 sbase:6 imm offset:8"},
    "SMEM": {
        "gfx8": "110000 op:8 imm glc _:3 sdata:7 sbase:6 | _:12 offset:20",
        "gfx9": "110000 op:8 imm glc nv soe _ sdata:7 sbase:6 | soffset:7 _:4 offset:s21",
    },
    "VOP2": {"gfx6-9": "0 op:6 vdst:8 src1:8 src0:9"},
    "VOP1": {"gfx6-9": "0111111 vdst:8 op:8 src0:9"},
    "VOPC": {"gfx6-9": "0111110 op:8 src1:8 src0:9"},
    "VOP3": {
        "gfx6-7": f"110100 op:9 _:5 clamp abs:3 vdst:8 | neg:3 omod:2 {_SOURCES}",
        "gfx8": f"110100 op:10 clamp _:4 abs:3 vdst:8 | neg:3 omod:2 {_SOURCES}",
        "gfx9": f"110100 op:10 clamp op_sel:4 abs:3 vdst:8 | neg:3 omod:2 {_SOURCES}",
    },
    "two_results": {
        "gfx6-7": f"110100 op:9 _:2 sdst:7 vdst:8 | neg:3 omod:2 {_SOURCES}",
        "gfx8-9": f"110100 op:10 clamp sdst:7 vdst:8 | neg:3 omod:2 {_SOURCES}",
    },
    "interpolation": {
        "gfx8-9": "110100 op:10 clamp _:4 abs:3 vdst:8 | neg:3 omod:2 src2:9 src0:9 high attr_chan:2 attr:6"
    },
    "VOP3P": {
        "gfx9": f"110100111 op:7 clamp op_sel_hi2 op_sel:3 neg_hi:3 vdst:8 | neg_lo:3 op_sel_hi:2 {_SOURCES}"
    },
    "matrix": {"cdna1": f"110100111 op:7 acc_cd abid:4 cbsz:3 vdst:8 | blgp:3 acc:2 {_SOURCES}"},
    "sdwa": {
        "gfx8": f"_:2 {_SDWA_SRC1} _:2 {_SDWA_SRC0} _:2 clamp dst_unused:2 dst_sel:3 src0:8",
        "gfx9": f"{_SDWA_GFX9} omod:2 clamp dst_unused:2 dst_sel:3 src0:8",
    },
    "sdwa_compare": {
        "gfx8": f"_:2 {_SDWA_SRC1} _:2 {_SDWA_SRC0} _:2 clamp _:5 src0:8",
        "gfx9": f"{_SDWA_GFX9} sd sdst:7 src0:8",
    },
    "dpp": {"gfx8-9": f"row_mask:4 bank_mask:4 {_DPP_MODIFIERS} bound_ctrl _:2 dpp_ctrl:9 src0:8"},
    "VINTRP": {"gfx6-7": f"110010 {_INTERPOLATION}", "gfx8-9": f"110101 {_INTERPOLATION}", "cdna2": None},
    "DS": {
        "gfx6-7": f"110110 op:8 gds _ {_DS}",
        "gfx8-9": f"110110 _ op:8 gds {_DS}",
        "cdna2": f"110110 acc op:8 gds {_DS}",
    },
    "MUBUF": {
        "gfx6-7": f"111000 _ op:7 _ lds addr64 {_BUFFER} tfe slc _ {_RESOURCE}",
        "gfx8-9": f"111000 _ op:7 slc lds _ {_BUFFER} tfe _:2 {_RESOURCE}",
        "cdna2": f"111000 _ op:7 slc lds scc {_BUFFER} acc _:2 {_RESOURCE}",
    },
    "MTBUF": {
        "gfx6-7": f"111010 nfmt:3 dfmt:4 op:3 addr64 {_BUFFER} tfe slc _ {_RESOURCE}",
        "gfx8-9": f"111010 nfmt:3 dfmt:4 op:4 {_BUFFER} tfe slc _ {_RESOURCE}",
        "cdna2": f"111010 nfmt:3 dfmt:4 op:4 {_BUFFER} acc slc scc {_RESOURCE}",
    },
    "FLAT": {
        "gfx7-8": "110111 _ op:7 slc glc _:16 | vdst:8 tfe _:7 vdata:8 addr:8",
        "gfx9": "110111 _ op:7 slc glc 00 _:2 offset:12 | vdst:8 nv _:7 vdata:8 addr:8",
        "cdna2": "110111 scc op:7 slc glc 00 _:2 offset:12 | vdst:8 acc _:7 vdata:8 addr:8",
    },
    "SCRATCH": {
        "gfx9": f"110111 _ op:7 slc glc 01 lds offset:s13 | vdst:8 nv {_SEGMENT}",
        "cdna2": f"110111 scc op:7 slc glc 01 lds offset:s13 | vdst:8 acc {_SEGMENT}",
        "cdna3": f"110111 scc op:7 slc glc 01 sve offset:s13 | vdst:8 acc {_SEGMENT}",
    },
    "GLOBAL": {
        "gfx9": f"110111 _ op:7 slc glc 10 lds offset:s13 | vdst:8 nv {_SEGMENT}",
        "cdna2": f"110111 scc op:7 slc glc 10 lds offset:s13 | vdst:8 acc {_SEGMENT}",
        "cdna3": f"110111 scc op:7 slc glc 10 _ offset:s13 | vdst:8 acc {_SEGMENT}",
    },
    "MIMG": {
        "gfx6-7": f"111100 slc op:7 lwe tfe r128 {_IMAGE} _:8 | _:6 ssamp:5 {_RESOURCE}",
        "gfx8": f"111100 slc op:7 lwe tfe r128 {_IMAGE} _:8 | d16 _:5 ssamp:5 {_RESOURCE}",
        "gfx9": f"111100 slc op:7 lwe tfe a16 {_IMAGE} _:8 | d16 _:5 ssamp:5 {_RESOURCE}",
        "cdna2": f"111100 slc op:7 lwe acc a16 {_IMAGE} scc _:7 | d16 _:5 ssamp:5 {_RESOURCE}",
        "cdna3": None,
    },
    "EXP": {"gfx6-7": f"111110 {_EXPORT}", "gfx8-9": f"110001 {_EXPORT}", "cdna2": None},
}

# Layouts whose instructions all report the same fields, so that one piece of code can serve them.
_FAMILIES = (("SMRD", "SMEM"), ("MUBUF", "MTBUF"), ("FLAT", "SCRATCH", "GLOBAL"), ("sdwa", "sdwa_compare"))
_VECTOR_ALU = ("VOP1", "VOP2", "VOPC", "VOP3", "VOP3P", "VINTRP", "two_results", "interpolation", "matrix")


class Layout:
    """One version of a layout, ready to take instructions apart."""

    def __init__(self, name: str, text: str, absent: tuple[str, ...] = ()) -> None:
        self.format = Format.__members__.get(name)
        self.fixed_mask = self.fixed_bits = 0
        self.places: list[tuple[str, int, int]] = []
        """Each field's name, lowest bit and mask."""
        self._signs: list[tuple[str, int]] = []
        self._zeros = dict.fromkeys(absent, 0)
        dwords = text.split("|")
        self.size = 4 * len(dwords)
        for index, dword in enumerate(dwords):
            position = 32 * (index + 1)
            for part in dword.split():
                position = self._add(part, position)
            if position != 32 * index:
                raise ValueError(f"dword {index} of {name} does not have 32 bits")
        self.op_shift, self.op_mask = next((place[1:] for place in self.places if place[0] == "op"), (0, 0))

    def _add(self, part: str, above: int) -> int:
        field, _, size = part.partition(":")
        width = len(field) if field.isdigit() else int(size.removeprefix("s") or 1)
        position, mask = above - width, (1 << width) - 1
        if field.isdigit():
            self.fixed_mask |= mask << position
            self.fixed_bits |= int(field, 2) << position
        elif field != "_":
            self.places.append((field, position, mask))
            if size.startswith("s"):
                self._signs.append((field, 1 << width - 1))
        return position

    def fields(self, bits: int) -> dict[str, int]:
        fields = self._zeros.copy()
        for name, shift, mask in self.places:
            fields[name] = bits >> shift & mask
        for name, sign in self._signs:
            fields[name] = (fields[name] ^ sign) - sign
        return fields


@cache
def layouts(target: Target) -> dict[str, Layout]:
    """The target's layouts, by name."""
    found = {}
    for name, versions in _VERSIONS.items():
        text = None
        for which, version in versions.items():
            if target.matches(which):
                text = version
        if text:
            found[name] = Layout(name, text, _every_field(name))
    return found


def _every_field(name: str) -> tuple[str, ...]:
    family = next((family for family in _FAMILIES if name in family), (name,))
    texts = " ".join(text for member in family for text in _VERSIONS[member].values() if text)
    names = [part.partition(":")[0] for part in texts.split() if part[0].isalpha()]
    if name in _VECTOR_ALU:
        names += ["clamp", "omod", "op_sel", "abs", "neg"]
    return tuple(names)
