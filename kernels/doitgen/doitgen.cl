// A step of multiresolution analysis: the last axis of a cube of side n is transformed by a matrix.
kernel void doitgen(global float *sum, global const float *a, global const float *transform, int n)
{
    int p = get_global_id(0), q = get_global_id(1), r = get_global_id(2);
    if (p >= n || q >= n)
        return;

    sum[(r * n + q) * n + p] = 0.0f;
    for (int s = 0; s < n; s++)
        sum[(r * n + q) * n + p] += a[(r * n + q) * n + s] * transform[s * n + p];
}
