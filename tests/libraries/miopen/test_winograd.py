"""Winograd convolutions. Any number of workgroups share the tiles of a problem of any size."""

from enum import IntFlag

import numpy as np
import pytest

from .convolution import BACKWARD, FORWARD, WEIGHTS, Conv, Tensors, encode

WORKGROUPS = 3


class Flags(IntFlag):
    REVERSE_ROWS = 1 << 0
    REVERSE_COLUMNS = 1 << 1
    SWAP_FILTER_CHANNELS = 1 << 2
    BIAS = 1 << 7
    LEAKY_RELU = 1 << 8
    STRIDES = 1 << 9
    GROUP_STRIDES = 1 << 10
    ACTIVATION_MODE = 1 << 14


class Correlation:
    """The kernels slide filters over data, and get all three directions by the choice of tensors.

    Each is a view with the axes (group, image or filter, channel, row, column).
    """

    def __init__(self, conv, direction, tensors):
        x, y = (
            t.reshape(conv.n, conv.groups, -1, *t.shape[2:]).swapaxes(0, 1) for t in (tensors.x, tensors.y)
        )
        w = tensors.w.reshape(conv.groups, -1, *tensors.w.shape[1:])
        self.pad, self.flags = conv.pad, Flags(0)
        if direction == FORWARD:
            self.views, self.arrays = (x, w, y), (tensors.x, tensors.w, tensors.y)
        elif direction == BACKWARD:
            self.views, self.arrays = (y, w.swapaxes(1, 2), x), (tensors.y, tensors.w, tensors.x)
            self.pad = conv.r - 1 - conv.pad[0], conv.s - 1 - conv.pad[1]
            self.flags = Flags.REVERSE_ROWS | Flags.REVERSE_COLUMNS | Flags.SWAP_FILTER_CHANNELS
        else:
            self.views = tuple(view.swapaxes(1, 2) for view in (x, y, w))
            self.arrays = tensors.x, tensors.y, tensors.w

    def first_arguments(self, flags=0):
        data, filters, _ = self.views
        return [*data.shape[1:], filters.shape[1], WORKGROUPS, int(self.flags | flags), 0, *self.arrays, None]

    def window(self):
        _, filters, output = self.views
        return [*filters.shape[3:], *self.pad, *output.shape[3:]]

    def strides(self, unit):
        within = [step // unit for view in self.views for step in view.strides[1:]]
        return [*within, len(self.views[0]), *(view.strides[0] // unit for view in self.views)]


def problems(variant):
    """Those that a file is for, by the end of its name."""
    stride = (1, 1) if variant == "stride1" else (2, 2)
    directions = {"stride1": [FORWARD, BACKWARD, WEIGHTS], "stride2": [FORWARD], "dilation2": [BACKWARD]}
    convs = [
        Conv(2, 8, 8, 8, 8, 3, 3, (1, 1), stride),
        Conv(3, 5, 35, 11, 7, 3, 3, (0, 2), stride),
        Conv(1, 6, 10, 9, 21, 5, 4, (2, 1), stride, groups=2),
        Conv(1, 7, 1, 1, 1, stride=stride),
    ]
    return [(direction, conv) for direction in directions[variant] for conv in convs]


VARIANTS = ["stride1", "stride2", "dilation2"]
TILINGS = [(tile, variant) for tile in ("f2x3", "f3x2") for variant in VARIANTS]
FILES = {"fp32": "fp32", "fp16": "fp16_dot2"}


@pytest.mark.parametrize("tile, variant", TILINGS[:4])
@pytest.mark.parametrize("target, precision", [("gfx900", "fp32"), ("gfx906", "fp16")])
def test_version_21(assemble, launch, target, precision, tile, variant):
    kernel = assemble(f"Conv_Winograd_v21_1_3_{FILES[precision]}_{tile}_{variant}.s", target)
    for direction, conv in problems(variant):
        tensors = Tensors(conv, direction, precision)
        job = Correlation(conv, direction, tensors)
        arguments = job.first_arguments(Flags.STRIDES | Flags.GROUP_STRIDES) + job.window()
        no_bias_or_offsets = [None, 0.0, 0, 0, 0, 0, 0]
        launch(kernel, WORKGROUPS * conv.groups, 512, *arguments, *no_bias_or_offsets, *job.strides(1))
        tensors.check()


@pytest.mark.parametrize("tile, variant", TILINGS)
@pytest.mark.parametrize(
    "target, precision", [("gfx908", "fp32"), ("gfx90a", "fp16"), ("gfx942", "fp32"), ("gfx942", "fp16")]
)
def test_version_30(assemble, launch, target, precision, tile, variant):
    file = f"Conv_Winograd_v30_3_1_{FILES[precision]}_{tile}_{variant}.s"
    kernel = assemble(file, target, FORCE_CACHE_BYPASS_ON_STORE=0)
    for direction, conv in problems(variant):
        tensors = Tensors(conv, direction, precision)
        job = Correlation(conv, direction, tensors)
        arguments = job.first_arguments(Flags.STRIDES | Flags.GROUP_STRIDES | Flags.ACTIVATION_MODE)
        arguments += [*job.window(), None, 0.0, 0.0, 0, 0, 0, 0, *job.strides(tensors.x.itemsize), 0]
        launch(kernel, WORKGROUPS * conv.groups, 512, *arguments)
        tensors.check()


@pytest.mark.parametrize(
    "target, version", [("gfx803", "v3_0b"), ("gfx900", "v7_0_3b"), ("gfx908", "v7_0_3b")]
)
def test_3x3_only(assemble, launch, target, version):
    kernel = assemble(f"conv_3x3_wheel_alpha_{version}.s", target)
    for direction in FORWARD, BACKWARD:
        for conv in Conv(2, 18, 20, 8, 8, 3, 3, (1, 1)), Conv(3, 20, 34, 5, 13, 3, 3, (1, 1)):
            tensors = Tensors(conv, direction)
            launch(kernel, WORKGROUPS, 512, *Correlation(conv, direction, tensors).first_arguments())
            tensors.check()


OLDER = [
    (f"{name}{ending}.s", target, precision, directions, stride)
    for name, target, precision, endings in [
        ("conv_3x3_wheel_alpha_v9_0_15", "gfx803", "fp32", ("", "_stride_2_dec", "_stride_2_dil")),
        ("conv_3x3_wheel_alpha_v9_0_15", "gfx900", "fp32", ("", "_stride_2_dec", "_stride_2_dil")),
        ("Conv_Winograd_v13_3_12_fp16dot_stride", "gfx906", "fp16", ("1", "2_dec", "2_dil")),
        ("Conv_Winograd_v14_3_3_fp16dot_stride", "gfx908", "fp16", ("1", "2_dec", "2_dil")),
    ]
    for ending, directions, stride in zip(
        endings, ([FORWARD, BACKWARD], [FORWARD], [BACKWARD]), (1, 2, 2), strict=True
    )
]


@pytest.mark.parametrize("file, target, precision, directions, stride", OLDER)
def test_older_versions(assemble, launch, file, target, precision, directions, stride):
    kernel = assemble(file, target)
    for direction in directions:
        for sizes in (2, 36, 36, 8, 8, 3, 3, (1, 1)), (1, 20, 24, 9, 13, 5, 4, (2, 0)):
            conv = Conv(*sizes, (stride, stride))
            tensors = Tensors(conv, direction, precision)
            job = Correlation(conv, direction, tensors)
            launch(kernel, WORKGROUPS, 512, *job.first_arguments(), *job.window())
            tensors.check()


@pytest.mark.parametrize("target", ["gfx900", "gfx908"])
def test_version_16_for_weights(assemble, launch, target):
    kernel = assemble("Conv_Winograd_v16_5_0_stride1.s", target)
    for conv in Conv(2, 4, 4, 8, 8, 3, 3, (1, 1)), Conv(3, 5, 33, 9, 13, 5, 2, (2, 0)):
        tensors = Tensors(conv, WEIGHTS)
        job = Correlation(conv, WEIGHTS, tensors)
        data, filters, output = job.views
        strides = [*data.strides[1:3], *filters.strides[1:3], *output.strides[1:3]]
        arguments = job.first_arguments(Flags.SWAP_FILTER_CHANNELS | Flags.STRIDES) + job.window()
        launch(kernel, WORKGROUPS, 512, *arguments, None, 0.0, *strides)
        tensors.check()


ALPHA, BETA = 0.75, 0.125
ACTIVATIONS = {
    1: lambda x: np.where(x > 0, x, ALPHA * x),
    2: lambda x: 1 / (1 + np.exp(-x)),
    3: lambda x: ALPHA * np.tanh(BETA * x),
}


@pytest.mark.parametrize("target, precision", [("gfx908", "fp32"), ("gfx942", "fp16")])
def test_version_30_with_bias_and_activation(assemble, launch, target, precision):
    file = f"Conv_Winograd_v30_3_1_{FILES[precision]}_f2x3_stride1.s"
    kernel, conv = assemble(file, target, FORCE_CACHE_BYPASS_ON_STORE=0), Conv(2, 2, 7, 9, 5, 3, 3, (1, 1))
    bias = encode(np.arange(conv.k) / 4, precision)
    for mode, activation in ACTIVATIONS.items():
        tensors = Tensors(conv, FORWARD, precision)
        job = Correlation(conv, FORWARD, tensors)
        flags = Flags.BIAS | Flags.STRIDES | Flags.GROUP_STRIDES | Flags.ACTIVATION_MODE
        arguments = [*job.first_arguments(flags), *job.window(), bias, ALPHA, BETA, 0, 0, 0, 0]
        launch(kernel, WORKGROUPS, 512, *arguments, *job.strides(bias.itemsize), mode)
        expected = activation(tensors.expected + bias[:, None, None])
        np.testing.assert_allclose(tensors.y, expected, rtol=0, atol=4 * np.finfo(bias.dtype).eps)


@pytest.mark.parametrize("ending, stride", [("", 1), ("_stride_2_dec", 2)])
def test_version_9_with_bias_and_activation(assemble, launch, ending, stride):
    conv = Conv(2, 18, 20, 9, 11, 3, 3, (1, 1), (stride, stride))
    tensors, bias = Tensors(conv, FORWARD), np.arange(conv.k, dtype=np.float32)
    job = Correlation(conv, FORWARD, tensors)
    kernel = assemble(f"conv_3x3_wheel_alpha_v9_2_7{ending}.s", "gfx803")
    launch(
        kernel,
        WORKGROUPS,
        512,
        *job.first_arguments(Flags.BIAS | Flags.LEAKY_RELU),
        *job.window(),
        bias,
        ALPHA,
    )
    np.testing.assert_array_equal(tensors.y, ACTIVATIONS[1](tensors.expected + bias[:, None, None]))
