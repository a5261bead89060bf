// Writes two rows of GDS from one register. -DNO_WAIT leaves out the wait before it is reused.
#include "../../assembly.h"

begin rows
    set_m0 512
    v_lshlrev_b32 v1, 2, v0
    ds_write_b32 v1, v0 gds
#ifndef NO_WAIT
    s_waitcnt expcnt(0)
#endif
    v_not_b32 v0, v0
    ds_write_b32 v1, v0 offset:256 gds
    s_endpgm

describe rows, 64, 0
