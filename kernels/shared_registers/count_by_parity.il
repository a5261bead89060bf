; Counts like count.il, and loses nothing: the even and the odd wavefront of a pair have a counter each.
il_cs_2_0
dcl_num_thread_per_group 64
dcl_shared_temp sr2
dcl_cb cb0[1]
dcl_literal l0, 1, 10, 20, 0          ; one, the SIMDs, and twice that
uge r0.x, vAbsTidFlat.x, cb0[0].x
ret_logicalnz r0.x
umod r0.y, vThreadGrpIdFlat.x, l0.z   ; groups 0 to 9 of every 20 are the even ones
ult r0.y, r0.y, l0.y
if_logicalnz r0.y
    iadd sr0.x, sr0.x, l0.x
else
    iadd sr1.x, sr1.x, l0.x
endif
end
