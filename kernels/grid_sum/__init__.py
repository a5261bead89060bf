"""A grid-wide reduction on a GWS barrier."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Tolerance, Workload

MAX_GROUPS = 1280  # what Tahiti, the smallest device, holds
VALUES_PER_GROUP = 256


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    groups = min(MAX_GROUPS, -(-n // VALUES_PER_GROUP))
    arguments = {
        "total": np.zeros(1, np.float32),
        "values": rng.random(n, np.float32),
        "partials": np.zeros((groups, 64), np.float32),
        "armed": np.zeros(1, np.uint32),
        "n": np.uint32(n),
        "groups": np.uint32(groups),
    }
    return Launch(arguments, (64 * groups,), (64,))


def reference(values: np.ndarray, **_: object) -> Outputs:
    return {"total": values.sum(dtype=np.float64, keepdims=True)}


TOLERANCE = Tolerance(
    "a value passes through at most 13 additions in its lane, 11 in the tree and 6 across lanes",
    relative=30 * F32_ROUNDING,
)
WORKLOAD = Workload("grid_sum", make_launch, reference, TOLERANCE, test_size=9400, benchmark_size=1 << 20)
