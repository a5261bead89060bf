"""The expected waits follow from the counters' rules in section 4.4 of AMD's manuals."""

from tests.tools.checks.marked import GCN, expect, table

LOAD = "buffer_load_dword v{}, v0, s[0:3], 0 offen"
LDS = "s_mov_b32 m0, -1\nds_write_b32 v0, v0\ns_waitcnt lgkmcnt(0)"
GDS = "s_mov_b32 m0, 0x1000\nv_mov_b32 v1, 7"
GLOBAL_POINTER = "v_mov_b32 v2, s0\nv_mov_b32 v3, s1"
LDS_POINTER = "v_mov_b32 v2, v0\ns_mov_b64 s[8:9], src_shared_base\nv_mov_b32 v3, s9"


@table(
    names_the_weakest_wait=(
        GCN,
        f"""{LOAD.format(1)}
        {LOAD.format(2)}
        buffer_store_dword v0, v0, s[0:3], 0 offen
        s_waitcnt vmcnt(3)
        v_mov_b32 v3, v1  ; early-read: `s_waitcnt vmcnt(2)`
        s_waitcnt vmcnt(1)
        v_mov_b32 v3, v2""",
    ),
    joins_the_waits_of_one_instruction=(
        "gfx900",
        f"""{LOAD.format(1)}
        {LOAD.format(2)}
        s_load_dword s8, s[4:5], 0
        v_mad_u32_u24 v3, v1, v2, s8  ; early-read: `s_waitcnt vmcnt(0) lgkmcnt(0)`""",
    ),
    cdna3s_cache_instructions_count=(
        "gfx942",
        f"""{LOAD.format(1)}
        {LOAD.format(2)}
        buffer_wbl2 sc1
        buffer_inv sc0
        s_waitcnt vmcnt(3)
        v_mov_b32 v3, v1
        v_mov_b32 v3, v2  ; early-read: `s_waitcnt vmcnt(2)`""",
    ),
    overwriting=("gfx803", f"{LOAD.format(1)}\nv_mov_b32 v1, 0  ; early-overwrite: vmcnt(0)"),
    a_load_may_follow_one_of_its_class=(
        "gfx803",
        f"""{LDS}
        {LOAD.format(1)}
        {LOAD.format(1)}
        ds_read_b32 v2, v0
        ds_read_b32 v2, v0
        ds_read_b32 v1, v0  ; early-overwrite: vmcnt(0)""",
    ),
    halves_arrive_in_order=(
        "gfx900",
        """buffer_load_short_d16 v1, v0, s[0:3], 0 offen
        buffer_load_short_d16_hi v1, v0, s[0:3], 0 offen
        s_waitcnt vmcnt(0)
        buffer_store_dword v1, v0, s[0:3], 0 offen""",
    ),
    scalar_loads_return_in_any_order=(
        GCN,
        """s_load_dword s8, s[4:5], 0
        s_load_dword s9, s[4:5], 0
        s_waitcnt lgkmcnt(1)
        s_mov_b32 s10, s8  ; early-read: lgkmcnt(0)
        s_load_dword s9, s[4:5], 0
        s_load_dword s9, s[4:5], 0  ; early-overwrite: any order""",
    ),
    a_scalar_load_does_not_push_lds_along=(
        "gfx900",
        f"""{LDS}
        ds_read_b32 v1, v0
        s_load_dword s8, s[4:5], 0
        s_waitcnt lgkmcnt(1)
        v_mov_b32 v2, v1  ; early-read: lgkmcnt(0)""",
    ),
    a_full_counter_stalls=("gfx803", "\n".join([LOAD.format(1), *[LOAD.format(2)] * 15, "v_mov_b32 v3, v1"])),
    gfx9_counts_further=(
        "gfx900",
        "\n".join([LOAD.format(1), *[LOAD.format(2)] * 20, "v_mov_b32 v3, v1  ; early-read: vmcnt(20)"]),
    ),
    lds_writes_hold_no_register=(GCN, f"{LDS}\nv_mov_b32 v1, 0\nds_write_b32 v0, v1\nv_mov_b32 v1, 1"),
    gds_writes_do=(
        GCN,
        f"""{GDS}
        ds_write_b32 v0, v1 gds
        v_mov_b32 v1, 1  ; data-overwritten: expcnt(0)
        ds_write_b32 v0, v1 gds
        s_waitcnt expcnt(0)
        v_mov_b32 v1, 2
        ds_write_b32 v0, v1 gds
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v1, 3""",
    ),
    so_do_stores_on_gfx6=(
        "gfx600",
        """v_mov_b32 v1, 1
        buffer_store_dword v1, v0, s[0:3], 0 offen
        buffer_store_dword v0, v0, s[0:3], 0 offen
        v_mov_b32 v1, 2  ; data-overwritten: expcnt(1)""",
    ),
    but_not_later=(GCN[1:], "v_mov_b32 v1, 1\nbuffer_store_dword v1, v0, s[0:3], 0 offen\nv_mov_b32 v1, 2"),
    flat_to_global_needs_only_vmcnt=(
        GCN[1:],
        f"""{GLOBAL_POINTER}
        flat_load_dword v4, v[2:3]
        flat_load_dword v5, v[2:3]
        s_waitcnt vmcnt(1)
        v_mov_b32 v6, v4
        v_mov_b32 v6, v5  ; early-read: `s_waitcnt vmcnt(0)`""",
    ),
    flat_to_lds_needs_both=(
        "gfx900",
        f"""{LDS}
        {LDS_POINTER}
        flat_load_dword v4, v[2:3]
        s_waitcnt vmcnt(0)
        v_mov_b32 v6, v4  ; early-read: vmcnt(0) lgkmcnt(0)""",
    ),
    a_flat_store_at_a_barrier_needs_only_lgkmcnt=(
        "gfx900",
        f"""{LDS_POINTER}
        flat_store_dword v[2:3], v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        flat_store_dword v[2:3], v0
        s_waitcnt vmcnt(0)
        s_barrier  ; unfinished-lds-write: `s_waitcnt lgkmcnt(0)`""",
        {"waves": 2},
    ),
    follows_the_path_taken=(
        "gfx900",
        f"""s_cmp_eq_u32 s6, 0
        s_cbranch_scc0 1f
        {LOAD.format(1)}
        1: s_cbranch_scc0 2f
        s_waitcnt vmcnt(0)
        2: v_mov_b32 v1, 0""",
        {"groups": 2},
    ),
    an_indexed_register=(
        "gfx803",
        f"""{LOAD.format(5)}
        s_mov_b32 m0, 3
        v_movrels_b32 v1, v2  ; early-read: v5 is read""",
    ),
    vccz_on_gfx7=("gfx700", "s_mov_b64 vcc, 0\ns_load_dword s8, s[4:5], 0\ns_cbranch_vccz 9f  ; stale-vccz"),
    vccz_on_gfx8=("gfx803", "s_mov_b64 vcc, 0\ns_load_dword s8, s[4:5], 0\ns_cbranch_vccz 9f"),
    an_accumulation_register=(
        "gfx90a",
        "buffer_load_dword a3, v0, s[0:3], 0 offen\nv_accvgpr_read_b32 v1, a3  ; early-read: a3 is read",
    ),
)
def test_waits(target, code, options):
    expect(code, target, **options)
