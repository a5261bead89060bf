"""Very short wavefronts, one to a workgroup: the distance of each place from a point."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "result": np.zeros(n, np.float32),
        "places": rng.random((n, 2), np.float32),
        "x": np.float32(0.25),
        "y": np.float32(0.625),
        "n": np.int32(n),
    }
    return Launch(arguments, (round_up(n, 64),), (64,))


def reference(places: np.ndarray, x: float, y: float, **_: object) -> Outputs:
    return {"result": np.linalg.norm(places - np.float64([x, y]), axis=1)}


TOLERANCE = Tolerance("two roundings, and the 3 ULP that OpenCL allows sqrt", relative=8 * F32_ROUNDING)
WORKLOAD = Workload(
    "distances",
    make_launch,
    reference,
    TOLERANCE,
    test_size=500,
    benchmark_size=1 << 23,
    rounding=Rounding.APPROXIMATED,
)
