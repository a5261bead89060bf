// Two wavefronts swap their ids through LDS. -DNO_WAIT leaves out the wait before the barrier.
#include "../../assembly.h"

begin swap
    buffer 24, s[8:9], 128
    s_mov_b32 m0, -1
    v_lshlrev_b32 v1, 2, v0
    ds_write_b32 v1, v0
    v_xor_b32 v0, 256, v1 // overwrites the data at once, with no expcnt
#ifndef NO_WAIT
    s_waitcnt lgkmcnt(0)
#endif
    s_barrier
    ds_read_b32 v2, v0
    s_waitcnt lgkmcnt(0)
    buffer_store_dword v2, v1, s[24:27], 0 offen
    s_endpgm

describe swap, 128, 512, BUFFER(0, swapped, uint)
