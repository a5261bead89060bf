"""Cell detection: a running mean and variance of the gradient, on circles around each pixel."""

import numpy as np

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload, round_up

RADII = (5, 6, 7, 8)
POINTS = 30


def make_launch(side: int, rng: np.random.Generator) -> Launch:
    angles, margin = np.arange(POINTS) * 2 * np.pi / POINTS, max(RADII)
    normals = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    arguments = {
        "scores": np.zeros((side, side), np.float32),
        "gradient_x": rng.random((side + 2 * margin,) * 2, np.float32),
        "gradient_y": rng.random((side + 2 * margin,) * 2, np.float32),
        "normals": normals.astype(np.float32),
        "offsets": np.multiply.outer(RADII, normals).round().astype(np.int32),
        "circles": np.int32(len(RADII)),
        "points": np.int32(POINTS),
        "side": np.int32(side),
        "margin": np.int32(margin),
    }
    return Launch(arguments, (round_up(side * side, 256),), (256,))


def reference(
    gradient_x: np.ndarray,
    gradient_y: np.ndarray,
    normals: np.ndarray,
    offsets: np.ndarray,
    side: int,
    margin: int,
    **_: object,
) -> Outputs:
    gradients, scores = np.float64([gradient_x, gradient_y]), np.zeros((side, side))
    for circle in offsets + margin:
        outward = np.array(
            [
                np.tensordot(normal, gradients[:, y : y + side, x : x + side], 1)
                for normal, (x, y) in zip(normals, circle, strict=True)
            ]
        )
        scores = np.maximum(scores, outward.mean(axis=0) ** 2 / outward.var(axis=0, ddof=1))
    return {"scores": scores}


TOLERANCE = Tolerance(
    "scores are below 1/4, and carry about a rounding for each point", absolute=POINTS / 4 * F32_ROUNDING
)
WORKLOAD = Workload(
    "gicov",
    make_launch,
    reference,
    TOLERANCE,
    test_size=13,
    benchmark_size=400,
    rounding=Rounding.APPROXIMATED | Rounding.CANCELLING,
)
