"""Stencil: seven points on a 3D grid."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Tolerance, Workload, round_up

GROUP = (32, 4, 2)


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    now = rng.random((n, n, n), np.float32)
    arguments = {"next": np.zeros_like(now), "now": now, "rate": np.float32(0.125), "n": np.int32(n)}
    return Launch(arguments, tuple(round_up(n, side) for side in GROUP), GROUP)


def reference(now: np.ndarray, rate: np.float32, **_: object) -> Outputs:
    cube = now.astype(np.float64)
    around = sum(np.roll(cube, step, axis) for axis in range(3) for step in (-1, 1))
    inside = np.s_[1:-1, 1:-1, 1:-1]
    cube[inside] = (1 - 6 * rate) * cube[inside] + rate * around[inside]
    return {"next": cube}


TOLERANCE = Tolerance("at most eight roundings in a sum of positive terms", relative=8 * F32_ROUNDING)
WORKLOAD = Workload("stencil", make_launch, reference, TOLERANCE, test_size=18, benchmark_size=192)
