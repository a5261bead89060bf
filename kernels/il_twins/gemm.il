; C = A B through tiles in LDS, as in ../gemm_tiled. uav0 is C, uav1 is A and uav2 is B: square row-major
; matrices whose side, cb0[0].x, is a multiple of 16.

; Adds four terms to the sum in in0.x. in1.x is their address in A's tile, and in1.y the first in B's.
mdef(1)_out(2)_in(2)
    dcl_literal l0, 0, 64, 128, 192
    dcl_literal l1, 16, 256, 0, 0
    lds_load_vec_id(0) r0, in1.x, in1.x
    iadd r1, in1.y, l0
    lds_load_id(1) r2.x, r1.x
    lds_load_id(1) r2.y, r1.y
    lds_load_id(1) r2.z, r1.z
    lds_load_id(1) r2.w, r1.w
    mad_ieee r3.x, r0.x, r2.x, in0.x
    mad_ieee r3.x, r0.y, r2.y, r3.x
    mad_ieee r3.x, r0.z, r2.z, r3.x
    mad_ieee out0.x, r0.w, r2.w, r3.x
    iadd out1.xy, in1, l1
mend

il_cs_2_0
dcl_num_thread_per_group 16, 16
dcl_cb cb0[1]
dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
dcl_raw_uav_id(2)
dcl_lds_id(0) 1024
dcl_lds_id(1) 1024
dcl_literal l0, 2, 6, 16, 64

imad r1.x, vAbsTid.y, cb0[0].x, vTidInGrp.x   ; this thread's elements of A, B and C
imad r1.y, vTidInGrp.y, cb0[0].x, vAbsTid.x
imad r1.z, vAbsTid.y, cb0[0].x, vAbsTid.x
ishl r1.xyz, r1, l0.x
mov r2.x, l0.w                                ; bytes from one tile of A, and of B, to the next
imul r2.y, cb0[0].x, l0.w
mov r0.xy, r0.0                               ; the sum, and the terms in it

whileloop
    uge r3.x, r0.y, cb0[0].x
    break_logicalnz r3.x
    uav_raw_load_id(1) r3.x, r1.x
    uav_raw_load_id(2) r4.x, r1.y
    ishl r5.x, vTidInGrpFlat, l0.x
    lds_store_id(0) r5.x, r3.x
    lds_store_id(1) r5.x, r4.x
    fence_threads_lds
    ishl r5.xy, vTidInGrp.yx, l0.yx
    mcall(1) (r0.x, r5.xy), (r0, r5)
    mcall(1) (r0.x, r5.xy), (r0, r5)
    mcall(1) (r0.x, r5.xy), (r0, r5)
    mcall(1) (r0.x, r5.xy), (r0, r5)
    fence_threads_lds
    iadd r1.xy, r1, r2
    iadd r0.y, r0.y, l0.z
endloop
uav_raw_store_id(0) mem.x, r1.z, r0.x
end
