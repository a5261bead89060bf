"""Dense f32 arithmetic with reciprocal square roots: all pairs of bodies."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    bodies = rng.random((n, 4), np.float32)
    bodies[:, 3] /= n
    arguments = {
        "acceleration": np.ones_like(bodies),
        "bodies": bodies,
        "softening": np.float32(0.01),
        "n": np.int32(n),
    }
    return Launch(arguments, (round_up(n, 64),), (64,))


def reference(bodies: np.ndarray, softening: np.float32, **_: object) -> Outputs:
    positions, masses = bodies[:, :3].astype(np.float64), bodies[:, 3]
    acceleration = np.zeros(bodies.shape)
    for i, position in enumerate(positions):
        d = positions - position
        squared = np.einsum("ij,ij->i", d, d) + softening
        acceleration[i, :3] = (masses / (squared * np.sqrt(squared))) @ d
    return {"acceleration": acceleration}


TOLERANCE = Tolerance(
    "terms cancel, so the error is absolute: sqrt(n) roundings of sums near 1, n <= 4096, twice over",
    absolute=128 * F32_ROUNDING,
)
WORKLOAD = Workload(
    "nbody",
    make_launch,
    reference,
    TOLERANCE,
    test_size=200,
    benchmark_size=4096,
    rounding=Rounding.APPROXIMATED | Rounding.CANCELLING,
)
