#define TILE 16

// Goes through LDS so that both the loads and the stores are contiguous.
__attribute__((reqd_work_group_size(TILE, TILE, 1)))
kernel void transpose(global uint *out, global const uint *matrix, int width, int height)
{
    local uint tile[TILE][TILE + 1];
    int tx = get_local_id(0), ty = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;

    if (left + tx < width && top + ty < height)
        tile[ty][tx] = matrix[(top + ty) * width + left + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top + tx < height && left + ty < width)
        out[(left + ty) * height + top + tx] = tile[tx][ty];
}
