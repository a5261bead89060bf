"""A stencil in LDS: several steps of heat flow, on tiles that overlap."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload

TILE = 16
STEPS = 2


def make_launch(side: int, rng: np.random.Generator) -> Launch:
    arguments = {
        "result": np.zeros((side, side), np.float32),
        "temperature": rng.integers(320, 345, (side, side)).astype(np.float32),
        "power": rng.random((side, side), np.float32),
        "conduction": np.float32(0.15),
        "cooling": np.float32(0.01),
        "ambient": np.float32(300),
        "side": np.int32(side),
        "steps": np.int32(STEPS),
    }
    tiles = -(-side // (TILE - 2 * STEPS))
    return Launch(arguments, (tiles * TILE,) * 2, (TILE, TILE))


def reference(
    temperature: np.ndarray,
    power: np.ndarray,
    conduction: float,
    cooling: float,
    ambient: float,
    **_: object,
) -> Outputs:
    now = temperature.astype(np.float64)
    for _step in range(STEPS):
        padded = np.pad(now, 1, mode="edge")
        around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
        now = now + power + conduction * (around - 4 * now) + cooling * (ambient - now)
    return {"result": now}


TOLERANCE = Tolerance(
    "a step adds at most four roundings of a temperature's size", relative=4 * STEPS * F32_ROUNDING
)
WORKLOAD = Workload(
    "hotspot", make_launch, reference, TOLERANCE, test_size=29, benchmark_size=1024, rounding=Rounding.FUSED
)
