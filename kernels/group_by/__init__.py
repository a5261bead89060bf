"""Contended global atomics: statistics of many rows under a few keys."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up

KEYS = 200


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    arguments = {
        **{name: np.zeros(KEYS, np.uint32) for name in ("totals", "counts", "largest")},
        "keys": rng.integers(0, KEYS, n, np.uint16),
        "amounts": rng.integers(0, 100_000, n, np.uint32),
        "n": np.uint32(n),
    }
    return Launch(arguments, (round_up(n, 256),), (256,))


def reference(keys: np.ndarray, amounts: np.ndarray, **_: object) -> Outputs:
    totals, largest = np.zeros((2, KEYS), np.uint32)
    np.add.at(totals, keys, amounts)
    np.maximum.at(largest, keys, amounts)
    return {"totals": totals, "counts": np.bincount(keys, minlength=KEYS), "largest": largest}


WORKLOAD = Workload("group_by", make_launch, reference, EXACT, test_size=1500, benchmark_size=1 << 19)
