"""MRI gridding: each point of a grid gathers the scattered samples in the cells around it."""

from itertools import product
from math import factorial

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up

RADIUS = 2
GROUP = (8, 4, 2)


def make_launch(side: int, rng: np.random.Generator) -> Launch:
    count = side**3 // 2
    samples = rng.random((count, 4), np.float32) * np.float32([side, side, side, 1])
    cells = samples[:, :3].astype(int) @ [1, side, side * side]
    order = cells.argsort(kind="stable")
    arguments = {
        "grid": np.zeros((side**3, 2), np.float32),
        "samples": samples[order],
        "signal": rng.random((count, 2), np.float32),
        "cell_start": cells[order].searchsorted(np.arange(side**3 + 1)).astype(np.int32),
        "beta": np.float32(2.5),
        "side": np.int32(side),
    }
    return Launch(arguments, tuple(round_up(side, size) for size in GROUP), GROUP)


def reference(samples: np.ndarray, signal: np.ndarray, beta: float, side: int, **_: object) -> Outputs:
    grid, places = np.zeros((side**3, 2)), samples[:, :3].astype(np.float64)
    for step in product(range(1 - RADIUS, RADIUS + 1), repeat=3):
        points = places.astype(int) + step
        inside = 1 - ((places - points) ** 2).sum(axis=1) / RADIUS**2
        near = (inside > 0) & ((points >= 0) & (points < side)).all(axis=1)
        window = sum((beta**2 * inside[near] / 4) ** k / factorial(k) ** 2 for k in range(1, 6))
        np.add.at(grid, points[near] @ [1, side, side * side], (window * samples[near, 3] * signal[near].T).T)
    return {"grid": grid}


TOLERANCE = Tolerance(
    "a sum has some 16 terms; their windows are below 3, with an absolute error of some 4 roundings",
    absolute=16 * 3 * 4 * F32_ROUNDING,
)
WORKLOAD = Workload(
    "gridding", make_launch, reference, TOLERANCE, test_size=6, benchmark_size=40, rounding=Rounding.FUSED
)
