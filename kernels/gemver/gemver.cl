// The rank-two update with which BLAS's GEMVER begins: A += u1 v1' + u2 v2'.
kernel void gemver(global float *a, global const float *u1, global const float *v1, global const float *u2,
                   global const float *v2, int n)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i < n && j < n)
        a[i * n + j] += u1[i] * v1[j] + u2[i] * v2[j];
}
