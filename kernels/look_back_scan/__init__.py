"""A single-pass prefix sum with decoupled look-back."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    items = round_up(n, 64)
    arguments = {
        "sums": np.zeros(n, np.uint32),
        "values": rng.integers(0, 1 << 20, n, np.uint32),
        "states": np.zeros(items // 64, np.uint32),
        "next_tile": np.zeros(1, np.uint32),
        "n": np.uint32(n),
    }
    return Launch(arguments, (items,), (64,))


def reference(values: np.ndarray, **_: object) -> Outputs:
    return {"sums": np.cumsum(values, dtype=np.uint64) % (1 << 30)}


WORKLOAD = Workload("look_back_scan", make_launch, reference, EXACT, test_size=9000, benchmark_size=1 << 22)
