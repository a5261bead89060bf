// Each workgroup sorts its own run of keys, two per work-item. The group's size is a power of two.
kernel void bitonic_sort(global uint *keys, local uint *run)
{
    uint item = get_local_id(0), items = get_local_size(0);
    keys += get_group_id(0) * 2 * items;
    run[item] = keys[item];
    run[item + items] = keys[item + items];

    for (uint size = 2; size <= 2 * items; size *= 2) {
        bool ascending = (item & (size / 2)) == 0;
        for (uint stride = size / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * item - (item & (stride - 1));
            uint a = run[low], b = run[low + stride];
            if ((a > b) == ascending) {
                run[low] = b;
                run[low + stride] = a;
            }
        }
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    keys[item] = run[item];
    keys[item + items] = run[item + items];
}
