"""Sorting: a pass of a merge sort on vectors of four keys."""

import numpy as np

from kernels.workload import Launch, Outputs, Tolerance, Workload, round_up

RUN = 32


def make_launch(pairs: int, rng: np.random.Generator) -> Launch:
    runs = np.sort(rng.integers(1, 1000, (pairs, 2, RUN))).astype(np.float32)
    arguments = {
        "merged": np.zeros((pairs, 2 * RUN), np.float32),
        "runs": runs,
        "length": np.int32(RUN // 4),
        "pairs": np.int32(pairs),
    }
    return Launch(arguments, (round_up(pairs, 64),), (64,))


def reference(runs: np.ndarray, **_: object) -> Outputs:
    return {"merged": np.sort(runs.reshape(-1, 2 * RUN))}


TOLERANCE = Tolerance("keys are only moved")
WORKLOAD = Workload("merge_pass", make_launch, reference, TOLERANCE, test_size=40, benchmark_size=1 << 17)
