; Every thread stores its id to the same dword in LDS. g[0].x gets what is left there.
il_cs_2_0
dcl_num_thread_per_group 64
dcl_lds_id(0) 4
dcl_literal l0, 0, 0, 0, 0
lds_store_id(0) l0.x, vTidInGrpFlat.x
fence_threads_lds
lds_load_id(0) r0.x, l0.x
mov g[0].x, r0.x
end
