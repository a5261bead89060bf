// Inclusive prefix sums, modulo 2^30, in one pass. A wavefront scans a tile of 64 values and publishes its
// sum. It then looks back, 64 tiles at a time, adding up sums until it meets a tile that has published its
// whole prefix. Tiles are handed out by a counter, so the ones it waits for are resident or finished.
#include "../assembly.h"

#define HAS_SUM 0x40000000 // a tile's state is one of these, plus the value
#define HAS_PREFIX 0x80000000
#define VALUE 0x3fffffff
#define tile_sum s4
#define before s5
#define in_lds v1
#define in_array v2
#define in_states v3
#define scanned v4

// The first 256 bytes of LDS hold zeros, for the lanes that have no neighbour.
.macro scan_lanes value
    .irp distance, 1, 2, 4, 8, 16, 32
        ds_write_b32 in_lds, \value offset:256
        ds_read_b32 v8, in_lds offset:256 - 4 * \distance
        s_waitcnt lgkmcnt(0)
        v_add \value, v8, \value
    .endr
.endm

.macro publish flag, value
    s_and_b32 s3, \value, VALUE
    s_or_b32 s3, s3, \flag
    s_mov_b64 exec, 1
    v_mov_b32 v8, s3
    buffer_atomic_swap v8, in_states, s[32:35], 0 offen
    s_waitcnt 0
    s_mov_b64 exec, -1
.endm

begin look_back_scan
    s_add_u32 s3, s16, 63
    s_lshr_b32 s3, s3, 6
    buffer 24, s[8:9], s16   // sums
    buffer 28, s[10:11], s16 // values
    buffer 32, s[12:13], s3  // states
    buffer 36, s[14:15], 1   // next_tile
    set_m0 -1
    v_lshlrev_b32 in_lds, 2, v0
    v_mov_b32 v5, 0
    ds_write_b32 in_lds, v5

    s_mov_b64 exec, 1
    v_mov_b32 v5, 1
    buffer_atomic_add v5, off, s[36:39], 0 glc
    s_waitcnt vmcnt(0)
    v_readfirstlane_b32 s2, v5
    s_mov_b64 exec, -1
    v_lshlrev_b32 in_states, 2, s2
    s_lshl_b32 s3, s2, 8
    v_add in_array, s3, in_lds
    buffer_load_dword scanned, in_array, s[28:31], 0 offen
    s_waitcnt vmcnt(0)
    scan_lanes scanned
    v_readlane_b32 tile_sum, scanned, 63
    publish HAS_SUM, tile_sum

    s_mov_b32 before, 0
    v_not_b32 v5, v0
    v_add v5, s2, v5
    v_lshlrev_b32 v5, 2, v5  // lane 0 looks at the tile before this one, lane 1 at the one before that, ...
.Llook:
    v_mov_b32 v6, HAS_PREFIX // before the first tile there is a prefix of 0
    v_cmpx_le_i32 vcc, 0, v5
    buffer_load_dword v6, v5, s[32:35], 0 offen glc
    s_waitcnt vmcnt(0)
    s_mov_b64 exec, -1
    v_cmp_eq_u32 vcc, 0, v6
    s_cbranch_vccnz .Llook
    v_cmp_gt_i32 s[6:7], 0, v6
    v_and_b32 v6, VALUE, v6
    scan_lanes v6
    s_ff1_i32_b64 s3, s[6:7] // the nearest lane with a prefix, or else lane 63
    s_and_b32 s3, s3, 63
    v_readlane_b32 s3, v6, s3
    s_add_u32 before, before, s3
    v_add v5, -256, v5
    s_or_b32 s3, s6, s7
    s_cbranch_scc0 .Llook

    s_add_u32 tile_sum, tile_sum, before
    publish HAS_PREFIX, tile_sum
    v_add scanned, before, scanned
    v_and_b32 scanned, VALUE, scanned
    buffer_store_dword scanned, in_array, s[24:27], 0 offen
    s_endpgm

describe look_back_scan, 64, 512, BUFFER(0, sums, uint), BUFFER(8, values, uint), BUFFER(16, states, uint), \
    BUFFER(24, next_tile, uint), UINT(32, n)
