#define ROWS 8
#define COLUMNS 64

// A nine-point stencil. Each workgroup stages a tile and its halo in LDS, and each work-item takes a column
// of it. The input has a halo of one cell, and the output has none.
kernel void nine_point(global float *result, global const float *grid, float centre, float edge, float corner,
                       int width)
{
    local float tile[ROWS + 2][COLUMNS + 2];
    int item = get_local_id(0), left = get_group_id(0) * COLUMNS, top = get_group_id(1) * ROWS;
    global const float *origin = grid + top * (width + 2) + left;

    for (int row = 0; row < ROWS + 2; row++)
        tile[row][item + 1] = origin[row * (width + 2) + item + 1];
    if (item == 0 || item == COLUMNS - 1) {
        int halo = item == 0 ? 0 : COLUMNS + 1;
        for (int row = 0; row < ROWS + 2; row++)
            tile[row][halo] = origin[row * (width + 2) + halo];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int y = 1, x = item + 1; y <= ROWS; y++) {
        float edges = tile[y - 1][x] + tile[y + 1][x] + tile[y][x - 1] + tile[y][x + 1];
        float corners = tile[y - 1][x - 1] + tile[y - 1][x + 1] + tile[y + 1][x - 1] + tile[y + 1][x + 1];
        result[(top + y - 1) * width + left + item] = centre * tile[y][x] + edge * edges + corner * corners;
    }
}
