// One explicit step of the 3D heat equation. The faces of the cube keep their temperature.
kernel void stencil(global float *restrict next, global const float *restrict now, float rate, int n)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= n || y >= n || z >= n)
        return;

    int i = (z * n + y) * n + x;
    float centre = now[i];
    if (x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1) {
        next[i] = centre;
        return;
    }
    float around = now[i - 1] + now[i + 1] + now[i - n] + now[i + n] + now[i - n * n] + now[i + n * n];
    next[i] = (1.0f - 6.0f * rate) * centre + rate * around;
}
