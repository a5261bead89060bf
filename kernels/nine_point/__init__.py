"""A 2D stencil on tiles in LDS, whose halos two lanes load."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload

ROWS = 8
COLUMNS = 64


def make_launch(tiles: int, rng: np.random.Generator) -> Launch:
    height, width = tiles * ROWS, tiles * COLUMNS
    arguments = {
        "result": np.zeros((height, width), np.float32),
        "grid": rng.random((height + 2, width + 2), np.float32),
        "centre": np.float32(0.25),
        "edge": np.float32(0.15),
        "corner": np.float32(0.05),
        "width": np.int32(width),
    }
    return Launch(arguments, (width, tiles), (COLUMNS, 1))


def reference(grid: np.ndarray, centre: float, edge: float, corner: float, **_: object) -> Outputs:
    wide = grid.astype(np.float64)
    middle, beside = wide[:, 1:-1], wide[:, :-2] + wide[:, 2:]
    edges, corners = middle[:-2] + middle[2:] + beside[1:-1], beside[:-2] + beside[2:]
    return {"result": centre * middle[1:-1] + edge * edges + corner * corners}


TOLERANCE = Tolerance("each positive term goes through at most six roundings", relative=6 * F32_ROUNDING)
WORKLOAD = Workload(
    "nine_point", make_launch, reference, TOLERANCE, test_size=2, benchmark_size=112, rounding=Rounding.FUSED
)
