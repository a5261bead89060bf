#define GROUP 256

// The exclusive prefix sums of each run of 2 * GROUP values, by sweeping up and down a tree in LDS.
__attribute__((reqd_work_group_size(GROUP, 1, 1)))
kernel void prefix_sum(global uint *sums, global const uint *values)
{
    local uint tree[2 * GROUP];
    int item = get_local_id(0), first = get_group_id(0) * 2 * GROUP;
    tree[item] = values[first + item];
    tree[item + GROUP] = values[first + item + GROUP];

    for (int stride = 1; stride <= GROUP; stride *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = 2 * stride * (item + 1) - 1;
        if (right < 2 * GROUP)
            tree[right] += tree[right - stride];
    }
    if (item == 0)
        tree[2 * GROUP - 1] = 0;
    for (int stride = GROUP; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = 2 * stride * (item + 1) - 1;
        if (right < 2 * GROUP) {
            uint left = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[first + item] = tree[item];
    sums[first + item + GROUP] = tree[item + GROUP];
}
