; Every thread stores its id, four times over, to the same vector in LDS. g[0] gets what is left there.
il_cs_2_0
dcl_num_thread_per_group 64
dcl_lds_id(0) 16
dcl_literal l0, 0, 0, 0, 0
lds_store_vec_id(0) mem.xyzw, l0.x, l0.x, vTidInGrpFlat.xxxx
fence_threads_lds
lds_load_vec_id(0) r0, l0.x, l0.x
mov g[0], r0
end
