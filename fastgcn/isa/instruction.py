"""What the decoder returns.

## Roles

`Instruction.operands` names operands by role, and a role is absent where the instruction has no such operand.

| Instructions | Roles |
|---|---|
| Scalar ALU | `sdst`, `src0`, `src1`. SCC, EXEC and M0 stay implicit |
| SOPK | The register is `sdst` if written and `src0` if read (both for `s_addk_i32`, `s_mulk_i32`). The |
| | immediate, extended by its type, is the next source. `hwreg` and branch offsets are only fields |
| Vector ALU | `vdst`, `sdst`, `src0`, `src1`, `src2`, the same in every form. `v_mfma_scale_*` is |
| | the opcode without `scale_`, and has `scale0` and `scale1` too |
| SMRD, SMEM | `sdata` (loaded or stored), `sbase`, `soffset` (only if a register is added) |
| DS | `vdst`, `addr`, `data0`, `data1`. A GWS operation's value is `data0` |
| MUBUF, MTBUF | `vdata` (loaded or stored), `addr` (index first, then offset), `srsrc`, `soffset` |
| FLAT, GLOBAL, SCRATCH | `vdst` (an atomic has it only with `glc`), `vdata`, `addr`, `saddr` |
| MIMG | `vdata`, `addr`, `srsrc`, `ssamp` |
| EXP | `src0` to `src3` |

Implicit vector ALU operands are made explicit: VCC is the `sdst` of a short compare or carry, and the `src2`
of a short `v_cndmask_b32` or `v_addc_co_u32`; the destination of `v_mac_*`, `v_fmac_*`, `v_dot*c_*` and
`v_cvt_pkaccum_u8_f32` is also `src2`; the constant is `src1` of `v_madmk_*` and `src2` of `v_madak_*`.
`v_readlane_b32` and `v_readfirstlane_b32` write `sdst`. The VCC that `v_div_fmas_*` reads stays implicit.

## Fields

`Instruction.fields` has every raw field under its name in `formats.py`. A field that the encoding has on any
generation is present, and 0 where this one lacks it. Beyond the raw bits:

| Encoding | Fields |
|---|---|
| Every vector ALU form | `clamp`, `omod`, `op_sel` (bit n for source n, bit 3 for the destination) |
| VOP3P | `op_sel_hi`, `neg_lo`, `neg_hi` (bit n for source n); `cbsz`, `abid`, `blgp` for matrix operations |
| `v_bitop3_*`, `v_permlane*` | `bitop3`; `fi`, `bound_ctrl` |
| SDWA | `dst_sel`, `dst_unused`, `src0_sel`, `src1_sel` |
| DPP | `dpp_ctrl`, `row_mask`, `bank_mask`, `bound_ctrl` |
| SOPK, SOPP | `simm16`, unsigned as stored; its parts `vmcnt`, `expcnt`, `lgkmcnt` for `s_waitcnt`, and |
| | `hwreg`, `bit_offset`, `bit_count` for `s_getreg_b32` and `s_setreg_*` |
| SMRD, SMEM | `offset`: the constant part in bytes on every generation, signed; `glc` |
| DS | `offset0`, `offset1`, `offset` (the two as one 16-bit number), `gds` |
| MUBUF, MTBUF | `offset`, `offen`, `idxen`, `addr64`, `glc`, `slc`, `scc`, `lds`, `tfe`; `dfmt`, `nfmt` |
| FLAT, GLOBAL, SCRATCH | `offset` (signed for the last two), `glc`, `slc`, `scc`, `lds` |

gfx942 and gfx950 spell `glc`, `slc` and `scc` as `sc0`, `nt` and `sc1`; the fields keep the older names.
"""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from fastgcn.isa.targets import Target

# Scalar operand numbers that are the same on every generation. `flat_scratch` is 104 on gfx7, later 102.
VCC = 106
M0 = 124
EXEC = 126
LITERAL = 255


class Format(StrEnum):
    """An encoding. SDWA and DPP are only ever an instruction's `encoding`, never an opcode's `format`."""

    SOP1 = "SOP1"
    SOP2 = "SOP2"
    SOPK = "SOPK"
    SOPC = "SOPC"
    SOPP = "SOPP"
    SMRD = "SMRD"
    SMEM = "SMEM"
    VOP1 = "VOP1"
    VOP2 = "VOP2"
    VOPC = "VOPC"
    VOP3 = "VOP3"
    VOP3P = "VOP3P"
    SDWA = "SDWA"
    DPP = "DPP"
    VINTRP = "VINTRP"
    DS = "DS"
    MUBUF = "MUBUF"
    MTBUF = "MTBUF"
    FLAT = "FLAT"
    GLOBAL = "GLOBAL"
    SCRATCH = "SCRATCH"
    MIMG = "MIMG"
    EXP = "EXP"


class Flow(Enum):
    """Where control goes after an instruction."""

    NEXT = auto()
    """To the next instruction."""
    BRANCH = auto()
    """To the next, or to `branch_target`, which is None for `s_cbranch_g_fork` and `s_cbranch_join`."""
    JUMP = auto()
    """To `branch_target`."""
    COMPUTED_JUMP = auto()
    """To an address in a register."""
    CALL = auto()
    """To `branch_target`, or if that is None to an address in a register; it may return to the next."""
    END = auto()
    """Nowhere: the wavefront ends."""


class OperandType(NamedTuple):
    """How an operand's bits are read. The tables write `f32`, `i16x2` (packed) or `b128`."""

    base: str
    """"f" float, "bf" bfloat, "i" signed, "u" unsigned, "b" plain bits, or "mask" for a bit for each lane."""
    width: int
    """Bits in one element."""
    elements: int = 1

    @property
    def dwords(self) -> int:
        return (self.width * self.elements + 31) // 32

    @property
    def is_float(self) -> bool:
        return self.base in ("f", "bf")

    def __str__(self) -> str:
        return f"{self.base}{self.width}" + (f"x{self.elements}" if self.elements > 1 else "")


class OperandKind(Enum):
    SGPR = auto()
    """A scalar register; `index` is its operand number, 0 to 127, so VCC, M0 and EXEC are among them."""
    VGPR = auto()
    AGPR = auto()
    CONSTANT = auto()
    """`bits` is the value; `index` is the operand number of an inline constant, or else `LITERAL`."""
    SPECIAL = auto()
    """`index` is a `Special`."""


class Special(int, Enum):
    """Sources that are neither registers nor constants, by operand number."""

    SHARED_BASE = 235
    SHARED_LIMIT = 236
    PRIVATE_BASE = 237
    PRIVATE_LIMIT = 238
    POPS_EXITING_WAVE_ID = 239
    VCCZ = 251
    EXECZ = 252
    SCC = 253
    LDS_DIRECT = 254


class Operand(NamedTuple):
    kind: OperandKind
    index: int  # type: ignore[assignment]  # These two hide the tuple's methods.
    count: int = 1  # type: ignore[assignment]
    """Dwords."""
    bits: int = 0
    """A constant as the hardware supplies it, unsigned: 64 bits for a 64-bit type, or else one dword.

    An inline float has the type's precision (an f16 is in the low half, for packed types too), and a negative
    inline integer fills the dword. A literal is the upper half of an f64, is sign-extended for an i64, and is
    zero-extended for other 64-bit types. For a matrix accumulator this is the value of each element.
    """
    neg: bool = False
    """Applied after `abs`. Packed operations use the fields `neg_lo` and `neg_hi` instead."""
    abs: bool = False
    sext: bool = False
    """SDWA sign-extends the selected byte or word."""


@dataclass(slots=True, eq=False)
class Opcode:
    """One operation as one target has it."""

    operation: str
    """The name that is the same on every generation: gfx9's spelling, where gfx9 has the operation."""
    mnemonic: str
    """This target's spelling, without a suffix such as `_e32`."""
    format: Format
    """The native encoding. VOP1, VOP2 and VOPC opcodes also come as VOP3, SDWA and DPP."""
    number: int
    """The opcode field's value in the native encoding."""
    types: dict[str, OperandType]
    """By role, in the order of the assembly text."""
    flow: Flow
    traits: frozenset[str]
    """The row's remarks, which `tables/table.py` explains."""


@dataclass(slots=True)
class Instruction:
    """`decode` gives a subclass that also prints itself."""

    address: int
    """The offset that it was decoded at, plus the `base` given to `decode`."""
    size: int
    """In bytes, with any literal."""
    target: Target
    opcode: Opcode | None
    """None for an invalid or truncated word, which is then `fields["word"]`."""
    encoding: Format | None
    """The form actually used."""
    operands: dict[str, Operand]
    fields: dict[str, int]
    branch_target: int | None = None
    """The address that a direct branch, jump or call goes to."""
