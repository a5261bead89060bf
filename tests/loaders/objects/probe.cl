// Uses everything that a loader must get right, and no device library, so that any clang can build it.
constant int squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
global int bias = 1000;
global int *global bias_address = &bias;
global int calls;

__attribute__((noinline)) int looked_up(int i) { return squares[i & 7] + *bias_address; }

// out[i] = scale * (squares[j % 8] + bias) + step, where j is i mirrored within its group.
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void probe(global int *out, local int *tile, char step, long scale) {
    uint lane = __builtin_amdgcn_workitem_id_x();
    uint i = __builtin_amdgcn_workgroup_id_x() * 64 + lane;
    tile[lane] = looked_up(i);
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    __builtin_amdgcn_s_barrier();
    out[i] = scale * tile[63 - lane] + step;
    if (i == 0) {
        calls += 1;
    }
}
