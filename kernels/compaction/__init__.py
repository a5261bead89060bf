"""Stream compaction with `ds_append` on a counter in GDS."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "kept": np.zeros(n, np.uint32),
        "count": np.zeros(1, np.uint32),
        "values": rng.integers(0, 1_000_000, n, np.uint32),
        "n": np.uint32(n),
        "threshold": np.uint32(700_000),
    }
    return Launch(arguments, (round_up(n, 256),), (256,))


def reference(values: np.ndarray, threshold: np.uint32, **_: object) -> Outputs:
    kept = values[values > threshold]
    return {"kept": np.pad(kept, (0, values.size - kept.size)), "count": np.array([kept.size])}


WORKLOAD = Workload(
    "compaction", make_launch, reference, EXACT, test_size=5000, benchmark_size=1 << 22, unordered=("kept",)
)
