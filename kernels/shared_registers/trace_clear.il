; The first of three kernels that record who touched each lane's register:
; x is a count, y the thread that cleared it, z the last that added to it, and w the one that fetched it.
il_cs_2_0
dcl_num_thread_per_group 64
dcl_shared_temp sr1
mov sr0.0y00, vAbsTidFlat
end
