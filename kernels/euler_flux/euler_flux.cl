#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define GAMMA 1.4

typedef struct {
    double3 conserved, flux;
    double velocity, sound;
} Gas;

static Gas gas_in(int cell, global const double *density, global const double *momentum,
                  global const double *energy)
{
    double3 u = (double3)(density[cell], momentum[cell], energy[cell]);
    double velocity = u.y / u.x;
    double pressure = (GAMMA - 1.0) * (u.z - 0.5 * u.y * velocity);
    double3 flux = (double3)(u.y, u.y * velocity + pressure, (u.z + pressure) * velocity);
    return (Gas){u, flux, velocity, sqrt(GAMMA * pressure / u.x)};
}

// The HLL flux of an ideal gas through the face between each cell and the next.
kernel void euler_flux(global double *fluxes, global const double *density, global const double *momentum,
                       global const double *energy, int faces)
{
    int face = get_global_id(0);
    if (face >= faces)
        return;

    Gas left = gas_in(face, density, momentum, energy), right = gas_in(face + 1, density, momentum, energy);
    double slow = fmin(fmin(left.velocity - left.sound, right.velocity - right.sound), 0.0);
    double fast = fmax(fmax(left.velocity + left.sound, right.velocity + right.sound), 0.0);
    double3 flux = (fast * left.flux - slow * right.flux + slow * fast * (right.conserved - left.conserved))
                 / (fast - slow);
    fluxes[face] = flux.x;
    fluxes[faces + face] = flux.y;
    fluxes[2 * faces + face] = flux.z;
}
