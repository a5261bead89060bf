"""A naive matrix product, in which neighbouring lanes read different rows."""

import numpy as np

from kernels.gemm import TOLERANCE
from kernels.workload import Launch, Outputs, Rounding, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "c": rng.random((n, n), np.float32),
        "a": rng.random((n, n), np.float32),
        "alpha": np.float32(1.5),
        "beta": np.float32(0.75),
        "n": np.int32(n),
        "m": np.int32(n),
    }
    return Launch(arguments, (round_up(n, 32), round_up(n, 8)), (32, 8))


def reference(c: np.ndarray, a: np.ndarray, alpha: float, beta: float, **_: object) -> Outputs:
    wide = a.astype(np.float64)
    return {"c": alpha * wide @ wide.T + beta * c.astype(np.float64)}


WORKLOAD = Workload(
    "syrk", make_launch, reference, TOLERANCE, test_size=35, benchmark_size=320, rounding=Rounding.FUSED
)
