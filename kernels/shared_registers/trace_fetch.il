il_cs_2_0
dcl_num_thread_per_group 64
dcl_shared_temp sr1
mov g[vAbsTidFlat.x].xyz, sr0
mov g[vAbsTidFlat.x].w, vAbsTidFlat
end
