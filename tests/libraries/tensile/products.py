"""The operands of D = activation(alpha * scales * A @ B + beta * C + bias), and NumPy's answer."""

import math
from dataclasses import dataclass

import numpy as np

GUARD = -1024  # around and between D's columns; every type of D holds it
SLOPE, LIMIT = 0.5, 6.0  # the two arguments of an activation

# hipBLASLt's number for each, and its meaning.
ACTIVATIONS = {
    "none": (0, lambda x: x),
    "abs": (1, np.abs),
    "clipped relu": (2, lambda x: np.where(x > SLOPE, np.minimum(x, LIMIT), 0)),
    "gelu": (3, lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))),
    "leaky relu": (4, lambda x: np.where(x > 0, x, SLOPE * x)),
    "relu": (5, lambda x: np.maximum(x, 0)),
    "sigmoid": (6, lambda x: 1 / (1 + np.exp(-x))),
    "tanh": (7, lambda x: LIMIT * np.tanh(SLOPE * x)),
}
TRANSCENDENTAL = {"gelu", "sigmoid", "tanh"}


@dataclass(frozen=True)
class Case:
    """M, N and K are each a number of the kernel's tiles and a rest, which is raised to what it accepts."""

    m: tuple[int, int]
    n: tuple[int, int]
    k: tuple[int, int]
    batches: int = 1
    gap: int = 0  # elements between columns
    alpha: float = 1
    beta: float = 0
    scaled: bool = False
    bias: bool = False
    activation: str = "none"
    splits: int = 1  # of K, among workgroups

    def sizes(self, solution):
        return [
            math.ceil((tiles * tile + rest) / multiple) * multiple
            for (tiles, rest), tile, multiple in zip(
                (self.m, self.n, self.k), solution.tile, solution.multiples, strict=True
            )
        ]


class Matrices:
    """A batch in column-major order. The memory ends with the last element, unless there is a `margin`."""

    def __init__(self, values, dtype, gap, filler=np.nan, margin=0):
        _, rows, columns = values.shape
        self.strides = rows + gap, (rows + gap) * columns + gap
        steps = np.array([self.strides[1], 1, self.strides[0]])
        span = (np.array(values.shape) - 1) @ steps + 1
        self.whole = np.full(span + 2 * margin, filler).astype(dtype)
        self.memory = self.whole[margin:]
        self.values = np.lib.stride_tricks.as_strided(self.memory, values.shape, steps * self.whole.itemsize)
        self.values[...] = values


class Product:
    """Operands are small integers and powers of two, so that sums are exact in any order."""

    def __init__(self, solution, case, seed=0):
        random = np.random.default_rng(seed)
        self.solution, self.case = solution, case
        self.m, self.n, self.k = m, n, k = case.sizes(solution)
        a_type, b_type, d_type = solution.types
        a, b, c = (random.integers(-3, 4, (case.batches, *shape)) for shape in ((m, k), (k, n), (m, n)))
        transpose_a, transpose_b = solution.transposes
        self.a = Matrices(a.mT if transpose_a else a, a_type, case.gap)
        self.b = Matrices(b.mT if transpose_b else b, b_type, case.gap)
        # With K split, the kernel is told only the strides of the partial sums, and uses them for C and D.
        self._output_gap = 0 if case.splits > 1 else case.gap
        self.c = Matrices(c, d_type, self._output_gap)
        self.d = self._output(np.full(c.shape, np.nan))

        def scale(parameter, length):
            if case.scaled and parameter in solution.parameters:
                return random.choice(np.float32([0.5, 2, -1]), length)

        per_row = solution.has_vector_scales
        self.scale_a = scale("AddressScaleA", m if per_row else 1)
        self.scale_b = scale("AddressScaleB", n if per_row else 1)
        self.scale_alpha = scale("AddressScaleAlphaVec", m)
        has_bias = case.bias and "bias" in solution.parameters
        self.bias = random.integers(-9, 10, m).astype(d_type) if has_bias else None
        self.activation = case.activation if "activationType" in solution.parameters else "none"
        self.plain = a.astype(float) @ b

    def _output(self, values):
        return Matrices(values, self.solution.types[2], self._output_gap, GUARD, margin=64)

    def expected(self):
        def column(vector, default):
            return default if vector is None else vector.astype(float)[:, None]

        scales = column(self.scale_a, 1) * np.transpose(column(self.scale_b, 1)) * column(self.scale_alpha, 1)
        total = self.case.alpha * scales * self.plain + self.case.beta * self.c.values.astype(float)
        return ACTIVATIONS[self.activation][1](total + column(self.bias, 0))

    def check(self):
        actual, expected = (x.whole.astype(float) for x in (self.d, self._output(self.expected())))
        if self.activation in TRANSCENDENTAL:
            # One step of D's type, and the f32 error of 1 + tanh(x) where it cancels.
            step = float(np.spacing(self.d.whole.dtype.type(1)))
            np.testing.assert_allclose(actual, expected, rtol=step, atol=1e-5)
        else:
            np.testing.assert_array_equal(actual, expected)
