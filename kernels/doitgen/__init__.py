"""A naive product of a tensor and a matrix, on a 3D grid."""

import numpy as np

from kernels.gemm import TOLERANCE
from kernels.workload import Launch, Outputs, Rounding, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "sum": np.full((n, n, n), -1, np.float32),
        "a": rng.random((n, n, n), np.float32),
        "transform": rng.random((n, n), np.float32),
        "n": np.int32(n),
    }
    return Launch(arguments, (round_up(n, 32), round_up(n, 8), n), (32, 8, 1))


def reference(a: np.ndarray, transform: np.ndarray, **_: object) -> Outputs:
    return {"sum": a @ transform.astype(np.float64)}


WORKLOAD = Workload(
    "doitgen", make_launch, reference, TOLERANCE, test_size=10, benchmark_size=80, rounding=Rounding.FUSED
)
