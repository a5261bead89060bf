"""The choice between a card's matrix sums and quick ones, wherever it can be made."""

from pathlib import Path

import numpy as np
import pytest

import fastgcn
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler
# 2**24 + 16 products of one, of which an FMA at a time rounds each away.
CODE = """
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_mov_b32 v2, 0x3c003c00
    v_mov_b32 v3, v2
    .irp at, 4, 5, 6, 7
    v_mov_b32 v\\at, 0x4b800000
    .endr
    v_mfma_f32_16x16x16_f16 v[4:7], v[2:3], v[2:3], v[4:7]
    v_mov_b32 v0, 0
    s_waitcnt lgkmcnt(0)
    global_store_dword v0, v4, s[0:1]
    s_endpgm
"""
SUMS = {"exact": 2**24 + 16, "quick": 2**24}
CASE = """
version = 1
file = "sums.s"
targets = "gfx942"
setup = { user_sgprs = ["argument_pointer"] }
global_size = 64
arguments = ["out"]
matrix_sums = "quick"
buffers.out = { fill = 0, type = "float", shape = 1 }
expect.out = { values = [16777216], type = "float" }
"""


@pytest.fixture(scope="module")
def kernel():
    return fastgcn.load(CODE.encode(), "gfx942", user_sgprs=["argument_pointer"])["main"]


@pytest.mark.parametrize("options", [{"engine": "interpreter"}, {"engine": "jit"}, {"check": "uninit"}])
def test_each_launch_chooses(kernel, options):
    out = np.zeros(1, np.float32)
    for choice in ({"matrix_sums": "quick"}, {}, {"matrix_sums": "quick"}):
        kernel[1, 64](out, **choice, **options)
        assert out == SUMS[choice.get("matrix_sums", "exact")]


def test_scaled_factors_may_lie_beyond_the_range_of_f32():
    """Both are 4 in fp4, and their scales are 2**127 and 2**-127."""
    code = """
        s_load_dwordx2 s[0:1], s[0:1], 0
        .irp at, 4, 5, 6, 7
        v_mov_b32 v\\at, 0x66666666
        .endr
        v_mov_b32 v1, 254
        v_mov_b32 v0, 0
        ; v_mfma_scale_f32_16x16x128_f8f6f4 v[8:11], v[4:7], v[4:7], 0, v1, v0 cbsz:4 blgp:4
        .long 0xD3AC0000, 0x00020101, 0xD3AD0C08, 0x82020904
        s_waitcnt lgkmcnt(0)
        global_store_dword v0, v8, s[0:1]
        s_endpgm
    """
    kernel = fastgcn.load(code.encode(), "gfx950", user_sgprs=["argument_pointer"])["main"]
    kernel[1, 64](out := np.zeros(1, np.float32), matrix_sums="quick", engine="interpreter")
    assert out == 128 * 4 * 4


def test_another_name_is_refused(kernel):
    with pytest.raises(fastgcn.ArgumentError, match="'exact' or 'quick', not 'fast'"):
        kernel[1, 64](np.zeros(1, np.float32), matrix_sums="fast")


def test_a_case_chooses_and_the_command_line_overrules_it(cli):
    Path("sums.s").write_text(CODE)
    Path("case.toml").write_text(CASE)
    assert cli("run", "case.toml").status == 0
    assert cli("run", "case.toml", "--matrix-sums", "exact").status == 1
