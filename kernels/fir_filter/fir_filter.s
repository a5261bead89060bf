// filtered[i] = the sum of coefficients[k] * samples[i + k], for up to 256 taps; samples past the end are 0.
// The 16-bit coefficients stay in LDS, and each multiply reads its own as `src_lds_direct`. That needs an
// aligned address, so each has a dword.
#include "../assembly.h"

#define SIGNED_16 (5 << 16) // the data type, in M0[18:16]
#define sum v3

begin fir_filter
    buffer 24, s[8:9], s14      // filtered
    buffer 28, s[10:11], s14, 1 // samples
    buffer 32, s[12:13], s15, 1 // coefficients
    v_lshlrev_b32 v0, 1, v0
    buffer_load_ushort v1, v0, s[32:35], 0 offen
    set_m0 -1                   // before gfx9, the limit of LDS addresses
    v_lshlrev_b32 v2, 1, v0
    s_waitcnt vmcnt(0)
    ds_write_b32 v2, v1
    s_waitcnt lgkmcnt(0)
    s_barrier

    s_lshl_b32 s3, s2, 9
    v_add v0, s3, v0
    v_lshlrev_b32 v1, 1, v0
    v_mov_b32 sum, 0
    s_mov_b32 m0, SIGNED_16
    s_lshl_b32 s3, s15, 2
    s_add_u32 s3, m0, s3        // M0 after the last coefficient
.Lnext_tap:
    buffer_load_sshort v2, v0, s[28:31], 0 offen
    s_waitcnt vmcnt(0)
    v_mad_i32_i24 sum, src_lds_direct, v2, sum
    v_add v0, 2, v0
    s_add_u32 m0, m0, 4
    s_cmp_lt_u32 m0, s3
    s_cbranch_scc1 .Lnext_tap
    buffer_store_dword sum, v1, s[24:27], 0 offen
    s_endpgm

describe fir_filter, 256, 1024, BUFFER(0, filtered, int), BUFFER(8, samples, short), \
    BUFFER(16, coefficients, short), UINT(24, n), UINT(28, taps)
