"""A producer and a consumer, in two workgroups, on GWS semaphores."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload


def make_launch(rows: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "sums": np.zeros((rows, 64), np.uint32),
        "values": rng.integers(0, 1 << 16, (rows, 64), np.uint32),
        "ring": np.zeros((4, 64), np.uint32),
        "armed": np.zeros(1, np.uint32),
        "rows": np.uint32(rows),
    }
    return Launch(arguments, (128,), (64,))


def reference(values: np.ndarray, **_: object) -> Outputs:
    return {"sums": np.cumsum(values * values, axis=0, dtype=np.uint32)}


WORKLOAD = Workload("producer_consumer", make_launch, reference, EXACT, test_size=50, benchmark_size=1 << 16)
