import pytest

from tests.tools.checks.marked import expect, table

LANE = "v_and_b32 v1, 252, v0"  # the same addresses in each wavefront
NEIGHBOUR = "v_xor_b32 v1, 256, v0"  # those of the other wavefront
FIRST_LANE = "s_mov_b64 exec, 1\nv_mov_b32 v1, 1\nv_mov_b32 v2, s6"
BARRIER = "s_waitcnt 0\ns_barrier"
TWO_WAVES, TWO_GROUPS = {"waves": 2}, {"groups": 2}


def message(reader, flag_bits, late=""):
    """Group 1 stores data and raises a flag. Group 0 waits for it and loads the data."""
    return f"""{FIRST_LANE}
        s_cmp_eq_u32 s6, 0
        s_cbranch_scc1 1f
        buffer_store_dword v1, off, s[0:3], 0 offset:4
        s_waitcnt 0
        buffer_store_dword v1, off, s[0:3], 0
        {late}
        s_endpgm
        1: s_sleep 1
        buffer_load_dword v3, off, s[0:3], 0 {flag_bits}
        s_waitcnt 0
        v_cmp_eq_u32 vcc, 0, v3
        s_cbranch_vccnz 1b
        buffer_load_dword v3, off, s[0:3], 0 offset:4 {reader}"""


@table(
    a_missing_barrier=(
        "gfx900",
        f"{NEIGHBOUR}\nds_write_b32 v0, v0  ; data-race: put a barrier\nds_read_b32 v2, v1",
        TWO_WAVES,
    ),
    a_barrier=("gfx900", f"{NEIGHBOUR}\nds_write_b32 v0, v0\n{BARRIER}\nds_read_b32 v2, v1", TWO_WAVES),
    a_write_after_a_read=(
        "gfx900",
        f"""{NEIGHBOUR}
        ds_write_b32 v0, v0
        {BARRIER}
        ds_read_b32 v2, v1  ; data-race: reads byte 0 of LDS, which another writes
        ds_write_b32 v0, v1""",
        TWO_WAVES,
    ),
    a_write_after_reads_by_both=(
        "gfx900",
        f"""{LANE}
        ds_read_b32 v2, v1
        v_cmp_le_u32 vcc, 256, v0
        s_mov_b64 exec, vcc
        ds_write_b32 v1, v0  ; data-race: which another reads""",
        TWO_WAVES,
    ),
    different_values=(
        "gfx900",
        f"{LANE}\nbuffer_store_dword v0, v1, s[0:3], 0 offen  ; data-race: byte 0 of argument",
        TWO_WAVES,
    ),
    equal_values=("gfx900", f"{LANE}\nds_write_b32 v1, v1\nds_read_b32 v2, v1", TWO_WAVES),
    neighbouring_bytes=(
        "gfx900",
        f"{LANE}\nv_lshrrev_b32 v2, 8, v0\nv_or_b32 v1, v1, v2\nds_write_b8 v1, v2\nds_read_u8 v3, v1",
        {"waves": 4},
    ),
    a_barrier_does_not_span_groups=(
        "gfx900",
        f"""{FIRST_LANE}
        {BARRIER}
        buffer_store_dword v2, off, s[0:3], 0  ; data-race: workgroup (0, 0, 0)
        {BARRIER}""",
        TWO_GROUPS,
    ),
    each_group_has_its_own_lds=("gfx900", f"{FIRST_LANE}\nds_write_b32 v0, v2", {"groups": 3}),
    but_not_its_own_gds=(
        "gfx803",
        f"s_mov_b32 m0, 64\n{FIRST_LANE}\nds_write_b32 v0, v2 gds  ; data-race: of GDS",
        TWO_GROUPS,
    ),
    atomics=("gfx900", f"{LANE}\nbuffer_atomic_add v0, v1, s[0:3], 0 offen", {"groups": 3, "waves": 2}),
    an_atomic_and_a_load=(
        "gfx900",
        f"""{FIRST_LANE}
        buffer_atomic_add v1, off, s[0:3], 0  ; data-race: which another reads
        buffer_load_dword v3, off, s[0:3], 0""",
        TWO_GROUPS,
    ),
    unrelated_atomics_order_nothing=(
        "gfx900",
        f"""{FIRST_LANE}
        buffer_atomic_add v1, off, s[0:3], 0
        buffer_store_dword v2, off, s[0:3], 0 offset:4  ; data-race
        buffer_atomic_add v1, off, s[0:3], 0""",
        {"groups": 200},
    ),
    a_flag=("gfx900", message("", "glc"), TWO_GROUPS),
    a_flag_on_cdna3=("gfx942", message("", "sc1"), TWO_GROUPS),
    a_store_after_the_flag=(
        "gfx900",
        message("; data-race", "glc", "buffer_store_dword v0, off, s[0:3], 0 offset:4"),
        TWO_GROUPS,
    ),
    a_lock=(
        "gfx900",
        f"""{FIRST_LANE}
        1: v_mov_b32 v4, 1
        buffer_atomic_swap v4, off, s[0:3], 0 glc
        s_waitcnt 0
        v_cmp_eq_u32 vcc, 1, v4
        s_cbranch_vccnz 1b
        buffer_load_dword v3, off, s[0:3], 0 offset:4
        s_sleep 1
        s_waitcnt 0
        v_add_u32 v3, 1, v3
        buffer_store_dword v3, off, s[0:3], 0 offset:4
        s_waitcnt 0
        buffer_store_dword v4, off, s[0:3], 0""",
        {"groups": 70, "waves": 2},
    ),
    the_last_group_sums_up=(
        "gfx900",
        """s_lshl_b32 s8, s6, 9
        buffer_store_dword v0, v0, s[0:3], s8 offen offset:4
        s_waitcnt 0
        s_barrier
        v_cmpx_eq_u32 vcc, 0, v0
        s_cbranch_execz 1f
        v_mov_b32 v1, 1
        buffer_atomic_add v1, off, s[0:3], 0 glc
        s_waitcnt 0
        ds_write_b32 v0, v1
        1: s_mov_b64 exec, -1
        v_mov_b32 v1, 0
        s_waitcnt 0
        s_barrier
        ds_read_b32 v1, v1
        s_waitcnt 0
        v_cmpx_eq_u32 vcc, 3, v1
        buffer_load_dword v2, v0, s[0:3], 0 offen offset:4""",
        {"groups": 4, "waves": 2},
    ),
    lanes_that_differ=(
        "gfx900",
        "v_mov_b32 v1, 8\nds_write_b32 v1, v0  ; lane-conflict: lanes 0 and 1 write different values",
    ),
    lanes_that_agree=("gfx900", "v_mov_b32 v1, 8\nds_write_b32 v1, v1\nbuffer_store_byte v1, off, s[0:3], 0"),
    a_vector_may_tear=(
        "gfx900",
        "v_mov_b32 v2, 8\nv_mov_b32 v3, v0\nds_write_b64 v2, v[2:3]  ; lane-conflict: may tear",
    ),
)
def test_races(target, code, options):
    expect(code, target, **options)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_flag_orders_in_any_schedule(seed):
    expect(message("", "glc"), groups=2, seed=seed)
