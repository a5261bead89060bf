#define GROUP 256

// The twin of ../reduction.il.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void reduction(global const uint4 *values, global uint4 *sums)
{
    local uint4 partial[GROUP];
    uint id = get_local_id(0);

    uint4 sum = partial[id] = values[get_global_id(0)];
    for (uint adding = GROUP / 2; adding; adding /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < adding)
            partial[id] = sum += partial[id + adding];
    }
    if (id == 0)
        sums[get_group_id(0)] = sum;
}
