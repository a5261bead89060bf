#define POINTS 256
#define ITEMS (POINTS / 4)

static float2 multiply(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// One 256-point complex transform per workgroup: Stockham's algorithm in radix 4.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void fft(global float2 *spectra, global const float2 *signals, constant float2 *twiddles)
{
    local float2 data[POINTS];
    int item = get_local_id(0);
    size_t first = get_group_id(0) * POINTS;

    for (int i = item; i < POINTS; i += ITEMS)
        data[i] = signals[first + i];

    for (int span = 1; span < POINTS; span *= 4) {
        int k = item & (span - 1), turn = k * (ITEMS / span);
        barrier(CLK_LOCAL_MEM_FENCE);
        float2 a = data[item];
        float2 b = multiply(data[item + ITEMS], twiddles[turn]);
        float2 c = multiply(data[item + 2 * ITEMS], twiddles[2 * turn]);
        float2 d = multiply(data[item + 3 * ITEMS], twiddles[3 * turn]);
        barrier(CLK_LOCAL_MEM_FENCE);

        float2 rotated = (float2)(b.y - d.y, d.x - b.x);
        int out = 4 * (item - k) + k;
        data[out] = (a + c) + (b + d);
        data[out + span] = (a - c) + rotated;
        data[out + 2 * span] = (a + c) - (b + d);
        data[out + 3 * span] = (a - c) - rotated;
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = item; i < POINTS; i += ITEMS)
        spectra[first + i] = data[i];
}
