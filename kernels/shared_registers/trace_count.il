; Reads, changes and writes the register in separate instructions. Fences do not keep the partner out.
il_cs_2_0
dcl_num_thread_per_group 64
dcl_shared_temp sr1
dcl_cb cb0[1]
dcl_literal l0, 1, 0, 0, 0
uge r0.x, vAbsTidFlat.x, cb0[0].x
ret_logicalnz r0.x
iadd r1, sr0, l0
fence_sr
mov r1.z, vAbsTidFlat
mov sr0, r1
fence_sr
end
