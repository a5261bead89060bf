"""Linear algebra: a rank-two update of a matrix, one element to a work-item."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    shapes = {"a": (n, n), "u1": n, "v1": n, "u2": n, "v2": n}
    arguments = {name: rng.random(shape, np.float32) for name, shape in shapes.items()}
    return Launch(arguments | {"n": np.int32(n)}, (round_up(n, 32), round_up(n, 8)), (32, 8))


def reference(
    a: np.ndarray, u1: np.ndarray, v1: np.ndarray, u2: np.ndarray, v2: np.ndarray, **_: object
) -> Outputs:
    return {"a": a + np.float64([u1, u2]).T @ [v1, v2]}


TOLERANCE = Tolerance("each positive term goes through at most three roundings", relative=3 * F32_ROUNDING)
WORKLOAD = Workload(
    "gemver", make_launch, reference, TOLERANCE, test_size=35, benchmark_size=3072, rounding=Rounding.FUSED
)
