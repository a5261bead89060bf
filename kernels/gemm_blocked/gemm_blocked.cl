#define GROUP 16 // work-items along a side of the group
#define BLOCK 4  // elements along a side of one work-item's block
#define TILE (GROUP * BLOCK)
#define DEPTH 16

// C = A B for square row-major matrices whose side is a multiple of TILE.
kernel __attribute__((reqd_work_group_size(GROUP, GROUP, 1)))
void gemm_blocked(global float *restrict c, global const float *restrict a,
                  global const float *restrict b, int n)
{
    local float a_tile[DEPTH][TILE + 1], b_tile[DEPTH][TILE];
    int tx = get_local_id(0), ty = get_local_id(1);
    int first_col = get_group_id(0) * TILE, first_row = get_group_id(1) * TILE;
    float sum[BLOCK][BLOCK] = {{0.0f}};

    for (int start = 0; start < n; start += DEPTH) {
        #pragma unroll
        for (int i = 0; i < BLOCK; i++) {
            a_tile[tx][ty + i * GROUP] = a[(first_row + ty + i * GROUP) * n + start + tx];
            b_tile[ty][tx + i * GROUP] = b[(start + ty) * n + first_col + tx + i * GROUP];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        for (int k = 0; k < DEPTH; k++) {
            float b_values[BLOCK];
            #pragma unroll
            for (int j = 0; j < BLOCK; j++)
                b_values[j] = b_tile[k][tx + j * GROUP];
            #pragma unroll
            for (int i = 0; i < BLOCK; i++) {
                float a_value = a_tile[k][ty + i * GROUP];
                #pragma unroll
                for (int j = 0; j < BLOCK; j++)
                    sum[i][j] += a_value * b_values[j];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    #pragma unroll
    for (int i = 0; i < BLOCK; i++)
        #pragma unroll
        for (int j = 0; j < BLOCK; j++)
            c[(first_row + ty + i * GROUP) * n + first_col + tx + j * GROUP] = sum[i][j];
}
