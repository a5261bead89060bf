"""A tree reduction in LDS: fewer lanes work after each barrier."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Local, Outputs, Tolerance, Workload

GROUP = 256
PASSES = 2


def make_launch(groups: int, rng: np.random.Generator) -> Launch:
    values = rng.random((PASSES, groups, 2 * GROUP), np.float32)
    arguments = {
        "sums": np.zeros(groups, np.float32),
        "values": values,
        "partial": Local(GROUP * values.itemsize),
        "n": np.uint32(values.size),
    }
    return Launch(arguments, (groups * GROUP,), (GROUP,))


def reference(values: np.ndarray, **_: object) -> Outputs:
    return {"sums": values.sum(axis=(0, 2), dtype=np.float64)}


TOLERANCE = Tolerance("each positive term goes through at most 11 additions", relative=11 * F32_ROUNDING)
WORKLOAD = Workload("reduction", make_launch, reference, TOLERANCE, test_size=3, benchmark_size=8192)
