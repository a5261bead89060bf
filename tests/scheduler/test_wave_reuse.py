"""A wavefront starts in the memory of an earlier one, and keeps the registers that are still right."""

import numpy as np
import pytest

from tests.jit.comparing import outcome
from tests.semantics.harness import load

# Stores what a work-item found in v0, v5 and s20, and its place in the grid. s8 is the size of a group.
REPORT = """
    s_load_dwordx8 s[4:11], s[0:1], 0
    s_waitcnt lgkmcnt(0)
    s_mul_i32 s12, s2, s8
    v_add_u32 v9, s12, v0
    v_lshlrev_b32 v1, 4, v9
    v_mov_b32 v6, v0
    v_mov_b32 v7, v5
    v_mov_b32 v8, s20
    global_store_dwordx4 v1, v[6:9], s[4:5]
"""


@pytest.mark.parametrize(
    "change",
    [
        "s_nop 0",
        "v_xor_b32 v0, 21, v0",
        "v_writelane_b32 v0, s8, 37",
        "v_mov_b32 v5, 9\ns_mov_b32 s20, 9",
        "s_mov_b64 s[0:1], 0\ns_mov_b64 exec, 1",
        "s_mov_b32 s13, 0\ns_set_gpr_idx_on s13, gpr_idx(DST)\nv_mov_b32 v0, 3\ns_set_gpr_idx_off",
    ],
)
def test_a_wavefront_never_sees_what_an_earlier_one_changed(change):
    """Only the groups whose bit is set in s9 make the change, and a barrier keeps it from being dead."""
    code = f"""{REPORT}s_bitcmp1_b32 s9, s2
        s_cbranch_scc0 1f
        {change}
        s_barrier
        s_setpc_b64 s[22:23]
    1:  s_endpgm"""
    jump_home = "s_getpc_b64 s[22:23]\n2: s_add_u32 s22, s22, 1f - 2b\n"
    kernel = load(jump_home + code, "gfx900", vgprs=24)
    for items, group, changing in [
        (1024, 64, 0b0100_1001_1010),
        (1000, 128, 0b101),
        (900, 96, -1),
        (640, 64, 0),
    ]:
        out, _ = outcome(kernel, "jit", np.zeros(1, np.uint32), (group, changing), items, group)
        assert out[: 4 * items] == [word for item in range(items) for word in (item % group, 0, 0, item)]


def test_a_kernel_that_writes_no_register_gets_each_groups_own_id():
    kernel = load(
        """s_load_dwordx2 s[4:5], s[0:1], 0
        v_add_lshl_u32 v1, v0, s2, 2
        v_mov_b32 v2, 1
        s_waitcnt lgkmcnt(0)
        global_atomic_add v1, v2, s[4:5]
        s_endpgm""",
        "gfx900",
    )
    for items in (640, 650, 64):
        out = np.zeros(128, np.uint32)
        kernel.run(out, global_size=items, local_size=64, engine="jit", threads=1)
        places = [item // 64 + item % 64 for item in range(items)]
        assert out.tolist() == np.bincount(places, minlength=128).tolist()
