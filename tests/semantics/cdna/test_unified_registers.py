"""From gfx90a on, the AGPRs are the end of one register file, so v[accum_offset + n] is a[n]."""

import numpy as np
import pytest

import fastgcn
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler

KERNEL = """
.globl k
k:  s_load_dwordx2 s[4:5], s[0:1], 0
    v_lshlrev_b32 v1, 3, v0
    v_add_u32 v{first}, 100, v0
    v_accvgpr_write_b32 a1, v0
    s_mov_b32 s6, 3
1:  v_accvgpr_read_b32 v2, a0
    v_add_u32 v9, v9, v2
    s_sub_u32 s6, s6, 1
    s_cmp_lg_u32 s6, 0
    s_cbranch_scc1 1b
    s_waitcnt lgkmcnt(0)
    global_store_dwordx2 v1, a[0:1], s[4:5]
    s_endpgm
.rodata
.amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 16
    .amdhsa_next_free_sgpr 8
    .amdhsa_accum_offset 8
.end_amdhsa_kernel
"""


def kernel(target="gfx942", first=8):
    return fastgcn.load(KERNEL.format(first=first).encode(), target)["k"]


@pytest.mark.parametrize("target", ["gfx90a", "gfx942"])
@pytest.mark.parametrize("options", [{"engine": "interpreter"}, {"engine": "jit"}, {"check": "all"}], ids=str)
def test_both_names_are_one_register(target, options):
    out, lane = np.zeros((64, 2), np.uint32), np.arange(64)
    assert not kernel(target).run(out, global_size=64, local_size=64, **options).findings
    assert out.T.tolist() == [(lane + 100).tolist(), (lane + 3 * (lane + 100)).tolist()]


def test_the_allocation_is_still_the_limit():
    with pytest.raises(fastgcn.UnsupportedInstruction, match="v16, and the kernel has only 16 VGPRs"):
        kernel(first=16).run(np.zeros(128, np.uint32), global_size=64)


def test_the_stepper_shows_both_names():
    with fastgcn.Stepper(kernel(), np.zeros(128, np.uint32), global_size=64) as wave:
        changed = [name for _ in range(4) for name in wave.step().changes]
        assert changed[-2:] == ["v8", "a1"]
        assert wave.vgprs[8].tolist() == wave.agprs[0].tolist() == list(range(100, 164))
