"""A convolution's sizes, its tensors, and what NumPy makes of them."""

from dataclasses import dataclass, fields
from itertools import product

import numpy as np

FORWARD, BACKWARD, WEIGHTS = "fwd", "bwd", "wrw"
TYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": np.uint16}
BUFFER_TYPES = {"fp32": 1, "fp16": 2, "bf16": 3}  # as the kernels' sources number them


def ceil_div(a, b):
    return -(-a // b)


def encode(values, precision):
    """NumPy has no bfloat16, so those are bit patterns, cut from a float32's."""
    if precision == "bf16":
        return (np.ascontiguousarray(values, np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return np.ascontiguousarray(values, TYPES[precision])


def decode(array):
    return (array.astype(np.uint32) << 16).view(np.float32) if array.dtype == np.uint16 else array


@dataclass(frozen=True)
class Conv:
    """`n` images of `c` channels, `h` by `w`, under `k` filters of `r` by `s`. Pairs are (down, across)."""

    n: int
    c: int
    k: int
    h: int
    w: int
    r: int = 1
    s: int = 1
    pad: tuple = (0, 0)
    stride: tuple = (1, 1)
    dilation: tuple = (1, 1)
    groups: int = 1

    def __str__(self):
        given = [(f.name, getattr(self, f.name)) for f in fields(self) if getattr(self, f.name) != f.default]
        return "_".join(name + "x".join(map(str, np.atleast_1d(value))) for name, value in given)

    @property
    def out_size(self):
        axes = zip((self.h, self.w), (self.r, self.s), self.pad, self.stride, self.dilation, strict=True)
        return tuple(
            (size + 2 * pad - gap * (taps - 1) - 1) // step + 1 for size, taps, pad, step, gap in axes
        )

    def results(self, x, w, y):
        """Each tensor as it follows from the other two: the two gradients, and the convolution itself."""
        (top, left), (down, across), (rows, columns) = self.pad, self.stride, self.out_size
        padded = np.pad(x, [(0, 0), (0, 0), (top, top), (left, left)])
        grouped_x = padded.reshape(self.n, self.groups, -1, *padded.shape[2:])
        grouped_w = w.reshape(self.groups, -1, *w.shape[1:])
        grouped_y = y.reshape(self.n, self.groups, -1, rows, columns)
        dx, dw, out = np.zeros_like(grouped_x), np.zeros_like(grouped_w), np.zeros_like(grouped_y)
        for r, s in product(range(self.r), range(self.s)):
            i, j = r * self.dilation[0], s * self.dilation[1]
            window = np.s_[..., i : i + rows * down : down, j : j + columns * across : across]
            tap = grouped_w[..., r, s]
            out += np.einsum("ngchw,gkc->ngkhw", grouped_x[window], tap, optimize=True)
            dx[window] += np.einsum("ngkhw,gkc->ngchw", grouped_y, tap, optimize=True)
            dw[..., r, s] = np.einsum("ngchw,ngkhw->gkc", grouped_x[window], grouped_y, optimize=True)
        dx = dx.reshape(padded.shape)[..., top : top + self.h, left : left + self.w]
        return dx, dw.reshape(w.shape), out.reshape(y.shape)


class Tensors:
    """Images `x`, filters `w` and outputs `y`, of which the direction makes one the `result`.

    The other two hold small integers, so every order of summing gives the same bits.
    The result starts as NaN, or as `initial` for kernels that add to it or leave gaps.
    """

    def __init__(
        self, conv, direction, precision="fp32", *, channels_last=False, initial=np.nan, result_precision=None
    ):
        shapes = [
            (conv.n, conv.c, conv.h, conv.w),
            (conv.k, conv.c // conv.groups, conv.r, conv.s),
            (conv.n, conv.k, *conv.out_size),
        ]
        random, largest = np.random.default_rng(0), {"fp32": 4, "fp16": 2, "bf16": 1}[precision]
        values = [random.integers(-largest, largest + 1, shape).astype(float) for shape in shapes]
        written = [BACKWARD, WEIGHTS, FORWARD].index(direction)
        axes = (0, 2, 3, 1) if channels_last else (0, 1, 2, 3)
        self.expected = conv.results(*values)[written].transpose(axes)
        arrays = [encode(value.transpose(axes), precision) for value in values]
        arrays[written] = encode(np.full(self.expected.shape, initial), result_precision or precision)
        self.x, self.w, self.y = arrays
        self.result = arrays[written]
        self.source = self.y if direction == BACKWARD else self.x

    def check(self):
        np.testing.assert_array_equal(decode(self.result), self.expected)
