from tests.tools.checks.marked import GCN, expect, table

STORE = "buffer_store_dword v{}, v0, s[0:3], 0 offen"
SCRATCH = {
    "setup": {"scratch_bytes": 16, "user_sgprs": ["descriptor:0", "scratch_descriptor"]},
}


@table(
    a_stored_register=(
        GCN,
        f"v_mul_f32 v2, 2.0, v1\nv_mov_b32 v3, v2\n{STORE.format(3)}  ; undefined-store: on v1, which",
    ),
    an_integer_product_with_zero=(
        "gfx900",
        f"""v_mul_lo_u32 v2, v1, s6
        {STORE.format(2)}
        s_mul_i32 s8, s6, s9
        v_mov_b32 v2, s8
        {STORE.format(2)}
        v_mul_lo_u32 v2, v0, v3
        s_mov_b64 exec, 1
        {STORE.format(2)}
        s_mov_b64 exec, 2
        {STORE.format(2)}  ; undefined-store: v3""",
    ),
    bits_that_are_inserted_over_undefined_ones=(
        "gfx900",
        """s_mov_b32 s8, 0xffff
        v_bfi_b32 v2, s8, v0, v1
        buffer_store_short v2, v0, s[0:3], 0 offen
        v_bfi_b32 v2, s8, v0, v3
        buffer_store_short_d16_hi v2, v0, s[0:3], 0 offen  ; undefined-store: v3
        v_bfi_b32 v2, s8, v7, v9
        buffer_store_short v2, v0, s[0:3], 0 offen  ; undefined-store""",
    ),
    an_address=("gfx900", "buffer_load_dword v1, v9, s[0:3], 0 offen  ; undefined-address: v9"),
    a_buffer_that_is_switched_off=(
        "gfx900",
        f"""s_mov_b64 s[8:9], s[0:1]
        s_mov_b64 s[10:11], 0
        buffer_store_dword v0, v9, s[8:11], 0 offen
        s_mov_b64 s[8:9], s[20:21]
        buffer_load_dword v1, v0, s[8:11], 0 idxen
        s_waitcnt 0
        {STORE.format(1)}""",
    ),
    a_scalar_address=("gfx900", "s_load_dword s8, s[4:5], s9  ; undefined-address: s9"),
    a_branch=("gfx900", "s_cmp_eq_u32 s9, 1\ns_cbranch_scc0 9f  ; undefined-branch: s9"),
    exec=("gfx900", "v_cmp_eq_u32 vcc, 0, v5\ns_and_saveexec_b64 s[8:9], vcc  ; undefined-branch: v5"),
    m0_limits_lds_until_gfx9=(
        GCN[:3],
        "ds_write_b32 v0, v0  ; undefined-address: m0\nds_write_b32 v0, v0",
        {"check": "uninit"},
    ),
    but_not_on_gfx9=("gfx900", "ds_write_b32 v0, v0"),
    copies_and_spills=(
        "gfx900",
        """v_mov_b32 v2, v1
        s_mov_b64 s[8:9], s[10:11]
        v_writelane_b32 v3, s8, 0
        ds_write_b32 v0, v2
        buffer_store_dword v3, off, s[4:7], 0""",
        SCRATCH,
    ),
    lds=(
        "gfx900",
        f"ds_read_b32 v1, v0\ns_waitcnt 0\n{STORE.format(1)}  ; undefined-store: LDS",
        {"groups": 2},
    ),
    lds_written_by_some_lanes=(
        "gfx900",
        f"""s_mov_b64 exec, 31
        ds_write_b32 v0, v0
        s_mov_b64 exec, -1
        ds_read_b32 v1, v0
        s_waitcnt 0
        {STORE.format(1)}  ; undefined-store: lane 5""",
    ),
    an_lds_counter_that_was_not_cleared=(
        "gfx900",
        f"ds_add_u32 v0, v0\nds_read_b32 v1, v0\ns_waitcnt 0\n{STORE.format(1)}  ; undefined-store: LDS",
    ),
    scratch=(
        "gfx803",
        f"""buffer_store_dword v0, off, s[4:7], 0
        buffer_load_dword v1, off, s[4:7], 0
        buffer_load_dword v2, off, s[4:7], 0 offset:4
        s_waitcnt 0
        {STORE.format(1)}
        {STORE.format(2)}  ; undefined-store: scratch""",
        SCRATCH,
    ),
    a_lane_that_was_masked_off=(
        "gfx900",
        f"""s_mov_b64 exec, 7
        v_mov_b32 v1, 1
        {STORE.format(1)}
        s_mov_b64 exec, -1
        {STORE.format(1)}  ; undefined-store: lane 3""",
    ),
    a_float3=(
        GCN,
        """v_lshlrev_b32 v0, 2, v0
        v_mov_b32 v4, 0
        v_mov_b32 v5, 0
        v_mov_b32 v6, 0
        buffer_store_dwordx4 v[4:7], v0, s[0:3], 0 offen
        buffer_store_dwordx4 v[8:11], v0, s[0:3], 0 offen  ; undefined-store""",
    ),
    a_char3=("gfx900", f"v_lshlrev_b32 v1, 24, v9\nv_or_b32 v1, v0, v1\n{STORE.format(1)}"),
    a_junk_high_addend=(
        "gfx900",
        f"""v_mov_b32 v2, 1
        v_mad_u64_u32 v[4:5], s[8:9], v0, v0, v[2:3]
        {STORE.format(4)}
        {STORE.format(5)}  ; undefined-store: v3""",
    ),
    a_mask_built_bit_by_bit=(
        "gfx900",
        """s_mov_b64 exec, 15
        s_andn2_b64 s[8:9], s[8:9], exec
        v_cmp_eq_u32 vcc, 0, v0
        s_or_b64 s[8:9], s[8:9], vcc
        s_and_b64 vcc, exec, s[8:9]
        s_cbranch_vccz 9f
        s_cmp_eq_u64 s[8:9], 0
        s_cbranch_scc1 9f
        s_mov_b64 exec, s[8:9]  ; undefined-branch: lane 4""",
    ),
    the_choice_that_is_not_taken=(
        "gfx900",
        f"v_cmp_ne_u32 vcc, 1, v0\nv_cndmask_b32 v1, v9, v0, vcc\n{STORE.format(1)}",
    ),
    lanes_of_a_spill=(
        "gfx900",
        """v_writelane_b32 v3, s6, 5
        v_readlane_b32 s8, v3, 5
        v_readlane_b32 s9, v3, 6
        s_cmp_eq_u32 s8, 0
        s_cbranch_scc0 9f
        s_cmp_eq_u32 s9, 0
        s_cbranch_scc0 9f  ; undefined-branch: v3""",
    ),
    half_of_a_register=(
        "gfx900",
        """v_mov_b32_sdwa v1, v0 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE
        v_lshrrev_b32 v2, 16, v1
        buffer_load_dword v3, v2, s[0:3], 0 offen
        buffer_store_short v1, v0, s[0:3], 0 offen  ; undefined-store: v1""",
    ),
    indexed_registers=(
        "gfx803",
        f"""s_mov_b32 m0, 2
        v_movreld_b32 v4, v0
        v_movrels_b32 v1, v5
        {STORE.format(6)}
        {STORE.format(1)}  ; undefined-store: v7""",
    ),
    an_accumulator_that_was_not_cleared=(
        "gfx90a",
        """v_accvgpr_write_b32 a0, 0
        s_nop 1
        v_mfma_f32_4x4x1f32 a[0:3], v0, v0, a[0:3]
        s_nop 4
        buffer_store_dword a0, v0, s[0:3], 0 offen
        buffer_store_dword a1, v0, s[0:3], 0 offen  ; undefined-store: a1""",
    ),
)
def test_undefined_values(target, code, options):
    expect(code, target, **options)
