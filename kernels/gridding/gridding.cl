#define RADIUS 2

// The Kaiser-Bessel window, by the power series of I0. Its value at the rim is taken off.
static float window(float inside, float beta)
{
    float t = 0.25f * beta * beta * inside;
    return t * (1.0f + t * (1.0f / 4 + t * (1.0f / 36 + t * (1.0f / 576 + t * (1.0f / 14400)))));
}

// Resamples scattered MRI samples on a cubic grid. Samples are (x, y, z, weight), sorted by their cell.
kernel void gridding(global float2 *grid, global const float4 *samples, global const float2 *signal,
                     global const int *cell_start, float beta, int side)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= side || y >= side || z >= side)
        return;

    float2 sum = 0.0f;
    for (int k = max(z - RADIUS, 0); k < min(z + RADIUS, side); k++)
        for (int j = max(y - RADIUS, 0); j < min(y + RADIUS, side); j++) {
            global const int *row = cell_start + (k * side + j) * side;
            for (int n = row[max(x - RADIUS, 0)]; n < row[min(x + RADIUS, side)]; n++) {
                float4 sample = samples[n];
                float dx = sample.x - x, dy = sample.y - y, dz = sample.z - z;
                float inside = 1.0f - (dx * dx + dy * dy + dz * dz) * (1.0f / (RADIUS * RADIUS));
                if (inside > 0.0f)
                    sum += window(inside, beta) * sample.w * signal[n];
            }
        }
    grid[(z * side + y) * side + x] = sum;
}
