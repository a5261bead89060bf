"""The arguments and grids of the generated implicit-GEMM kernels, whose names give their tiling."""

import re
from dataclasses import dataclass
from itertools import product
from math import gcd, prod

from .convolution import BACKWARD, FORWARD, WEIGHTS, ceil_div


class Tiling:
    """A workgroup makes `m` by `n` results, and sums over `k` terms in a step."""

    def __init__(self, name):
        def numbers(pattern):
            return [int(number) for number in re.search(pattern, name)[1].split("x")]

        _, self.direction, _, self.layout, self.precision, *words = name.split("_")
        self.m, self.n, self.k = numbers(r"_bt([\dx]+)")
        self.a_thread, self.a_cluster = numbers(r"_ta([\dx]+)"), numbers(r"_ta[\dx]+_([\dx]+)")
        self.b_thread, self.b_cluster = numbers(r"_tb([\dx]+)"), numbers(r"_tb[\dx]+_([\dx]+)")
        (self.pixels,) = numbers(r"_bx(\d+)")
        self.block = prod(self.a_cluster)
        self.pointwise = "ex0" in words
        self.merges_taps = "me" in words
        self.all_phases = "mh" in words
        self.splits_sum = "gkgs" in words
        self.stores_singly = "vs1" in words

    def padded_pixels(self, count):
        return count if self.pointwise else ceil_div(count, self.pixels) * self.pixels

    def tiles_across(self, pixels):
        """In NCHW kernels, the tiles among which the pixels of some images are shared out."""
        slow, fast = (self.b_thread[axis] * self.b_cluster[axis] for axis in (2, 3))
        return pixels * (self.n // self.pixels // slow) // fast


def reciprocal(divisor):
    """The multiplier and shift of Granlund and Montgomery's division."""
    shift = (divisor - 1).bit_length()
    return (((1 << shift) - divisor) << 32) // divisor + 1, shift


def reciprocals(*divisors):
    """The multipliers, then the shifts at four to a word."""
    multipliers, shifts = zip(*map(reciprocal, divisors), strict=True)
    words = [int.from_bytes(shifts[start : start + 4], "little") for start in range(0, len(shifts), 4)]
    return [*multipliers, *words]


def sizes(conv):
    """What follows the three pointers in every kernel's arguments."""
    channels = conv.k // conv.groups, conv.c // conv.groups
    geometry = *conv.out_size, *conv.stride, *conv.dilation, *conv.pad
    return [conv.h, conv.w, conv.n, *channels, *geometry, conv.r, conv.s]


@dataclass
class Phases:
    """Along one axis, a strided backward pass is `count` unstrided ones, each with its share of the taps."""

    count: int
    tap_step: int
    extent: int
    first: int
    length: int
    taps: list

    @classmethod
    def of(cls, conv):
        axes = (conv.h, conv.w), conv.out_size, (conv.r, conv.s), conv.pad, conv.stride, conv.dilation
        for size, out_size, taps, pad, stride, dilation in zip(*axes, strict=True):
            common = gcd(stride, dilation)
            count, extent = stride // common, out_size + ceil_div(dilation * (taps - 1), stride)
            first = max(0, pad - dilation * (count - 1)) // stride
            end = min(extent, ceil_div(pad + size - 1, stride) + 1)
            shares = [len(range(phase, taps, count)) for phase in range(count)]
            yield cls(count, dilation // common, extent, first, end - first, shares)


def phase_arguments(down, across, phase, extents, taps):
    steps = down.tap_step, across.tap_step, down.count, across.count
    return [*phase, *steps, *extents, *taps, down.length, across.length, down.first, across.first]


def each_phase(down, across):
    """Gives the taps and the arguments of each launch."""
    for phase in product(range(down.count), range(across.count)):
        taps = down.taps[phase[0]], across.taps[phase[1]]
        if all(taps):
            yield taps, phase_arguments(down, across, phase, (down.extent, across.extent), taps)


def nchw_forward(conv, tiling):
    pixels = tiling.padded_pixels(prod(conv.out_size))
    rows, columns = ceil_div(conv.k, tiling.m), conv.n * pixels // tiling.n
    divisors = rows, tiling.tiles_across(pixels), conv.r * conv.s, conv.s, pixels, conv.out_size[1]
    yield rows * columns, [*sizes(conv), conv.groups, *reciprocals(*divisors, rows * columns), 0]


def nchw_backward(conv, tiling):
    down, across = Phases.of(conv)
    pixels = tiling.padded_pixels(down.length * across.length)
    columns = conv.n * pixels // tiling.n
    tiles = conv.c // tiling.m * columns
    for taps, phase in each_phase(down, across):
        divisors = prod(taps), taps[1], tiles, columns, tiling.tiles_across(pixels), pixels, across.length
        yield tiles, [*sizes(conv), *phase, conv.groups, *reciprocals(*divisors), 0]


def nchw_weights(conv, tiling):
    rows, columns = conv.out_size
    pixels = ceil_div(rows * columns, tiling.pixels) * tiling.pixels
    padded_rows = ceil_div(pixels, columns) if pixels <= tiling.k else rows
    tiles = ceil_div(conv.k, tiling.m) * ceil_div(conv.c * conv.r * conv.s, tiling.n)
    yield tiles << tiling.splits_sum, [*sizes(conv), int(tiling.splits_sum), conv.groups, padded_rows]


def nhwc_forward(conv, tiling):
    channels, pixels, arguments = conv.c // conv.groups, prod(conv.out_size), sizes(conv)
    columns = ceil_div(conv.k // conv.groups, tiling.n)
    tiles = ceil_div(conv.n * pixels, tiling.m) * columns
    if tiling.merges_taps:  # the top bytes of c, r and s say how far a step moves along each
        arguments[4] |= tiling.k % channels << 24
        arguments[-2] |= tiling.k // (conv.s * channels) % conv.r << 24
        arguments[-1] |= tiling.k // channels % conv.s << 24
    divisors = columns, pixels, conv.out_size[1], tiles, conv.s * channels, channels
    arguments += [conv.groups, *reciprocals(*divisors), int(tiling.splits_sum), 0]
    yield conv.groups * tiles << tiling.splits_sum, arguments


def nhwc_backward(conv, tiling):
    down, across = Phases.of(conv)
    pixels, phases = down.length * across.length, down.count * across.count
    columns = ceil_div(conv.c // conv.groups, tiling.n)
    tiles = ceil_div(conv.n * pixels, tiling.m) * columns
    if phases == 1:
        ((_, phase),) = each_phase(down, across)
    else:  # one launch does them all, and each workgroup finds its own by division
        phase = phase_arguments(
            down, across, *map(reciprocal, (across.count, conv.groups * tiles, down.count))
        )
    divisions = reciprocals(columns, tiles, across.length, pixels)
    arguments = [*sizes(conv), *phase, conv.groups, *divisions, int(tiling.splits_sum)]
    yield conv.groups * tiles * phases << tiling.splits_sum, arguments


def nhwc_weights(conv, tiling):
    vector = tiling.b_thread[3]
    channels = ceil_div(conv.c // conv.groups, vector) * vector
    tiles = ceil_div(conv.k // conv.groups, tiling.m) * ceil_div(channels * conv.r * conv.s, tiling.n)
    images, step = (1, tiling.k) if tiling.pointwise else (tiling.a_thread[1], tiling.a_cluster[1])
    terms = ceil_div(conv.n, images) * prod(conv.out_size)
    share = ceil_div(terms, step * (3 if tiling.splits_sum else 1)) * step
    parts = ceil_div(terms, share)
    yield (conv.groups * tiles, 1, parts), [*sizes(conv), parts, conv.groups, share]


LAUNCHES = {
    ("nchw", FORWARD): nchw_forward,
    ("nchw", BACKWARD): nchw_backward,
    ("nchw", WEIGHTS): nchw_weights,
    ("nhwc", FORWARD): nhwc_forward,
    ("nhwc", BACKWARD): nhwc_backward,
    ("nhwc", WEIGHTS): nhwc_weights,
}
