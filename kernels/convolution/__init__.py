"""Image filtering: clamped coordinates and a loop whose length is an argument."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up

RADIUS = 2
SIDE = 2 * RADIUS + 1


def make_launch(width: int, rng: np.random.Generator) -> Launch:
    height = width * 3 // 4
    arguments = {
        "out": np.full((height, width), -1, np.float32),
        "image": rng.random((height, width), np.float32),
        "weights": rng.random((SIDE, SIDE), np.float32),
        "radius": np.int32(RADIUS),
        "width": np.int32(width),
        "height": np.int32(height),
    }
    return Launch(arguments, (round_up(width, 32), round_up(height, 8)), (32, 8))


def reference(image: np.ndarray, weights: np.ndarray, **_: object) -> Outputs:
    padded = np.pad(image.astype(np.float64), RADIUS, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape)
    return {"out": np.einsum("yxij,ij->yx", windows, weights.astype(np.float64))}


TOLERANCE = Tolerance("one rounding per positive term", relative=SIDE * SIDE * F32_ROUNDING)
WORKLOAD = Workload(
    "convolution",
    make_launch,
    reference,
    TOLERANCE,
    test_size=50,
    benchmark_size=2048,
    rounding=Rounding.FUSED,
)
