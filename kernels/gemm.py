"""The problem that both matrix multiplications solve."""

from typing import Any

import numpy as np

from kernels.workload import F32_ROUNDING, Outputs, Tolerance

TOLERANCE = Tolerance(
    "a sum of n <= 1024 positive terms is off by about sqrt(n) roundings; this allows four times that",
    relative=128 * F32_ROUNDING,
)


def make_arguments(n: int, rng: np.random.Generator) -> dict[str, Any]:
    a, b = rng.random((n, n), np.float32), rng.random((n, n), np.float32)
    return {"c": np.zeros_like(a), "a": a, "b": b, "n": np.int32(n)}


def reference(a: np.ndarray, b: np.ndarray, **_: object) -> Outputs:
    return {"c": a.astype(np.float64) @ b}
