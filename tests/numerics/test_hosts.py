"""Every float instruction gives the same bits, NaNs included, however denormals are flushed."""

import numpy as np
import pytest

from fastgcn.isa.instruction import Format
from fastgcn.isa.tables import opcodes
from fastgcn.isa.targets import TARGETS
from tests.numerics import exact, lanes
from tests.numerics.exact import Rules

FIRST_REGISTERS = {"vdst": 10, "src0": 2, "src1": 4, "src2": 6}
FORMATS = (Format.VOP1, Format.VOP2, Format.VOP3, Format.VOP3P, Format.VOPC)
UNUSUAL_SYNTAX = {"interpolates", "literal_src1", "literal_src2"}


def snippet(opcode):
    """The instruction on the runner's registers, with a mask result copied to where it is stored."""
    operands = [
        f"v[{FIRST_REGISTERS[role]}:{FIRST_REGISTERS[role] + type.dwords - 1}]" if role != "sdst" else "vcc"
        for role, type in opcode.types.items()
        if role != "src2" or "accumulates" not in opcode.traits
    ]
    code = f"{opcode.mnemonic} {', '.join(operands)}"
    return code if "vdst" in opcode.types else code + "\nv_cndmask_b32 v10, 0, 1, vcc"


def float_snippets(target, size):
    return [
        snippet(opcode)
        for opcode in opcodes(TARGETS[target])
        if opcode.format in FORMATS
        and not opcode.traits & UNUSUAL_SYNTAX
        and not opcode.operation.startswith(("v_cmpx", "v_cmps"))
        and "src0" in opcode.types
        and opcode.types["src0"][:2] == ("f", size)
    ]


@pytest.mark.parametrize("rounding", [exact.NEAREST, exact.UP])
@pytest.mark.parametrize("target", ["gfx700", "gfx906"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_flushing_by_hand_gives_the_same_bits(dtype, target, rounding, flush_by_hand):
    snippets, sources = float_snippets(target, np.finfo(dtype).bits), exact.operands(dtype, 3, 6000, seed=3)
    arguments = snippets, sources, np.uint64, "interpreter", target, Rules(rounding, exact.FLUSH)
    by_host = lanes.run(*arguments)
    flush_by_hand()
    for code, got, expected in zip(snippets, lanes.run(*arguments), by_host, strict=True):
        exact.assert_same(got, expected, sources, code)
