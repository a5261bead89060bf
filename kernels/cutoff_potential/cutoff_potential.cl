#define BIN_SIDE 4
#define BIN_DEPTH 8
#define NEAR_BINS 27
#define GROUP (BIN_SIDE * BIN_SIDE * BIN_SIDE)

// The electrostatic potential on a lattice, from the atoms within a cutoff of at most BIN_SIDE.
// A workgroup takes the points of one bin, and stages the bins around it in LDS; the outermost have no points.
// An atom is (x, y, z, charge) from its bin's corner, and a charge of zero ends a bin.
kernel void cutoff_potential(global float *potential, global const float4 *bins, float cutoff)
{
    local float4 atoms[NEAR_BINS * BIN_DEPTH];
    int x = get_local_id(0), y = get_local_id(1), z = get_local_id(2), span = get_num_groups(0) + 2;

    for (int i = (z * BIN_SIDE + y) * BIN_SIDE + x; i < NEAR_BINS * BIN_DEPTH; i += GROUP) {
        int near = i / BIN_DEPTH, bx = near % 3, by = near / 3 % 3, bz = near / 9;
        int bin = ((get_group_id(2) + bz) * span + get_group_id(1) + by) * span + get_group_id(0) + bx;
        atoms[i] = bins[bin * BIN_DEPTH + i % BIN_DEPTH] + BIN_SIDE * (float4)(bx - 1, by - 1, bz - 1, 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float limit = cutoff * cutoff, inverse = 1.0f / limit, energy = 0.0f;
    for (int near = 0; near < NEAR_BINS; near++)
        for (int slot = 0; slot < BIN_DEPTH; slot++) {
            float4 atom = atoms[near * BIN_DEPTH + slot];
            if (atom.w == 0.0f)
                break;
            float dx = atom.x - x, dy = atom.y - y, dz = atom.z - z, r2 = dx * dx + dy * dy + dz * dz;
            if (r2 < limit) {
                float fade = 1.0f - r2 * inverse;
                energy += atom.w * rsqrt(r2) * fade * fade;
            }
        }
    size_t side = get_global_size(0);
    potential[(get_global_id(2) * side + get_global_id(1)) * side + get_global_id(0)] = energy;
}
