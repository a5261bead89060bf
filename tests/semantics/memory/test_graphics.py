"""Instructions that only graphics has load, and are an error only when a wavefront reaches one."""

import struct

import pytest

import fastgcn
from fastgcn.isa import Format, opcodes, target_named
from fastgcn.semantics.lift import why_unsupported
from tests.semantics.harness import ENGINES, TARGETS, WITH_CDNA, covers

S_CBRANCH_SCC1, S_CMP_EQ_S2_0, S_ENDPGM = 0xBF850000, 0xBF068002, 0xBF810000


def graphics(target):
    return [
        opcode
        for opcode in opcodes(target_named(target))
        if (opcode.format in (Format.MIMG, Format.EXP) and why_unsupported(opcode))
        or opcode.operation.startswith("v_interp")
    ]


def words(opcode, target):
    """With v0 and s0 as every operand."""
    late = target_named(target).generation >= 8
    return {
        Format.MIMG: [0xF0000100 | opcode.number << 18, 0],
        Format.EXP: [0xC400000F if late else 0xF800000F, 0],
        Format.VINTRP: [(0xD4000000 if late else 0xC8000000) | opcode.number << 16],
        Format.VOP3: [0xD0000000 | opcode.number << 16, 0x20000 if "p1ll" in opcode.operation else 0x4020000],
    }[opcode.format]


@covers(*{opcode.operation for target in TARGETS for opcode in graphics(target)}, targets=WITH_CDNA)
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("target", [each for each in WITH_CDNA if graphics(each)])
def test_an_error_once_reached(request, target, engine):
    chosen = graphics(target)
    if engine == "jit" and not request.config.getoption("--full-jit"):
        chosen = {opcode.format: opcode for opcode in chosen}.values()
    for opcode in chosen:
        instruction = words(opcode, target)
        code = [S_CMP_EQ_S2_0, S_CBRANCH_SCC1 | len(instruction), *instruction, S_ENDPGM]
        kernel = fastgcn.load(struct.pack(f"<{len(code)}I", *code), target)["main"]
        assert kernel[1, 64](engine=engine).stats.wave_instructions == 3
        with pytest.raises(fastgcn.UnsupportedInstruction, match=opcode.mnemonic):
            kernel[2, 64](engine=engine)
