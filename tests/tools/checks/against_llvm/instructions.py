"""Instructions as LLVM's machine IR spells them: each kind that a hazard could tell apart, and every MFMA.

`%v2` is two VGPRs, `%a4` four AGPRs and `%s1` an SGPR. `%0` is the instruction's first register again.
"""

import re

from fastgcn.isa.tables import vector

_EXEC, _MODE, _M0, _VCC = (f"implicit ${name}" for name in ("exec", "mode", "m0", "vcc"))
_SETS_VCC = "implicit-def $vcc"
_FLAT = "implicit $flat_scr"

# By `Target.matches`. Vector instructions get their implicit EXEC and MODE later.
_KINDS = {
    "gfx6-9": f"""
        %s1 = S_MOV_B32 %s1
        $m0 = S_MOV_B32 0
        $vcc = S_MOV_B64 0
        $exec = S_MOV_B64 0
        S_SETREG_B32 %s1, 1, implicit-def $mode, {_MODE}
        S_SETREG_IMM32_B32 0, 3, implicit-def $mode, {_MODE}
        S_SETREG_IMM32_B32 0, 1793, implicit-def $mode, {_MODE}
        S_SETVSKIP %s1, %s1, implicit-def $scc
        %s1 = S_GETREG_B32 1, {_MODE}
        %s1 = S_GETREG_B32 3, {_MODE}
        S_RFE_B64 %s2
        %s1 = S_MOVRELS_B32 %s1, {_M0}
        S_SENDMSG 1, {_EXEC}, {_M0}
        S_TTRACEDATA {_M0}
        %s1 = S_LOAD_DWORD_IMM %s2, 0, 0
        %s1 = S_BUFFER_LOAD_DWORD_SGPR %s4, %s1, 0
        %v1 = V_ADD_F32_e32 %v1, %v1
        %v1 = V_MOV_B32_e32 %s1
        %v1 = V_MOV_B32_e32 $vcc_lo
        %v1 = V_MOV_B32_e32 $exec_lo
        %v1 = V_MOV_B32_e32 $src_vccz
        %v1 = V_RCP_F32_e32 %v1
        %v2 = V_SQRT_F64_e32 %v2
        %v2 = V_FMA_F64_e64 0, %v2, 0, %v2, 0, %v2, 0, 0
        V_CMP_EQ_U32_e32 %v1, %v1, {_SETS_VCC}
        %s2 = V_CMP_EQ_U32_e64 %v1, %v1
        V_CMPX_EQ_U32_e32 %v1, %v1, {_SETS_VCC}, implicit-def $exec
        %v1 = V_CNDMASK_B32_e32 %v1, %v1, {_VCC}
        %v1 = V_CNDMASK_B32_e64 0, %v1, 0, %v1, %s2
        %v1 = V_ADDC_U32_e32 %v1, %v1, {_SETS_VCC}, {_VCC}
        %v1, %s2 = V_ADDC_U32_e64 %v1, %v1, %s2, 0
        %v1, $vcc = V_DIV_SCALE_F32_e64 0, %v1, 0, %v1, 0, %1, 0, 0
        %v1 = V_DIV_FMAS_F32_e64 0, %v1, 0, %v1, 0, %v1, 0, 0, {_VCC}
        %s1 = V_READFIRSTLANE_B32 %v1
        %s1 = V_READLANE_B32 %v1, %s1
        %v1 = V_WRITELANE_B32 %s1, 0, %0
        %v1 = V_WRITELANE_B32 0, %s1, %0
        %v1 = DS_READ_B32 %v1, 0, 0, {_M0}
        DS_WRITE_B32 %v1, %v1, 0, 0, {_M0}
        %v1 = BUFFER_LOAD_DWORD_OFFEN %v1, %s4, %s1, 0, 0, 0
        BUFFER_LOAD_DWORD_LDS_OFFEN %v1, %s4, %s1, 0, 0, 0, {_M0}
        BUFFER_STORE_DWORDX2_OFFSET %v2, %s4, 0, 0, 0, 0
        BUFFER_STORE_DWORDX4_OFFSET %v4, %s4, 0, 0, 0, 0
        BUFFER_STORE_DWORDX4_OFFEN %v4, %v1, %s4, %s1, 0, 0, 0
        BUFFER_ATOMIC_CMPSWAP_X2_OFFSET %v4, %s4, 0, 0, 0
        TBUFFER_STORE_FORMAT_XYZ_OFFSET %v3, %s4, 0, 0, 77, 0, 0""",
    "gfx6-8 gfx900 gfx906 gfx908": f"""
        %v1 = V_MOV_B32_e32 $lds_direct, {_M0}
        DS_WRITE_B32 %v1, %v1, 0, 1, {_M0}
        IMAGE_STORE_V4_V1 %v4, %v1, %s8, 15, 1, 0, 0, 0, 0, 0, 0 :: (store (s128))""",
    "gfx7-9": f"""
        %v1 = FLAT_LOAD_DWORD %v2, 0, 0, {_FLAT}
        FLAT_STORE_DWORDX3 %v2, %v3, 0, 0, {_FLAT}
        %v2 = FLAT_ATOMIC_CMPSWAP_X2_RTN %v2, %v4, 0, 1, {_FLAT}""",
    "gfx8-9": """
        %v1 = V_MOV_B32_dpp %0, %v1, 257, 15, 15, 0
        %v1 = V_ADD_F32_dpp %0, 0, %v1, 0, %v1, 257, 15, 15, 1
        %v1 = V_MOV_B32_sdwa 0, %v1, 0, 6, 0, 4
        %v1 = V_MOV_B32_sdwa 0, %v1, 0, 5, 0, 6
        %v1 = V_MOV_B32_sdwa 0, %v1, 0, 4, 2, 6, implicit %0(tied-def 0)""",
    "gfx9": f"""
        %v1 = V_ADD_I16_e64 8, %v1, 0, %v1, 0, 0
        %v1 = V_ADD_I16_e64 0, %v1, 0, %v1, 0, 0
        %v1 = V_PK_ADD_U16 8, %v1, 8, %v1, 0, 0, 0, 0, 0
        %v1, %v1 = V_SWAP_B32 %1, %0
        %v1 = DS_READ_ADDTID_B32 0, 0, {_M0}
        %v1 = GLOBAL_LOAD_DWORD_SADDR %s2, %v1, 0, 0
        GLOBAL_STORE_DWORDX4_SADDR %v1, %v4, %s2, 0, 0
        %v1 = SCRATCH_LOAD_DWORD_SADDR %s1, 0, 0, {_FLAT}""",
    "dl": """
        %v1 = V_FMAC_F32_e32 %v1, %v1, %0
        %v1 = V_FMA_MIXHI_F16 0, %v1, 0, %v1, 0, %v1, 0, %0, 0, 0
        %v1 = V_DOT2_F32_F16 8, %v1, 8, %v1, 8, %v1, 0, 0, 0, 0, 0
        %v1 = V_DOT2_I32_I16 8, %v1, 8, %v1, 8, %v1, 0, 0, 0, 0, 0""",
    "cdna1": """
        %v1 = V_DOT2C_F32_F16_e32 %v1, %v1, %0
        %v1 = V_ACCVGPR_READ_B32_e64 %a1
        %a1 = V_ACCVGPR_WRITE_B32_e64 %v1""",
    "cdna2": """
        %a1 = V_ACCVGPR_MOV_B32 %a1
        %v2 = V_FMAC_F64_e32 %v2, %v2, %0
        %v2 = V_PK_ADD_F32 8, %v2, 8, %v2, 0, 0, 0, 0, 0""",
    "cdna3": """
        %v1 = V_CVT_PK_FP8_F32_e64 8, %v1, 0, %v1, %0, 0
        %v1 = V_CVT_SR_FP8_F32_e64 0, %v1, 0, %v1, 4, %0, 0""",
    # LLVM 19's pass crashes on the first of these.
    "cdna4": f"""
        GLOBAL_LOAD_LDS_DWORD %v2, 0, 0, {_M0}
        %v1, %v1 = V_PERMLANE16_SWAP_B32_e32 %0, %1
        %v1, %v1 = V_PERMLANE32_SWAP_B32_e32 %0, %1
        %v1 = V_CVT_SCALEF32_PK_FP4_F32_e64 0, %v1, 0, %v1, 0, %v1, %0, 0
        %v1 = V_CVT_SCALEF32_PK_FP8_F32_e64 8, %v1, 0, %v1, 0, %v1, %0, 0
        %v1 = V_CVT_SCALEF32_PK_FP8_F32_e64 0, %v1, 0, %v1, 0, %v1, %0, 0
        %v2 = DS_READ_B64_TR_B16 %v1, 0, 0""",
}


def _with_implicit_operands(line):
    operands, *memory = line.partition(" ::")
    return line if re.search(r"(^|= )S_", line) else "".join([operands, f", {_MODE}, {_EXEC}", *memory])


def plain(target):
    texts = (text for which, text in _KINDS.items() if any(map(target.matches, which.split())))
    return [_with_implicit_operands(line.strip()) for text in texts for line in text.strip().splitlines()]


def _llvm_name(opcode):
    """LLVM keeps the first spelling that an instruction had."""
    name = re.sub(r"_\d+b_", "_", opcode.operation)
    if "sparse" in opcode.traits or "fp8" in name or "bf8" in name or opcode.types["src0"].dwords > 2:
        return name.upper()
    name += "_1k" * (name.endswith("_bf16"))
    return re.sub(r"(x\d+)_", r"\1", name).upper()


def matrix(target):
    """With AGPRs for C and D, and from CDNA 2 on with VGPRs too."""
    for opcode in (each for table in (vector.MATRIX, vector.WIDE_MATRIX) for each in table.opcodes(target)):
        name, (d, a, b) = _llvm_name(opcode), (opcode.types[role].dwords for role in ("vdst", "src0", "src1"))
        for file, form in [("a", "e64"), ("v", "vgprcd_e64")][: 1 + target.has("cdna2")]:
            if "sparse" in opcode.traits:
                lines = [f"%{file}{d} = {name}_e64 %v{a}, %v{b}, %v1, 0, 0, %0"]
            elif "scalable" in opcode.traits:
                scaled = name.replace("MFMA", "MFMA_SCALE")
                lines = [
                    f"%{file}{d} = {name}_f8_f4_{form} %v8, %v4, %{file}{d}, 0, 4",
                    f"%{file}{d} = {scaled}_f6_f4_{form} %v6, %v4, %{file}{d}, 2, 4, %v1, %v1, 0, 0",
                ]
            else:
                factors = "a" if file == "a" and d == 16 else "v"
                lines = [f"%{file}{d} = {name}_{form} %{factors}{a}, %v{b}, %{file}{d}, 0, 0, 0"]
            yield from map(_with_implicit_operands, lines)
