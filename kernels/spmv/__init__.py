"""Sparse: a banded matrix with rows of uneven length, times a vector."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up

LONGEST_ROW = 32
BANDWIDTH = 20_000


def make_launch(rows: int, rng: np.random.Generator) -> Launch:
    lengths = rng.integers(0, LONGEST_ROW + 1, rows)
    row_of_entry = np.repeat(np.arange(rows), lengths)
    columns = (row_of_entry + rng.integers(-BANDWIDTH, BANDWIDTH, row_of_entry.size)) % rows
    arguments = {
        "y": np.full(rows, -1, np.float32),
        "row_start": np.concatenate([[0], lengths.cumsum()]).astype(np.int32),
        "columns": columns.astype(np.int32),
        "values": rng.random(columns.size, np.float32),
        "x": rng.random(rows, np.float32),
        "rows": np.int32(rows),
    }
    return Launch(arguments, (round_up(rows, 128),), (128,))


def reference(
    row_start: np.ndarray, columns: np.ndarray, values: np.ndarray, x: np.ndarray, **_: object
) -> Outputs:
    row_of_entry = np.repeat(np.arange(x.size), np.diff(row_start))
    return {"y": np.bincount(row_of_entry, values.astype(np.float64) * x[columns], x.size)}


TOLERANCE = Tolerance("one rounding per positive term of a row", relative=LONGEST_ROW * F32_ROUNDING)
WORKLOAD = Workload(
    "spmv", make_launch, reference, TOLERANCE, test_size=500, benchmark_size=1 << 20, rounding=Rounding.FUSED
)
