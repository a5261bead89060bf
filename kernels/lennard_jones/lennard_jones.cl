#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Shifted-force Lennard-Jones forces from neighbour lists, in reduced units.
// Neighbour k of atom i is neighbours[k * atoms + i]. The result is (force, potential energy).
kernel void lennard_jones(global double4 *result, global const double4 *positions,
                          global const int *neighbours, double cutoff, double force_at_cutoff,
                          int neighbour_count, int atoms)
{
    int i = get_global_id(0);
    if (i >= atoms)
        return;

    double3 position = positions[i].xyz, force = 0.0;
    double energy = 0.0;
    for (int k = 0; k < neighbour_count; k++) {
        double3 d = position - positions[neighbours[k * atoms + i]].xyz;
        double r2 = d.x * d.x + d.y * d.y + d.z * d.z;
        if (r2 < cutoff * cutoff) {
            double r = sqrt(r2), inverse6 = 1.0 / (r2 * r2 * r2);
            double magnitude = 24.0 * inverse6 * (2.0 * inverse6 - 1.0) / r - force_at_cutoff;
            force += d * (magnitude / r);
            energy += 2.0 * inverse6 * (inverse6 - 1.0);
        }
    }
    result[i] = (double4)(force, energy);
}
