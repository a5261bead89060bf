// x1 += A y1 and x2 += A' y2. Each work-item walks along one row of A, and then down one column.
kernel void mvt(global float *x1, global float *x2, global const float *a, global const float *y1,
                global const float *y2, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;

    for (int j = 0; j < n; j++)
        x1[i] += a[i * n + j] * y1[j];
    for (int j = 0; j < n; j++)
        x2[i] += a[j * n + i] * y2[j];
}
