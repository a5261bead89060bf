; Zeroes both counters. Launch it with one wavefront for each SIMD: 640 threads on an RV770.
il_cs_2_0
dcl_num_thread_per_group 64
dcl_shared_temp sr2
mov sr0, r0.0000
mov sr1, r0.0000
end
