"""Data movement: a matrix transposed through padded LDS tiles."""

import numpy as np

from kernels.workload import EXACT, Launch, Outputs, Workload, round_up

TILE = 16


def make_launch(width: int, rng: np.random.Generator) -> Launch:
    height = width * 3 // 4
    arguments = {
        "out": np.zeros((width, height), np.uint32),
        "matrix": rng.integers(0, 2**32, (height, width), np.uint32),
        "width": np.int32(width),
        "height": np.int32(height),
    }
    return Launch(arguments, (round_up(width, TILE), round_up(height, TILE)), (TILE, TILE))


def reference(matrix: np.ndarray, **_: object) -> Outputs:
    return {"out": matrix.T}


WORKLOAD = Workload("transpose", make_launch, reference, EXACT, test_size=53, benchmark_size=4000)
