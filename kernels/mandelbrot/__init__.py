"""Divergence: every lane leaves the loop in its own time."""

import numpy as np

from kernels.workload import Launch, Outputs, Tolerance, Workload, round_up


def make_launch(side: int, _: np.random.Generator) -> Launch:
    arguments = {
        "iterations": np.zeros((side, side), np.int32),
        "left": np.float32(-2.0),
        "top": np.float32(-1.25),
        "step": np.float32(2.5 / side),
        "limit": np.int32(256),
        "side": np.int32(side),
    }
    return Launch(arguments, (round_up(side, 16),) * 2, (16, 16))


def reference(left: float, top: float, step: float, limit: int, side: int, **_: object) -> Outputs:
    rows, cols = np.indices((side, side), np.float32).reshape(2, -1)
    cx, cy = left + cols * step, top + rows * step
    x, y = np.zeros_like(cx), np.zeros_like(cy)
    iterations, pixels = np.zeros(cx.size, np.int32), np.arange(cx.size)
    for _step in range(limit):
        inside = x * x + y * y <= 4
        pixels, x, y, cx, cy = (values[inside] for values in (pixels, x, y, cx, cy))
        x, y = x * x - y * y + cx, 2 * x * y + cy
        iterations[pixels] += 1
    return {"iterations": iterations.reshape(side, side)}


TOLERANCE = Tolerance("NumPy rounds each f32 operation as the kernel does")
WORKLOAD = Workload("mandelbrot", make_launch, reference, TOLERANCE, test_size=50, benchmark_size=768)
