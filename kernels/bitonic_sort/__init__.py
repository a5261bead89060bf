"""Sorting in dynamic LDS, with a barrier after every few instructions."""

import numpy as np

from kernels.workload import EXACT, Launch, Local, Outputs, Workload

RUN = 512


def make_launch(runs: int, rng: np.random.Generator) -> Launch:
    keys = rng.integers(0, 1 << 32, (runs, RUN), np.uint32)
    return Launch({"keys": keys, "run": Local(keys[0].nbytes)}, (keys.size // 2,), (RUN // 2,))


def reference(keys: np.ndarray, **_: object) -> Outputs:
    return {"keys": np.sort(keys)}


WORKLOAD = Workload("bitonic_sort", make_launch, reference, EXACT, test_size=5, benchmark_size=1024)
