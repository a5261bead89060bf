; Stores the sum of both counters, as one dword for each lane of each SIMD.
il_cs_2_0
dcl_num_thread_per_group 64
dcl_shared_temp sr2
dcl_raw_uav_id(0)
dcl_literal l0, 2, 0, 0, 0
iadd r0.x, sr0.x, sr1.x
ishl r1.x, vAbsTidFlat.x, l0.x
uav_raw_store_id(0) mem.x, r1.x, r0.x
end
