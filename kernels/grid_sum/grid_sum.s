// Sums floats in one launch, always in the same order. Each wavefront sums its share, and then a tree
// halves the number of partial sums, with a GWS barrier before each level. All groups must fit on the device.
#include "../assembly.h"

#define n s16
#define groups s17
#define remaining s5
#define half s6
#define sum v2
#define others v3 // the barrier's count: all wavefronts but one

begin grid_sum
    buffer 24, s[8:9], 1           // total
    buffer 28, s[10:11], n         // values
    buffer 32, s[12:13], groups, 8 // partials
    buffer 36, s[14:15], 1         // armed
    set_m0 0
    s_sub_u32 s3, groups, 1
    v_mov_b32 others, s3
    s_cmp_eq_u32 s2, 0
    s_cbranch_scc0 .Lown_share
    gws init, 0, others
    raise_flag s[36:39], v4

.Lown_share:
    v_lshlrev_b32 v0, 2, v0
    s_lshl_b32 s3, s2, 8
    s_lshl_b32 s4, groups, 8
    v_add v1, s3, v0               // this lane's place in partials
    v_mov_b32 sum, 0
.Lnext_row:
    v_add v4, s3, v0
    buffer_load_dword v4, v4, s[28:31], 0 offen
    s_waitcnt vmcnt(0)
    v_add_f32 sum, v4, sum
    s_add_u32 s3, s3, s4
    s_cmp_lt_u32 s3, s30
    s_cbranch_scc1 .Lnext_row

    await_flag s[36:39], v4
    s_mov_b32 remaining, groups
.Lpublish:
    buffer_store_dword sum, v1, s[32:35], 0 offen glc
    s_waitcnt 0                    // the barrier is no memory fence
.Lnext_level:
    s_cmp_eq_u32 remaining, 1
    s_cbranch_scc1 .Lacross_lanes
    gws barrier, 0, others
    s_add_u32 half, remaining, 1
    s_lshr_b32 half, half, 1
    s_add_u32 s3, s2, half
    s_cmp_lt_u32 s3, remaining     // whether it has a partner
    s_mov_b32 remaining, half
    s_cbranch_scc0 .Lnext_level
    s_lshl_b32 s3, s3, 8
    v_add v4, s3, v0
    buffer_load_dword v4, v4, s[32:35], 0 offen glc
    s_waitcnt vmcnt(0)
    v_add_f32 sum, v4, sum
    s_branch .Lpublish

.Lacross_lanes:
    s_cmp_eq_u32 s2, 0
    s_cbranch_scc0 .Lend
    .irp distance, 1, 2, 4, 8, 16
        ds_swizzle_b32 v4, sum offset:swizzle(SWAP, \distance)
        s_waitcnt lgkmcnt(0)
        v_add_f32 sum, v4, sum
    .endr
    v_readlane_b32 s3, sum, 32
    s_mov_b64 exec, 1
    v_add_f32 sum, s3, sum
    buffer_store_dword sum, off, s[24:27], 0
.Lend:
    s_endpgm

#undef n
#undef groups
describe grid_sum, 64, 0, BUFFER(0, total, float), BUFFER(8, values, float), BUFFER(16, partials, float), \
    BUFFER(24, armed, uint), UINT(32, n), UINT(36, groups)
