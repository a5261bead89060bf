; Each of the first cb0[0].x threads adds one to its lane's counter.
; The two wavefronts of a pair read the same old value, so one addition of the two is lost.
il_cs_2_0
dcl_num_thread_per_group 64
dcl_shared_temp sr2
dcl_cb cb0[1]
dcl_literal l0, 1, 0, 0, 0
uge r0.x, vAbsTidFlat.x, cb0[0].x
ret_logicalnz r0.x
iadd sr0.x, sr0.x, l0.x
end
