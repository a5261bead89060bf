"""Hand-written kernels that leave out a barrier because a GPU's wavefronts advance together."""

import numpy as np
import pytest

import fastgcn
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler

# v1 addresses a work-item's own dword, and v2 that of its twin in the other wavefront. v3 is the result.
KERNEL = """
main:
  s_load_dwordx2 s[2:3], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  v_xor_b32 v2, 256, v1
  v_add_u32 v4, 1000, v0
  BODY
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[2:3]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel main
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 5
  .amdhsa_next_free_sgpr 5
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 1]
amdhsa.kernels:
  - {.name: main, .symbol: main.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .wavefront_size: 64,
     .group_segment_fixed_size: 512, .private_segment_fixed_size: 0, .sgpr_count: 5, .vgpr_count: 5,
     .max_flat_workgroup_size: 128, .args: [{.offset: 0, .size: 8, .value_kind: global_buffer}]}
.end_amdgpu_metadata
"""
OWN = np.arange(128)
FILL, WAIT, MEET = "ds_write_b32 v1, v0", "s_waitcnt lgkmcnt(0)", "s_barrier"
READ_TWIN = "ds_read_b32 v3, v2"
RACES = {
    "write after read": ([FILL, WAIT, MEET, READ_TWIN, WAIT, "ds_write_b32 v1, v4"], OWN ^ 64),
    "read after write": ([FILL, WAIT, READ_TWIN], OWN ^ 64),
    "write after write": ([FILL, WAIT, "ds_write_b32 v2, v4", WAIT, MEET, READ_TWIN], OWN + 1000),
    "round a loop": (
        [
            *("s_mov_b32 s4, 3", "v_mov_b32 v3, v0", "again:", "ds_write_b32 v1, v3", WAIT, MEET, READ_TWIN),
            *(WAIT, "s_sub_u32 s4, s4, 1", "s_cmp_lg_u32 s4, 0", "s_cbranch_scc1 again"),
        ],
        OWN ^ 64,
    ),
}


def kernel_with(lines):
    return fastgcn.load(KERNEL.replace("BODY", "\n".join(lines)).encode(), "gfx900")["main"]


@pytest.mark.parametrize(
    ("race", "engine"), [*((race, "interpreter") for race in RACES), ("round a loop", "jit")]
)
def test_wavefronts_use_lds_in_step(race, engine):
    (lines, expected), out = RACES[race], np.zeros(128, np.int32)
    kernel_with(lines)[1, 128](out, engine=engine)
    np.testing.assert_array_equal(out, expected)


def test_lds_works_before_gfx9_though_m0_is_never_set():
    store = """v_add_u32 v0, vcc, s2, v1
               v_mov_b32 v1, s3
               v_addc_u32 v1, vcc, 0, v1, vcc
               flat_store_dword v[0:1], v3"""
    source = KERNEL.replace("global_store_dword v1, v3, s[2:3]", store).replace("v_add_u32 v4, 1000, v0", "")
    body = "\n".join([FILL, WAIT, MEET, READ_TWIN])
    kernel = fastgcn.load(source.replace("BODY", body).encode(), "gfx803")["main"]
    out = np.zeros(128, np.int32)
    kernel[1, 128](out)
    np.testing.assert_array_equal(out, OWN ^ 64)
    assert any("m0" in finding.summary for finding in kernel[1, 128](out, check=["uninit"]).findings)


def test_the_race_is_still_reported():
    (lines, expected), out = RACES["write after read"], np.zeros(128, np.int32)
    (finding,) = kernel_with(lines)[1, 128](out, check=["race"]).findings
    assert finding.rule == "data-race"
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(("registers", "is_paced"), [(512, True), (264, False)])
def test_a_compiled_kernel_is_paced_if_it_claims_every_register(registers, is_paced):
    (lines, expected), out = RACES["write after read"], np.zeros(128, np.int32)
    claims = f"next_free_vgpr {registers}\n.amdhsa_accum_offset 256\n.amdhsa_kernarg_size 8"
    source = KERNEL.replace("BODY", "\n".join(lines)).replace("next_free_vgpr 5", claims)
    source = source.replace(".sgpr_count", ".sgpr_spill_count: 0, .sgpr_count")
    fastgcn.load(source.encode(), "gfx942")["main"][1, 128](out)
    assert np.array_equal(out, expected) == is_paced
