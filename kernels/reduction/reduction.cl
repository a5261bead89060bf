// Each workgroup sums its share of the values: first in registers, then by halving in LDS.
kernel void reduction(global float *sums, global const float *values, local float *partial, uint n)
{
    uint item = get_local_id(0), items = get_local_size(0);
    float sum = 0.0f;
    for (uint i = get_group_id(0) * 2 * items + item; i < n; i += 2 * get_global_size(0))
        sum += values[i] + values[i + items];
    partial[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint stride = items / 2; stride > 0; stride /= 2) {
        if (item < stride)
            partial[item] += partial[item + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (item == 0)
        sums[get_group_id(0)] = partial[0];
}
