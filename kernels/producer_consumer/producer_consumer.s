// Two workgroups share a ring of four rows, guarded by two GWS semaphores. The first puts in the square
// of each row of values. The second takes them out, and stores the running sum of each column.
#include "../assembly.h"

#define SLOTS 4
#define FREE 0 // the semaphores
#define FULL 1
#define rows_left s16
#define in_array v1
#define in_ring v2

.macro advance again
    v_add in_array, 256, in_array
    v_and_b32 in_ring, SLOTS * 256 - 1, in_array
    s_sub_u32 rows_left, rows_left, 1
    s_cmp_eq_u32 rows_left, 0
    s_cbranch_scc0 \again
    s_endpgm
.endm

begin producer_consumer
    buffer 24, s[8:9], rows_left, 8   // sums
    buffer 28, s[10:11], rows_left, 8 // values
    buffer 32, s[12:13], SLOTS, 8     // ring
    buffer 36, s[14:15], 1            // armed
    set_m0 0
    v_lshlrev_b32 in_array, 2, v0
    v_mov_b32 in_ring, in_array
    v_mov_b32 v3, SLOTS
    v_mov_b32 v4, 0
    s_cmp_eq_u32 s2, 0
    s_cbranch_scc0 .Lconsumer

    gws init, FREE, v3
    gws init, FULL, v4
    raise_flag s[36:39], v3
.Lproduce:
    buffer_load_dword v3, in_array, s[28:31], 0 offen
    s_waitcnt vmcnt(0)
    v_mul_lo_u32 v3, v3, v3
    gws sema_p, FREE
    buffer_store_dword v3, in_ring, s[32:35], 0 offen glc
    s_waitcnt 0
    gws sema_v, FULL
    advance .Lproduce

.Lconsumer:
    await_flag s[36:39], v3
.Lconsume:
    gws sema_p, FULL
    buffer_load_dword v3, in_ring, s[32:35], 0 offen glc
    s_waitcnt vmcnt(0)
    gws sema_v, FREE
    v_add v4, v3, v4
    buffer_store_dword v4, in_array, s[24:27], 0 offen
    advance .Lconsume

describe producer_consumer, 64, 0, BUFFER(0, sums, uint), BUFFER(8, values, uint), BUFFER(16, ring, uint), \
    BUFFER(24, armed, uint), UINT(32, rows)
