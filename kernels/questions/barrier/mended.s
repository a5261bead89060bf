// Two workgroups meet at a GWS barrier.
#include "../../assembly.h"

begin meet
    buffer 24, s[8:9], 1
    set_m0 0 // M0[21:16] is added to the resource's number
    s_mov_b64 exec, 1
    v_mov_b32 v1, 1 // two wavefronts, minus one
    s_cmp_lg_u32 s2, 0
    s_cbranch_scc1 .Lwait
    ds_gws_init v1 offset:1 gds
    s_waitcnt lgkmcnt(0)
    raise_flag s[24:27], v2
.Lwait:
    await_flag s[24:27], v2
    ds_gws_barrier v1 offset:1 gds // the count for the next round
    s_waitcnt lgkmcnt(0)
    s_endpgm

describe meet, 64, 0, BUFFER(0, armed, uint)
