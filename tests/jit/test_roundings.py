"""gfx6 rounds addresses down, which compiled code leaves out only while it changes nothing."""

import numpy as np
import pytest

from tests.semantics.harness import load

CODE = """
    s_load_dwordx4 s[4:7], s[0:1], 0
    s_load_dword s2, s[0:1], 4
    s_mov_b32 s10, 0
    s_mov_b32 s11, 0xf000
    s_waitcnt lgkmcnt(0)
    v_lshlrev_b32 v2, 2, v0
    v_mov_b32 v3, 0
    s_mov_b64 s[8:9], s[6:7]
    buffer_load_dword v4, v[2:3], s[8:11], 0 addr64
    v_mov_b32 v5, 0
    s_mov_b64 s[8:9], s[4:5]
    buffer_load_dword v6, v[4:5], s[8:11], s2 addr64
    s_mov_b64 s[8:9], s[6:7]
    buffer_store_dword v6, v[2:3], s[8:11], 0 addr64
    s_endpgm
"""


@pytest.mark.parametrize(("in_one_lane", "in_all"), [(0, 0), (3, 0), (0, 2), (2, 2), (1, 8)])
def test_a_gather_on_gfx6(in_one_lane, in_all):
    kernel = load(CODE, "gfx600", user_sgprs=["argument_pointer"])
    table = np.arange(500, 600, dtype=np.uint32)
    offsets = 4 * np.random.default_rng(0).permutation(64).astype(np.uint32)
    offsets[37] += in_one_lane
    expected = table[(offsets + in_all) // 4]
    stats = kernel[1, 64](table, offsets, np.uint32(in_all), engine="jit").stats
    assert offsets.tolist() == expected.tolist()
    assert bool(stats.deoptimisations) == bool(in_one_lane or in_all % 4)
