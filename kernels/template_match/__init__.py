"""Tracking: normalised correlation, with one workgroup striding over each point's window."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernels.workload import F32_ROUNDING, Launch, Outputs, Rounding, Tolerance, Workload

WINDOW = 31
TEMPLATE = 11


def make_launch(points: int, rng: np.random.Generator) -> Launch:
    side = WINDOW - TEMPLATE + 1
    arguments = {
        "scores": np.zeros((points, side, side), np.float32),
        "windows": rng.random((points, WINDOW, WINDOW), np.float32),
        "templates": rng.random((points, TEMPLATE, TEMPLATE), np.float32),
        "window_side": np.int32(WINDOW),
        "template_side": np.int32(TEMPLATE),
    }
    return Launch(arguments, (points * 256,), (256,))


def reference(windows: np.ndarray, templates: np.ndarray, **_: object) -> Outputs:
    parts = sliding_window_view(windows.astype(np.float64), (TEMPLATE, TEMPLATE), axis=(1, 2))
    energy = np.einsum("pyxij,pyxij->pyx", parts, parts)
    return {"scores": np.einsum("pyxij,pij->pyx", parts, templates.astype(np.float64)) / np.sqrt(energy)}


TOLERANCE = Tolerance(
    "a sum of n positive terms is off by about sqrt(n) roundings; this allows four times that",
    relative=4 * TEMPLATE * F32_ROUNDING,
)
WORKLOAD = Workload(
    "template_match",
    make_launch,
    reference,
    TOLERANCE,
    test_size=1,
    benchmark_size=512,
    rounding=Rounding.APPROXIMATED,
)
