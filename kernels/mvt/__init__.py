"""A matrix and its transpose times vectors: few wavefronts, long loops, and sums kept in memory."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    shapes = {"x1": n, "x2": n, "a": (n, n), "y1": n, "y2": n}
    arguments = {name: rng.random(shape, np.float32) for name, shape in shapes.items()}
    return Launch(arguments | {"n": np.int32(n)}, (round_up(n, 64),), (64,))


def reference(
    x1: np.ndarray, x2: np.ndarray, a: np.ndarray, y1: np.ndarray, y2: np.ndarray, **_: object
) -> Outputs:
    wide = a.astype(np.float64)
    return {"x1": x1 + wide @ y1, "x2": x2 + y2 @ wide}


TOLERANCE = Tolerance(
    "a sum of n <= 4096 positive terms is off by about sqrt(n) roundings; this allows four times that",
    relative=256 * F32_ROUNDING,
)
WORKLOAD = Workload(
    "mvt", make_launch, reference, TOLERANCE, test_size=90, benchmark_size=2000, rounding=Rounding.FUSED
)
