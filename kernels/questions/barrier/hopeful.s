// Two workgroups meet at a GWS barrier, as a first attempt has it. `mended.s` does it properly.
#include "../../assembly.h"

begin meet
    s_mov_b64 exec, 1
    s_cmp_lg_u32 s2, 0
    s_cbranch_scc1 .Lwait
    v_mov_b32 v1, 1 // two wavefronts, minus one
    ds_gws_init v1 offset:1 gds
    s_waitcnt lgkmcnt(0)
.Lwait:
    s_sleep 127 // in the hope that the init is done by then
    ds_gws_barrier v0 offset:1 gds // v0 is 0, as a dummy
    s_endpgm

describe meet, 64, 0
