; Each group adds up 256 vectors of g in a tree, and stores the sum in uav0. It uses LDS as the R700 has
; it: a thread writes only its own area, and reads anyone's.
il_cs_2_0
dcl_num_thread_per_group 256
dcl_lds_size_per_thread 4
dcl_lds_sharing_mode _wavefrontRel
dcl_raw_uav_id(0)
dcl_literal l0, 128, 1, 4, 0

mov r0, g[vAbsTidFlat.x]
lds_write_vec mem, r0
mov r1.x, l0.x                      ; the threads that still add
whileloop
    fence_threads_lds
    ult r2.x, vTidInGrpFlat, r1.x
    if_logicalnz r2.x
        iadd r2.x0, vTidInGrpFlat, r1.x
        lds_read_vec r3, r2.xy
        iadd r0, r0, r3
        lds_write_vec mem, r0
    endif
    ushr r1.x, r1.x, l0.y
    break_logicalz r1.x
endloop
if_logicalz vTidInGrpFlat.x
    ishl r1.x, vThreadGrpIdFlat, l0.z
    uav_raw_store_id(0) mem, r1.x, r0
endif
end
