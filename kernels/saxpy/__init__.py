"""Streaming: y += a * x."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    y, x = rng.random(n, np.float32), rng.random(n, np.float32)
    return Launch({"y": y, "x": x, "a": np.float32(1.7), "n": np.uint32(n)}, (round_up(n, 256),), (256,))


def reference(y: np.ndarray, x: np.ndarray, a: np.float32, **_: object) -> Outputs:
    return {"y": y + a * x.astype(np.float64)}


TOLERANCE = Tolerance("two roundings, if the multiply and add are not fused", relative=2 * F32_ROUNDING)
WORKLOAD = Workload(
    "saxpy",
    make_launch,
    reference,
    TOLERANCE,
    test_size=3000,
    benchmark_size=1 << 24,
    rounding=Rounding.FUSED,
)
