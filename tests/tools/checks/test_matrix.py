"""An undefined factor must reach the same elements as a NaN, whose way `tests/semantics` checks."""

import pytest

from tests.tools.checks.marked import expect, kernel_of, launch

STORE = "buffer_store_dword v{}, v0, s[0:3], 0 offen"
# The instruction, the registers of A, B and D, and the elements that one lane of each factor reaches.
PRODUCTS = [
    ("v_mfma_f32_16x16x4_f32 {d}, {a}, {b}, 0", 1, 1, 4, 31),
    ("v_mfma_f32_32x32x8_f16 {d}, {a}, {b}, 0", 2, 2, 16, 63),
    ("v_mfma_f32_32x32x4_2b_bf16 {d}, {a}, {b}, 0", 2, 2, 32, 64),
    ("v_mfma_f32_16x16x1_4b_f32 {d}, {a}, {b}, 0 cbsz:1 abid:1 blgp:2", 1, 1, 16, 63),
    ("v_mfma_f32_4x4x4_16b_f16 {d}, {a}, {b}, 0", 2, 2, 4, 8),
    ("v_mfma_f64_16x16x4_f64 {d}, {a}, {b}, 0", 2, 2, 8, 31),
    ("v_mfma_f64_4x4x4_4b_f64 {d}, {a}, {b}, 0", 2, 2, 2, 8),
    ("v_smfmac_f32_16x16x32_f16 {d}, {a}, {b}, v1", 2, 4, 4, 31),
]


def _registers(first, count):
    return f"v[{first}:{first + count - 1}]"


@pytest.mark.parametrize(("instruction", "a", "b", "d", "reached"), PRODUCTS)
def test_one_lane_of_each_factor(instruction, a, b, d, reached):
    """v[32:63] gets the product with NaNs, and v[64:95] the one with s20, which was never written."""
    lines = ["v_mov_b32 v1, 0xeeee", *(f"v_mov_b32 v{row}, 0" for row in (*range(2, 12), *range(32, 96)))]
    for value, result in ((-1, 32), ("s20", 64)):
        operands = {"d": _registers(result, d), "a": _registers(2, a), "b": _registers(8, b)}
        lines += [f"v_writelane_b32 v{1 + a}, {value}, 21", f"v_writelane_b32 v{7 + b}, {value}, 43"]
        lines.append(instruction.format(**operands))
    step = 2 if "f64" in instruction else 1
    for row in range(step - 1, d, step):
        lines.append(f"""v_cmp_o_f32 vcc, v{32 + row}, v{32 + row}
        s_mov_b64 exec, vcc
        {STORE.format(64 + row)}
        s_mov_b64 exec, -1
        1: s_ff0_i32_b64 s8, vcc
        s_cmp_lt_i32 s8, 0
        s_cbranch_scc1 2f
        s_bitset1_b64 vcc, s8
        v_readlane_b32 s9, v{64 + row}, s8
        s_cmp_eq_u32 s9, 1
        s_cbranch_scc0 1b
        2:""")
    findings = launch(kernel_of("\n".join(lines), "gfx942", vgprs=96), check="uninit").findings
    assert {finding.rule for finding in findings} == {"undefined-branch"}
    assert sum(finding.count for finding in findings) == reached


@pytest.mark.parametrize("engine", ["interpreter", "jit"])
def test_the_last_row_of_a_tile_is_no_padding(engine):
    code = """v_mov_b32 v1, 0
    v_writelane_b32 v1, s20, 15
    v_mfma_f32_16x16x4_f32 v[4:7], v1, v0, 0
    v_lshlrev_b32 v0, 2, v0
    buffer_store_dwordx3 v[4:6], v0, s[0:3], 0 offen
    buffer_store_dwordx4 v[4:7], v0, s[0:3], 0 offen  ; undefined-store: lane 48"""
    expect(code, "gfx942", check="uninit", engine=engine)


def test_only_the_chosen_indices_of_a_sparse_factor_count():
    code = f"""v_and_b32 v1, 0xffff00ff, v9
    v_or_b32 v1, 0x4400, v1
    v_mfma_f32_16x16x4_f32 v[4:7], v0, v0, 0
    v_smfmac_f32_16x16x32_f16 v[4:7], v[4:5], v[4:7], v1 abid:1
    {STORE.format(4)}
    v_smfmac_f32_16x16x32_f16 v[4:7], v[4:5], v[4:7], v1
    {STORE.format(4)}  ; undefined-store: v9"""
    expect(code, "gfx942", check="uninit")
