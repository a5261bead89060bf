"""Sparse: a matrix with long rows times a vector, each row summed by 32 lanes."""

import numpy as np

from kernels.spmv import reference
from kernels.workload import F32_ROUNDING, Launch, Rounding, Tolerance, Workload, round_up

TEAM = 32
LONGEST_ROW = 6 * TEAM


def make_launch(rows: int, rng: np.random.Generator) -> Launch:
    lengths = rng.integers(LONGEST_ROW // 2, LONGEST_ROW + 1, rows)
    arguments = {
        "y": np.zeros(rows, np.float32),
        "row_start": np.concatenate([[0], lengths.cumsum()]).astype(np.int32),
        "columns": rng.integers(0, rows, lengths.sum(), np.int32),
        "values": rng.random(lengths.sum(), np.float32),
        "x": rng.random(rows, np.float32),
        "rows": np.int32(rows),
    }
    return Launch(arguments, (round_up(rows * TEAM, 128),), (128,))


TOLERANCE = Tolerance("each positive term goes through at most 12 roundings", relative=12 * F32_ROUNDING)
WORKLOAD = Workload(
    "spmv_vector",
    make_launch,
    reference,
    TOLERANCE,
    test_size=14,
    benchmark_size=1 << 15,
    rounding=Rounding.FUSED,
)
