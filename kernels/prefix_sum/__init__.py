"""Scanning: a tree in LDS, where most lanes sit out most steps."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload

GROUP = 256


def make_launch(groups: int, rng: np.random.Generator) -> Launch:
    values = rng.integers(0, 2**32, (groups, 2 * GROUP), np.uint32)
    return Launch({"sums": np.ones_like(values), "values": values}, (groups * GROUP,), (GROUP,))


def reference(values: np.ndarray, **_: object) -> Outputs:
    return {"sums": values.cumsum(axis=1, dtype=np.uint32) - values}


WORKLOAD = Workload("prefix_sum", make_launch, reference, EXACT, test_size=3, benchmark_size=8192)
