"""Atomics in LDS and in global memory: a histogram of unevenly spread bytes."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up

PIXELS_PER_ITEM = 8


def make_launch(n: int, rng: np.random.Generator) -> Launch:
    pixels = rng.integers(0, 128, (2, n, 4), np.uint8).sum(axis=0, dtype=np.uint8)
    arguments = {"bins": np.zeros(256, np.uint32), "pixels": pixels, "n": np.uint32(n)}
    return Launch(arguments, (round_up(n // PIXELS_PER_ITEM, 256),), (256,))


def reference(pixels: np.ndarray, **_: object) -> Outputs:
    return {"bins": np.bincount(pixels.ravel(), minlength=256)}


WORKLOAD = Workload("histogram", make_launch, reference, EXACT, test_size=7000, benchmark_size=1 << 22)
