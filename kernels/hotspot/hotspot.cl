#define TILE 16

// Several time steps of a chip's temperature. Tiles overlap, since each step spoils one more ring of cells.
// No heat crosses the chip's edge.
kernel void hotspot(global float *result, global const float *temperature, global const float *power,
                    float conduction, float cooling, float ambient, int side, int steps)
{
    local float tile[TILE][TILE];
    int tx = get_local_id(0), ty = get_local_id(1), kept = TILE - 2 * steps;
    int x = get_group_id(0) * kept - steps + tx, y = get_group_id(1) * kept - steps + ty;
    bool on_chip = x >= 0 && x < side && y >= 0 && y < side;
    int west = x > 0 ? tx - 1 : tx, east = x < side - 1 ? tx + 1 : tx;
    int north = y > 0 ? ty - 1 : ty, south = y < side - 1 ? ty + 1 : ty;

    float here = 0.0f, heating = 0.0f;
    if (on_chip) {
        here = temperature[y * side + x];
        heating = power[y * side + x];
    }

    bool valid = on_chip;
    for (int step = 1; step <= steps; step++) {
        if (valid)
            tile[ty][tx] = here;
        barrier(CLK_LOCAL_MEM_FENCE);
        valid = on_chip && tx >= step && tx < TILE - step && ty >= step && ty < TILE - step;
        if (valid) {
            float around = tile[north][tx] + tile[south][tx] + tile[ty][west] + tile[ty][east];
            here += heating + conduction * (around - 4.0f * here) + cooling * (ambient - here);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (valid)
        result[y * side + x] = here;
}
