"""Denoising ultrasound: neighbours found through tables, and five f32 divisions for each pixel."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up


def make_launch(side: int, rng: np.random.Generator) -> Launch:
    lines = np.arange(side, dtype=np.int32)
    arguments = {
        "coefficients": np.zeros((side, side), np.float32),
        "differences": np.zeros((4, side, side), np.float32),
        "image": rng.integers(64, 256, (side, side)).astype(np.float32),
        "before": np.maximum(lines - 1, 0),
        "after": np.minimum(lines + 1, side - 1),
        "noise": np.float32(0.125),
        "side": np.int32(side),
    }
    return Launch(arguments, (round_up(side * side, 256),), (256,))


def reference(image: np.ndarray, before: np.ndarray, after: np.ndarray, noise: float, **_: object) -> Outputs:
    differences = np.float64([image[before], image[after], image[:, before], image[:, after]]) - image
    ratios = differences / image
    laplacian = ratios.sum(axis=0)
    variation = ((ratios**2).sum(axis=0) / 2 - laplacian**2 / 16) / (1 + laplacian / 4) ** 2
    coefficients = 1 / (1 + (variation - noise) / (noise * (1 + noise)))
    return {"coefficients": coefficients.clip(0, 1), "differences": differences}


TOLERANCE = Tolerance(
    "five divisions of 2.5 ULP each, and a difference that can double their errors",
    relative=64 * F32_ROUNDING,
)
WORKLOAD = Workload(
    "srad",
    make_launch,
    reference,
    TOLERANCE,
    test_size=19,
    benchmark_size=1400,
    rounding=Rounding.APPROXIMATED | Rounding.CANCELLING,
)
