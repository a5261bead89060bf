"""Fluid dynamics in f64: seven divisions and two square roots for each face."""

import numpy as np

from kernels.workload import F64_ROUNDING, Launch, Outputs, Tolerance, Workload, round_up

GAMMA = 1.4


def make_launch(faces: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "fluxes": np.zeros((3, faces)),
        "density": rng.uniform(1, 2, faces + 1),
        "momentum": rng.uniform(-1, 1, faces + 1),
        "energy": rng.uniform(2, 3, faces + 1),
        "faces": np.int32(faces),
    }
    return Launch(arguments, (round_up(faces, 128),), (128,))


def reference(density: np.ndarray, momentum: np.ndarray, energy: np.ndarray, **_: object) -> Outputs:
    velocity = momentum / density
    pressure = (GAMMA - 1) * (energy - density * velocity**2 / 2)
    sound = np.sqrt(GAMMA * pressure / density)
    flux = np.stack([momentum, momentum * velocity + pressure, (energy + pressure) * velocity])
    jump = np.diff([density, momentum, energy])
    slow = np.minimum((velocity - sound)[:-1], (velocity - sound)[1:]).clip(max=0)
    fast = np.maximum((velocity + sound)[:-1], (velocity + sound)[1:]).clip(min=0)
    return {"fluxes": (fast * flux[:, :-1] - slow * flux[:, 1:] + slow * fast * jump) / (fast - slow)}


TOLERANCE = Tolerance("terms of up to 4 cancel, each with some 16 roundings", absolute=4 * 16 * F64_ROUNDING)
WORKLOAD = Workload("euler_flux", make_launch, reference, TOLERANCE, test_size=200, benchmark_size=1 << 20)
