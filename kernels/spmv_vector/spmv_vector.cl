#define GROUP 128
#define TEAM 32

// y = A x for a matrix in compressed sparse row form, with a team of work-items to each row.
kernel void spmv_vector(global float *y, global const int *row_start, global const int *columns,
                        global const float *values, global const float *x, int rows)
{
    local float partial[GROUP];
    int item = get_local_id(0), member = item % TEAM, row = get_global_id(0) / TEAM;

    float sum = 0.0f;
    if (row < rows)
        for (int k = row_start[row] + member; k < row_start[row + 1]; k += TEAM)
            sum += values[k] * x[columns[k]];
    partial[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int stride = TEAM / 2; stride > 0; stride /= 2) {
        if (member < stride)
            partial[item] += partial[item + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (member == 0 && row < rows)
        y[row] = partial[item];
}
