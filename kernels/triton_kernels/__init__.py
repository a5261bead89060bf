"""Triton kernels with seeded inputs, NumPy references and prebuilt code objects, which need no Triton.

`python -m kernels.triton_kernels` rebuilds the code objects from `source.py`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fastgcn

TARGETS = ("gfx90a", "gfx942", "gfx950")
FOLDER = Path(__file__).parent
THREADS = 256
F16_ROUNDING = 2.0**-11

Draw = Callable[..., list[np.ndarray]]  # takes a type, and a shape for each array


class Problem(NamedTuple):
    """The first argument is the output. The code objects assume which integers are multiples of 16."""

    name: str
    grid: tuple[int, ...]
    arguments: tuple[Any, ...]
    constants: dict[str, int]
    expected: np.ndarray
    relative: float = 0.0
    absolute: float = 0.0

    def prebuilt(self, target: str) -> Callable[..., fastgcn.Result]:
        """A launch, which takes the options of `Kernel.run`."""
        kernel = fastgcn.load(FOLDER / f"{self.name}.{target}.hsaco")[self.name]
        return partial(kernel[self.grid, THREADS], *self.arguments, None, None)

    def check(self) -> None:
        np.testing.assert_allclose(self.arguments[0], self.expected, self.relative, self.absolute, False)


def _normal(dtype: type, *shapes: tuple[int, ...]) -> list[np.ndarray]:
    generator = np.random.default_rng(0)
    return [generator.standard_normal(shape).astype(dtype) for shape in shapes]


def _softmax(x: np.ndarray) -> np.ndarray:
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def vector_add(n: int = 5003, draw: Draw = _normal) -> Problem:
    x, y = draw(np.float32, (n,), (n,))
    return Problem("vector_add", (-(-n // 1024),), (np.zeros_like(x), x, y, x.size), {"BLOCK": 1024}, x + y)


def softmax(rows: int = 9, draw: Draw = _normal) -> Problem:
    (x,) = draw(np.float32, (rows, 781))
    arguments = np.zeros_like(x), x, 781
    return Problem("softmax", (rows,), arguments, {"BLOCK": 1024}, _softmax(x.astype(float)), relative=2e-6)


def layer_norm(rows: int = 7, draw: Draw = _normal) -> Problem:
    x, gain, bias = draw(np.float16, (rows, 1000), (1000,), (1000,))
    wide = x.astype(float)
    expected = (wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + 1e-5) * gain + bias
    arguments = np.zeros_like(x), x, gain, bias, 1000, 1e-5
    return Problem("layer_norm", (rows,), arguments, {"BLOCK": 1024}, expected, F16_ROUNDING, absolute=2e-6)


def matmul(m: int = 128, n: int = 256, k: int = 192, draw: Draw = _normal) -> Problem:
    a, b = draw(np.float16, (m, k), (k, n))
    arguments, constants = (np.zeros((m, n), np.float16), a, b, n, k), {"TILE": 128, "DEPTH": 64}
    expected = a.astype(float) @ b.astype(float)
    # The result is rounded to f16, after k additions in f32 to sums of about the root of k.
    return Problem("matmul", (n // 128, m // 128), arguments, constants, expected, F16_ROUNDING, k * 2.0**-21)


def attention(heads: int = 2, length: int = 150, draw: Draw = _normal) -> Problem:
    width, grid = 64, (-(-length // 64), heads)
    shape = heads, length, width
    q, k, v = draw(np.float16, shape, shape, shape)
    scores = q.astype(float) @ k.astype(float).mT / 8
    expected = _softmax(np.where(np.tri(length, dtype=bool), scores, -np.inf)) @ v
    arguments, constants = (np.zeros_like(q), q, k, v, length, 1 / 8), {"WIDTH": width, "BLOCK": 64}
    # The weights are rounded to f16, and they average values of about 1.
    return Problem("attention", grid, arguments, constants, expected, F16_ROUNDING, 2 * F16_ROUNDING)


PROBLEMS = {make.__name__: make for make in (vector_add, softmax, layer_norm, matmul, attention)}
