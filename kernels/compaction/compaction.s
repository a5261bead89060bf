// Keeps the values above a threshold. Each wavefront reserves room for its own with one `ds_append`, so
// they come out in the order in which wavefronts get there. The first dword of GDS must start at zero.
#include "../assembly.h"

#define threshold s15
#define value v1
#define place v2

begin compaction
    buffer 24, s[8:9], s14   // kept
    buffer 28, s[10:11], 1   // count
    buffer 32, s[12:13], s14 // values
    set_m0 4                 // a window of one dword, at address 0
    s_lshl_b32 s3, s2, 8
    v_add v0, s3, v0
    v_lshlrev_b32 v0, 2, v0
    buffer_load_dword value, v0, s[32:35], 0 offen
    s_waitcnt vmcnt(0)
    v_cmpx_lt_u32 vcc, threshold, value
    s_cbranch_execz .Lend

    ds_append place gds
    s_waitcnt lgkmcnt(0)
    v_mbcnt_lo_u32_b32 place, exec_lo, place // adds the number of active lanes below this one
    v_mbcnt_hi_u32_b32 place, exec_hi, place
    v_lshlrev_b32 v3, 2, place
    buffer_store_dword value, v3, s[24:27], 0 offen
    v_add place, 1, place
    buffer_atomic_umax place, off, s[28:31], 0
.Lend:
    s_endpgm

#undef threshold
describe compaction, 256, 0, BUFFER(0, kept, uint), BUFFER(8, count, uint), BUFFER(16, values, uint), \
    UINT(24, n), UINT(28, threshold)
