"""The wait states are those of the manuals' tables. Each pair is tried with one too few, and with enough."""

import pytest

from tests.tools.checks.marked import expect

GFX = {6: "gfx600", 7: "gfx700", 8: "gfx803", 9: "gfx900"}
MFMA = {
    "gfx908": "v_mfma_f32_32x32x8f16 a[0:15], v[2:3], v[2:3], a[16:31]",
    "gfx90a": "v_mfma_f32_32x32x8f16 a[0:15], v[2:3], v[2:3], a[16:31]",
    "gfx942": "v_mfma_f32_32x32x8_f16 a[0:15], v[2:3], v[2:3], a[16:31]",
}
SET_TRAPSTS = "s_setreg_imm32_b32 hwreg(HW_REG_TRAPSTS), 0"
DPP = "v_mov_b32_dpp v2, v1 row_shl:1"
WIDE_STORE = "buffer_store_dwordx4 v[4:7], off, s[0:3], 0"
COMPARE = "v_cmp_eq_u32 vcc, 0, v0"
READ_LANE = "v_readfirstlane_b32 s8, v0"

# First instruction, second instruction, and the states by target.
PAIRS = [
    (SET_TRAPSTS, "s_getreg_b32 s8, hwreg(HW_REG_TRAPSTS)", {6: 2, 9: 2}),
    (SET_TRAPSTS, "s_getreg_b32 s8, hwreg(HW_REG_MODE)", {9: 0}),
    (SET_TRAPSTS, SET_TRAPSTS, {7: 1, 8: 2}),
    ("s_setvskip 0, 0", "s_getreg_b32 s8, hwreg(HW_REG_MODE)", {7: 2}),
    ("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 0", "v_mov_b32 v1, 0", {8: 2}),
    (COMPARE, "v_mov_b32 v1, src_vccz", {6: 5}),
    (READ_LANE, "v_readlane_b32 s9, v0, s8", {6: 4, 9: 4}),
    (COMPARE, "v_div_fmas_f32 v1, v0, v0, v0", {6: 4, 9: 4}),
    ("s_mov_b32 s31, 0", "s_cbranch_vccz 0", {6: 1}),
    ("s_mov_b64 vcc, 0", "s_cbranch_vccz 0", {6: 0}),
    (READ_LANE, "s_load_dword s9, s[4:5], s8", {6: 4, 7: 0}),
    ("s_mov_b32 s2, 64", "s_buffer_load_dword s9, s[0:3], 0", {6: 4, 7: 0}),
    (WIDE_STORE, "v_mov_b32 v5, 0", {6: 0, 7: 1, 9: 1, "gfx942": 2}),
    (WIDE_STORE[:-1] + "s8", "v_mov_b32 v5, 0", {9: 0, "gfx942": 1}),
    (READ_LANE, "buffer_load_dword v1, off, s[0:3], s8", {7: 0, 8: 5, 9: 5}),
    ("s_mov_b32 m0, 256", "ds_read_b32 v1, v0 gds", {7: 0, 8: 1}),
    ("v_mov_b32 v1, 1", DPP, {8: 2, 9: 2}),
    ("v_cmpx_ne_u32 vcc, 1, v0", DPP, {8: 5}),
    (COMPARE, "v_mov_b32 v1, s30", {7: 0, 8: 1}),
    (COMPARE, "v_cndmask_b32_e64 v1, 0, 1, vcc", {8: 0, 9: 0, "gfx942": 0}),
    ("s_mov_b32 m0, 1", "s_movrels_b32 s9, s8", {8: 0, 9: 1}),
    ("s_mov_b32 m0, 4", "v_mov_b32 v1, lds_direct", {8: 0, 9: 1}),
    ("v_rcp_f32 v1, v0", "v_mov_b32 v2, v1", {"gfx90a": 0, "gfx942": 1}),
    ("v_mov_b32 v1, 0", "v_readlane_b32 s9, v1, 0", {"gfx942": 1}),
    ("v_mov_b32 v2, 0", MFMA, {"gfx908": 2, "gfx90a": 2, "gfx942": 2}),
    (MFMA, "v_accvgpr_read_b32 v1, a3", {"gfx908": 18, "gfx90a": 19, "gfx942": 11}),
    (MFMA, "v_accvgpr_write_b32 a3, 0", {"gfx908": 15, "gfx90a": 19, "gfx942": 11}),
    (MFMA, "v_accvgpr_write_b32 a17, 0", {"gfx908": 13, "gfx90a": 15, "gfx942": 7}),
    (MFMA, "v_mfma_f32_32x32x8f16 a[0:15], v[2:3], v[2:3], a[0:15]", {"gfx908": 0, "gfx90a": 0}),
    (MFMA, "v_mfma_f32_4x4x4f16 a[32:35], v[2:3], v[2:3], a[0:3]", {"gfx908": 2, "gfx90a": 16}),
    ("v_mfma_f64_16x16x4f64 a[0:7], v[2:3], v[2:3], 0", "ds_write_b32 v0, a0", {"gfx90a": 18}),
    ("v_dot2_f32_f16 v1, v2, v2, v2", "v_mov_b32 v3, v1", {"gfx906": 0, "gfx90a": 3}),
    ("v_mov_b32 v1, 0", "v_permlane32_swap_b32 v1, v2", {"gfx950": 2}),
    ("v_cmpx_ne_u32 vcc, 1, v0", "v_permlane16_swap_b32 v1, v2", {"gfx950": 4}),
    ("v_mfma_f32_32x32x16_f16 a[0:15], v[4:7], v[4:7], 0", "v_accvgpr_read_b32 v1, a3", {"gfx950": 12}),
]
CASES = [
    (GFX.get(key, key), *pair, states) for *pair, by_target in PAIRS for key, states in by_target.items()
]


@pytest.mark.parametrize(("target", "first", "second", "states"), CASES)
def test_a_pair(target, first, second, states):
    first, second = (each[target] if isinstance(each, dict) else each for each in (first, second))
    settle = ["s_waitcnt 0", *["s_nop 7"] * 3]
    lines = [*settle, first, *["s_nop 0"] * states, second]
    if states:
        lines += [*settle, first, *["s_nop 0"] * (states - 1), f"{second}  ; wait-states: `s_nop 0`"]
    expect("\n".join(lines), target, {"sgprs": 32}, check="hazard")


def test_only_paths_that_ran_count_and_each_pass_does():
    (finding,) = expect(
        f"""s_mov_b32 s9, 5
        s_branch 2f
        {READ_LANE}
        1: v_readlane_b32 s10, v0, s8  ; wait-states: needs 4 wait states and has 2
        2: s_sub_u32 s9, s9, 1
        {READ_LANE}
        s_cmp_eq_u32 s9, 0
        s_cbranch_scc0 1b""",
        groups=3,
    )
    assert finding.count == 12
    assert "`s_nop 1`" in finding.mend


SMALL_MFMA = "v_mfma_f32_16x16x16_f16 v[{0}:{0}+3], v[2:3], v[2:3], 0"


@pytest.mark.parametrize(
    "code",
    [
        "s_mov_b32 m0, 0\nbuffer_load_dword off, s[0:3], 0 lds",
        f"{COMPARE}\nv_cndmask_b32 v1, v0, v0, vcc",
        "v_readlane_b32 s8, v0, 0\nv_mov_b32 v1, s8",
        "v_mov_b32 v2, 0\nv_add_f32 v3, v1, v2 row_shr:1",
        f"{READ_LANE}\ns_and_b32 s8, s8, 4\nbuffer_load_dword v1, off, s[0:3], s8",
        "\n".join([*map(SMALL_MFMA.format, (8, 12, 16)), "v_mov_b32 v1, v8"]),
    ],
)
def test_padding_that_amd_leaves_out_is_found_on_request(code):
    expect(f"s_nop 0\n{code}", "gfx942", check="hazard")
    expect(f"s_nop 0\n{code}  ; wait-states", "gfx942", check="strict")


def useful(count):
    return "v_mov_b32 v20, 0\n" * count


# As in aiter's and Tensile's kernels: the first and second instructions, and how many lie between.
SHIPPED = [
    ("gfx942", SMALL_MFMA.format(8), "v_fma_f32 v1, v8, v0, v1", 4),
    ("gfx950", SMALL_MFMA.format(8), "v_fma_f32 v1, v8, v0, v1", 4),
    ("gfx942", "v_mfma_f32_32x32x8_bf16 v[32:47], v[2:3], v[2:3], 0", "v_cndmask_b32 v32, v0, v32, vcc", 7),
    ("gfx942", "v_mov_b32 v1, 0", DPP, 1),
    ("gfx950", "v_mov_b32 v2, 0", SMALL_MFMA.format(8), 1),
    ("gfx90a", "v_add_f32 v2, -v1, 0", "v_mfma_f32_16x16x4f32 a[0:3], v2, v3, a[0:3]", 1),
    ("gfx90a", "v_mfma_f32_32x32x2f32 a[0:15], v2, v3, a[0:15]", "v_accvgpr_read_b32 v8, a0", 18),
]


@pytest.mark.parametrize(("target", "first", "second", "count"), SHIPPED)
def test_assembly_may_come_as_close_as_amds(target, first, second, count):
    expect(f"{first}\n{useful(count)}{second}", target, check="hazard")
    expect(f"{first}\n{useful(count)}{second}  ; wait-states", target, check="strict")
    expect(f"{first}\n{useful(count - 1)}{second}  ; wait-states", target, check="hazard")


def test_a_taken_branch_gives_a_matrix_result_more_time():
    code = f"""v_mfma_f32_32x32x8_bf16 v[32:47], v[2:3], v[2:3], 0
    {useful(2)}s_cmp_eq_u32 0, 0
    s_cbranch_scc{{}} 1f
    {{}}
    1: v_mov_b32 v1, v32"""
    expect(code.format(1, useful(1)), "gfx942", check="hazard")
    expect(code.format(0, useful(1)) + "  ; wait-states", "gfx942", check="hazard")


@pytest.mark.parametrize(
    ("target", "first", "second"),
    [("gfx900", "v_mov_b32 v1, 0", DPP), ("gfx942", "v_mov_b32 v2, 0", SMALL_MFMA.format(8))],
)
def test_only_on_the_targets_where_amds_does(target, first, second):
    expect(f"{first}\n{useful(1)}{second}  ; wait-states", target, check="hazard")


def test_miopen_stores_an_accumulator_to_lds_at_once():
    read = "s_nop 0\nv_accvgpr_read_b32 v1, a0\n"
    expect(f"{read}ds_write_b32 v0, v1", "gfx908", check="hazard")
    expect(f"{read}ds_write_b32 v0, v1  ; wait-states", "gfx908", check="strict")
    expect(f"{read}buffer_store_dword v1, v0, s[0:3], 0 offen  ; wait-states", "gfx908", check="hazard")


def test_a_nearer_instruction_does_not_hide_an_older():
    code = """v_mfma_f32_32x32x4_2b_f16 v[8:39], v[2:3], v[2:3], 0
    v_mfma_f32_4x4x4_16b_f16 v[4:7], v[2:3], v[2:3], 0
    s_nop 4
    ds_write2_b32 v0, v7, v8  ; wait-states: needs 19 wait states and has 6"""
    expect(code, "gfx942", check="hazard")
