"""Each erratum, with the nearest code that does not meet it. docs/hazards.md names their sources."""

import pytest

from tests.tools.checks.marked import kernel_of, launch

BRANCH = "s_cbranch_vccz 0"
SCALAR_LOAD, WAIT = "s_load_dword s8, s[4:5], 0", "s_waitcnt lgkmcnt(0)"
COMPARE = "v_cmp_eq_u32 vcc, 0, v0"
DIV_FMAS = "s_nop 3\nv_div_fmas_f64 v[2:3], v[2:3], v[2:3], v[2:3]"
LOAD = "buffer_load_dword v{}, v{}, s[0:3], {} offen"
CLAUSE = f"v_mov_b32 v1, v0\n{LOAD.format(2, 1, 0)}\n{{}}\n{LOAD.format(1, 0, 0)}"
SCRATCH = {"scratch_bytes": 16}

# The targets with the fault, one without, the code, a mended version, and the set-up.
ERRATA = {
    "half_of_vcc": (
        "gfx803 gfx942",
        None,
        f"s_mov_b64 vcc, 0\ns_mov_b32 vcc_hi, 1\ns_branch 1f\n1: {BRANCH}",
        f"s_mov_b32 vcc_hi, 1\ns_mov_b64 vcc, vcc\n{BRANCH}",
    ),
    "a_load_that_lands_on_vcc": (
        "gfx600 gfx700",
        "gfx803",
        f"{SCALAR_LOAD}\n{COMPARE}\n{WAIT}\n{BRANCH}",
        f"{SCALAR_LOAD}\n{WAIT}\n{COMPARE}\n{WAIT}\n{BRANCH}",
    ),
    "a_load_after_vcc": (
        "gfx700",
        "gfx803",
        f"{COMPARE}\n{SCALAR_LOAD}\n{WAIT}\n{BRANCH}",
        f"{COMPARE}\n{SCALAR_LOAD}\n{WAIT}\ns_mov_b64 vcc, vcc\n{BRANCH}",
    ),
    "a_range_check_with_an_sgpr_offset": (
        "gfx600 gfx700",
        "gfx803",
        f"s_mov_b32 s2, 128\ns_mov_b32 s8, 4\n{LOAD.format(1, 0, 's8')}",
        f"s_mov_b32 s2, 128\ns_mov_b32 s8, 0\n{LOAD.format(1, 0, 's8')}",
    ),
    "a_negative_lds_address": (
        "gfx600",
        "gfx700",
        "s_mov_b32 m0, -1\nv_mov_b32 v1, -4\nds_read_b32 v2, v1 offset:8",
        "s_mov_b32 m0, -1\nv_mov_b32 v1, 4\nds_read_b32 v2, v1 offset:8",
    ),
    "the_flag_of_div_scale": (
        "gfx600",
        "gfx700",
        f"v_div_scale_f64 v[2:3], vcc, v[4:5], v[4:5], v[6:7]\n{DIV_FMAS}",
        f"v_div_scale_f64 v[2:3], vcc, v[4:5], v[4:5], v[6:7]\n{COMPARE}\n{DIV_FMAS}",
    ),
    "a_negative_scratch_offset": (
        "gfx942",
        None,
        "s_mov_b32 s8, 8\nscratch_load_dword v1, off, s8 offset:-4",
        "s_mov_b32 s8, 0\nscratch_load_dword v1, off, s8 offset:4",
        SCRATCH,
    ),
    "a_constant_accumulator": (
        "gfx908",
        "gfx90a",
        ".long 0xd3c28000, 0x02020100",  # v_mfma_f32_4x4x1f32 a[0:3], v0, v0, 0, which assemblers refuse
        "v_mfma_f32_4x4x1f32 a[0:3], v0, v0, a[0:3]",
    ),
    "a_shift_by_the_last_vgpr": (
        "gfx90a gfx942",
        "gfx908",
        "v_lshlrev_b64 v[2:3], v63, v[2:3]",
        "v_lshlrev_b64 v[2:3], v55, v[2:3]",
    ),
    "op_sel_in_a_dot_product": (
        "gfx942",
        "gfx90a",
        ".long 0xd3a34801, 0x1c020100",  # v_dot2_f32_f16 v1, v0, v0, v0 op_sel:[1,0,0], likewise
        "v_dot2_f32_f16 v1, v0, v0, v0",
    ),
    "fp8_in_vop1": ("gfx942", None, "v_cvt_f32_fp8_e32 v1, v0", "v_cvt_f32_fp8_sdwa v1, v0 src0_sel:BYTE_0"),
    "a_clause_for_xnack": ("gfx90a:xnack+", "gfx90a", CLAUSE.format(""), CLAUSE.format("s_nop 0")),
}


def rules_broken(code, target, setup=None):
    kernel = kernel_of(f"s_nop 1\n{code}", target, **setup or {})
    return [finding.rule for finding in launch(kernel, check="hazard").findings]


@pytest.mark.parametrize("name", ERRATA)
def test_an_erratum(name):
    targets, sound_target, faulty, mended, *setup = ERRATA[name]
    for target in targets.split():
        assert rules_broken(faulty, target, *setup) == ["erratum"]
        assert rules_broken(mended, target, *setup) == []
    if sound_target:
        assert rules_broken(faulty, sound_target, *setup) == []


@pytest.mark.parametrize(
    ("target", "sgprs", "found"), [("gfx802", 32, 1), ("gfx802", 96, 0), ("gfx803", 32, 0)]
)
def test_tonga_needs_all_its_sgprs(target, sgprs, found):
    assert rules_broken("", target, {"sgprs": sgprs}) == ["erratum"] * found
