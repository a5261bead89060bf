from tests.tools.checks.marked import GCN, expect, table

M0 = "s_mov_b32 m0, -1"
SHIFTED = "v_or_b32 v1, 2, v0"


@table(
    past_the_allocation=(
        GCN,
        f"{M0}\nds_write_b32 v0, v0 offset:768\nds_write_b32 v0, v0 offset:772  ; dropped-access: lane 63",
    ),
    past_m0=(GCN[:3], "s_mov_b32 m0, 128\nds_write_b32 v0, v0  ; dropped-access: 128 in M0"),
    gfx9_ignores_m0=("gfx900", "s_mov_b32 m0, 128\nds_write_b32 v0, v0"),
    past_the_gds_segment=(
        "gfx700",
        "s_mov_b32 m0, 0x100080\nds_read_b32 v1, v0 gds  ; dropped-access: lane 32",
    ),
    tensile_masks_lanes_with_the_top_bit=("gfx900", "v_bfrev_b32 v1, 1\nds_read_b32 v1, v1 offset:8"),
    and_reads_zeros_far_past_the_end=("gfx900", "v_mov_b32 v1, 0xf00000\nds_read_b32 v1, v1"),
    but_only_there=("gfx900", "v_mov_b32 v1, 0xf00004\nds_read_b32 v1, v1  ; dropped-access"),
    and_never_writes_there=("gfx900", "v_mov_b32 v1, 0xf00000\nds_write_b32 v1, v1  ; dropped-access"),
    nor_masks_lanes_in_gds=(
        "gfx700",
        "s_mov_b32 m0, 128\nv_bfrev_b32 v1, 1\nds_read_b32 v1, v1 gds  ; dropped-access",
    ),
    a_negative_index=("gfx900", "v_mov_b32 v1, -4\nds_read_b32 v1, v1  ; dropped-access"),
    inactive_lanes=("gfx900", "s_mov_b64 exec, 1\nds_read_b32 v1, v0 offset:1020"),
    realigned_lds=(GCN[:3], f"{M0}\n{SHIFTED}\nds_read_b32 v2, v1  ; realigned-access: multiple of 4"),
    a_wide_access=("gfx700", f"{M0}\nds_read_b64 v[2:3], v0  ; realigned-access: lane 1"),
    the_offset_counts=("gfx700", f"{M0}\n{SHIFTED}\nds_read_b32 v2, v1 offset:2"),
    gfx9_takes_any_address=("gfx900", f"{SHIFTED}\nds_read_b32 v2, v1"),
    a_realigned_buffer_access=(
        "gfx600",
        f"{SHIFTED}\nbuffer_load_dword v2, v1, s[0:3], 0 offen  ; realigned-access",
    ),
    later_buffers_take_any_address=(GCN[1:], f"{SHIFTED}\nbuffer_load_dword v2, v1, s[0:3], 0 offen"),
    unless_swizzled=(
        GCN,
        "s_bitset1_b32 s1, 31\nbuffer_load_dword v2, off, s[0:3], 0 offset:2  ; realigned-access",
    ),
    a_realigned_scalar_load=("gfx900", "s_load_dword s8, s[4:5], 2  ; realigned-access"),
    a_range_drop_is_no_finding=("gfx900", "s_mov_b32 s2, 128\nbuffer_load_dword v2, v0, s[0:3], 0 offen"),
    a_straddling_dword=(
        GCN,
        "s_mov_b32 s2, 259\nbuffer_load_dword v2, v0, s[0:3], 4 offen  ; out-of-range: lane 63",
        {"check": ["all", "range"]},
    ),
    unless_asked_for=(
        GCN,
        "s_mov_b32 s2, 128\nbuffer_load_dword v2, v0, s[0:3], 0 offen  ; out-of-range: lane 32",
        {"check": ["all", "range"]},
    ),
)
def test_bounds(target, code, options):
    expect(code, target, **options)
