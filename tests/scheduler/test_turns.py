"""A workgroup's wavefronts take their turns in step while they can, and fall out of step and back."""

import numpy as np

from tests.api.samples import assembled, on_both_engines
from tests.loaders.samples import needs_assembler

pytestmark = needs_assembler
ROUNDS, WAVES = 31, 4
# In each round a work-item adds what the one 64 further on has. In the rounds whose bit is set in s2,
# the wavefront in s3 goes to a barrier of its own, after a sleep.
EXCHANGE = f"""
    v_readfirstlane_b32 s8, v0
    s_lshr_b32 s8, s8, 6
    s_cmp_eq_u32 s8, s3
    s_cselect_b32 s2, s2, 0
    v_lshlrev_b32 v1, 2, v0
    v_add_u32 v2, 256, v1
    v_and_b32 v2, {256 * WAVES - 1}, v2
    v_add_u32 v3, s4, v0
    s_mov_b32 s9, 0
1:  ds_write_b32 v1, v3
    s_waitcnt 0
    s_bitcmp1_b32 s2, s9
    s_cbranch_scc0 2f
    s_sleep 1
    s_barrier
    s_branch 3f
2:  s_barrier
3:  ds_read_b32 v4, v2
    s_waitcnt 0
    v_lshl_add_u32 v3, v3, 1, v4
    s_barrier
    s_add_u32 s9, s9, 1
    s_cmp_lt_u32 s9, {ROUNDS}
    s_cbranch_scc1 1b
    s_mul_i32 s4, s4, {256 * WAVES}
    v_add_u32 v1, s4, v1
    global_store_dword v1, v3, s[0:1]
"""


@on_both_engines
def test_wavefronts_meet_though_they_come_to_different_barriers(engine):
    kernel, groups = assembled(EXCHANGE), 20
    expected = np.add.outer(np.arange(groups), np.arange(64 * WAVES)).astype(np.uint32)
    for _ in range(ROUNDS):
        expected = 2 * expected + np.roll(expected, -64, axis=1)
    for rounds, stray, threads in [(0, 0, 1), (0b1011000110, 0, 1), (0x40000001, 2, 1), (0x7FFFFFFF, 3, 2)]:
        out = np.zeros_like(expected)
        result = kernel[groups, 64 * WAVES](
            out, np.uint64(rounds | stray << 32), lds_bytes=256 * WAVES, engine=engine, threads=threads
        )
        np.testing.assert_array_equal(out, expected)
        each_group = WAVES * (13 + 12 * ROUNDS) + 2 * rounds.bit_count()
        assert result.stats.wave_instructions == groups * each_group
