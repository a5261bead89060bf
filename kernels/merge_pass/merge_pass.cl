// Sorts four keys that first rise and then fall, or the reverse.
static float4 sort_bitonic(float4 v)
{
    v = (float4)(fmin(v.lo, v.hi), fmax(v.lo, v.hi));
    return (float4)(fmin(v.x, v.y), fmax(v.x, v.y), fmin(v.z, v.w), fmax(v.z, v.w));
}

// One pass of a merge sort, four keys at a time. Each work-item merges two runs of `length` vectors.
kernel void merge_pass(global float4 *merged, global const float4 *runs, int length, int pairs)
{
    int pair = get_global_id(0);
    if (pair >= pairs)
        return;

    int out = 2 * length * pair, a = out, b = a + length, a_end = b, b_end = b + length;
    float4 held = runs[a++], taken = runs[b++];
    while (true) {
        merged[out++] = sort_bitonic(fmin(held, taken.wzyx));
        held = sort_bitonic(fmax(held, taken.wzyx));
        if (a < a_end && (b == b_end || runs[a].x < runs[b].x))
            taken = runs[a++];
        else if (b < b_end)
            taken = runs[b++];
        else
            break;
    }
    merged[out] = held;
}
