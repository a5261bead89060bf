"""Direct convolutions, whose sizes are fixed when they are assembled."""

import numpy as np
import pytest

from .convolution import BACKWARD, BUFFER_TYPES, FORWARD, WEIGHTS, Conv, Tensors, ceil_div, encode

SAME = {"r": 3, "s": 3, "pad": (1, 1)}


def cases(names, rows):
    return pytest.mark.parametrize(names, rows, ids=lambda v: None if isinstance(v, dict) else str(v))


def is_power_of_two(number):
    return number.bit_count() == 1


def with_sizes(conv, *arrays):
    """The arguments of most of these kernels. Only the arrays are read."""
    return conv.n, conv.c, conv.h, conv.w, conv.k, 1, 0, 0, *arrays, None


def pointwise_symbols(source, filters, output, precision):
    """What the 1x1 kernels are told of their three tensors. Strides count bytes."""
    symbols = {"wei_h": 1, "wei_w": 1, "pad_h": 0, "pad_w": 0, "stride_h": 1, "stride_w": 1}
    symbols |= {"vec_c_in": 1, "vec_k_out": 1, "vec_c_filter": 1}
    symbols |= {"acc_type": BUFFER_TYPES["fp32"], "buf_type": BUFFER_TYPES[precision]}
    symbols |= zip(("batch_size", "input_channels", "img_h", "img_w"), source.shape, strict=True)
    symbols |= zip(("output_channels", "out_h", "out_w"), output.shape[1:], strict=True)
    for name, axes, array in (
        ("input", "nchw", source),
        ("filter", "kchw", filters),
        ("output", "nkhw", output),
    ):
        symbols |= {f"{name}_{axis}_stride": step for axis, step in zip(axes, array.strides, strict=True)}
        symbols[f"{name}_buffer_size"] = array.nbytes
    return symbols


def pointwise_data_symbols(tensors, direction, precision):
    backward = direction == BACKWARD
    filters = tensors.w.swapaxes(0, 1) if backward else tensors.w
    return pointwise_symbols(tensors.source, filters, tensors.result, precision) | {
        "weights_layout": backward
    }


@cases(
    "target, direction, conv, filters, lines",
    [
        ("gfx803", FORWARD, Conv(2, 4, 4, 8, 8, **SAME), 2, 2),
        ("gfx803", BACKWARD, Conv(1, 5, 8, 7, 67, **SAME), 2, 3),
        ("gfx803", FORWARD, Conv(1, 4, 3, 5, 131, **SAME), 1, 2),
        ("gfx900", FORWARD, Conv(2, 8, 6, 13, 13, **SAME), 4, 2),
        ("gfx900", FORWARD, Conv(1, 4, 1, 1, 4, **SAME), 1, 1),
        ("gfx900", BACKWARD, Conv(3, 3, 4, 5, 65, **SAME), 2, 4),
        ("gfx906", FORWARD, Conv(1, 8, 12, 6, 64, **SAME, groups=2), 2, 6),
        ("gfx906", FORWARD, Conv(1, 4, 2, 3, 999, **SAME), 1, 1),
        ("gfx908", FORWARD, Conv(1, 12, 9, 11, 193, **SAME), 8, 3),
        ("gfx90a", BACKWARD, Conv(2, 7, 8, 9, 30, **SAME), 3, 8),
    ],
)
def test_3x3(assemble, launch, target, direction, conv, filters, lines):
    tensors = Tensors(conv, direction)
    inputs, outputs = tensors.source.shape[1], tensors.result.shape[1]
    lanes = ceil_div(conv.w, ceil_div(conv.w, 64))
    kernel = assemble(
        "conv3x3.s",
        target,
        batch_size=conv.n,
        img_width=conv.w,
        img_height=conv.h,
        input_channels=inputs,
        output_channels=outputs,
        weights_layout=direction == BACKWARD,
        reverse_weights=direction == BACKWARD,
        limit_wave_cnt=0,
        filters_per_wave=filters,
        output_lines_per_wave=lines,
        group_counts=conv.groups,
        k_group_size_is_power_of_two=is_power_of_two(outputs // conv.groups),
        workgroup_size_x=lanes,
    )
    grid = ceil_div(outputs, filters), ceil_div(conv.h, lines), conv.n
    launch(kernel, grid, lanes, tensors.source, tensors.w, tensors.result, 0.0)
    tensors.check()


POINTWISE = {
    "read_size": 1,
    "k_mult": 4,
    "chunks_per_wave": 2,
    "chunk_size": 16,
    "n_mult": 1,
    "c_mult": 2,
    "waves_c_in_group": 1,
    "waves_k_in_group": 1,
}


def pointwise_launch_sizes(output, tuning):
    n, k, h, w = output.shape
    grid = (
        ceil_div(h * w, tuning["chunks_per_wave"] * tuning["chunk_size"]),
        ceil_div(k, tuning["k_mult"] * tuning["waves_k_in_group"]),
        ceil_div(n, tuning["n_mult"] * 64 // tuning["chunk_size"]),
    )
    return grid, 64 * tuning["waves_c_in_group"] * tuning["waves_k_in_group"]


@cases(
    "target, direction, precision, conv, tuning",
    [
        ("gfx803", FORWARD, "fp32", Conv(5, 6, 7, 7, 7), {}),
        ("gfx900", FORWARD, "fp32", Conv(1, 1, 1, 1, 1), {"k_mult": 1, "c_mult": 1, "chunks_per_wave": 1}),
        (
            "gfx900",
            FORWARD,
            "fp32",
            Conv(9, 12, 13, 9, 11),
            {"read_size": 3, "chunks_per_wave": 5, "n_mult": 2},
        ),
        ("gfx900", FORWARD, "fp16", Conv(3, 8, 10, 7, 7), {}),
        ("gfx906", BACKWARD, "fp32", Conv(3, 16, 12, 5, 13), {"waves_c_in_group": 3, "waves_k_in_group": 2}),
        ("gfx906", FORWARD, "fp16", Conv(5, 8, 6, 9, 15), {"read_size": 4, "chunks_per_wave": 8}),
        ("gfx908", BACKWARD, "fp16", Conv(2, 8, 12, 11, 13), {"chunk_size": 64, "waves_c_in_group": 2}),
        (
            "gfx90a",
            FORWARD,
            "fp32",
            Conv(17, 4, 9, 3, 7),
            {"read_size": 4, "chunks_per_wave": 4, "chunk_size": 4},
        ),
        ("gfx90a", FORWARD, "fp16", Conv(3, 6, 8, 5, 9), {"read_size": 1, "waves_k_in_group": 2}),
        ("gfx908", FORWARD, "fp32", Conv(3, 10, 17, 6, 7), {"k_mult": 16, "read_size": 2}),
        ("gfx900", BACKWARD, "fp16", Conv(4, 8, 6, 5, 7), {}),
    ],
)
def test_1x1(assemble, launch, target, direction, precision, conv, tuning):
    tensors, tuning = Tensors(conv, direction, precision), POINTWISE | tuning
    kernel = assemble("conv1x1u.s", target, **pointwise_data_symbols(tensors, direction, precision), **tuning)
    arguments = with_sizes(conv, tensors.source, tensors.w, tensors.result)
    launch(kernel, *pointwise_launch_sizes(tensors.result, tuning), *arguments)
    tensors.check()


ALPHA, BETA, GAMMA = 0.5, 0.75, 1.5
ACTIVATIONS = {
    1: lambda x: 1 / (1 + np.exp(-x)),
    2: lambda x: BETA * np.tanh(ALPHA * x),
    3: lambda x: np.maximum(x, 0),
    4: lambda x: np.log1p(np.exp(x)),
    5: np.abs,
    6: lambda x: np.maximum(ALPHA + BETA * x, 0) ** GAMMA,
    7: lambda x: np.clip(x, 0, ALPHA),
    8: lambda x: np.where(x > 0, x, ALPHA * x),
    9: lambda x: np.where(x > 0, x, ALPHA * np.expm1(x)),
}


@pytest.mark.parametrize("mode", ACTIVATIONS)
@pytest.mark.parametrize("target, precision", [("gfx900", "fp32"), ("gfx906", "fp16")])
def test_1x1_with_bias_and_activation(assemble, launch, target, precision, mode):
    # The count of pixels is even, since the fp16 kernel has no activation for an odd one at the end.
    tensors = Tensors(Conv(3, 2, 8, 5, 6), FORWARD, precision)
    number, bias = tensors.y.dtype.type, encode(np.arange(-4, 4) / 4, precision)
    symbols = pointwise_data_symbols(tensors, FORWARD, precision) | POINTWISE
    fusion = {"fusion_mode": 1, "bias_mode": 1, "enable_activ": 1, "activ_mode": mode}
    kernel = assemble("conv1x1u_bias_activ.s", target, **symbols, **fusion)
    arguments = *map(number, (ALPHA, BETA, GAMMA)), 0, tensors.x, tensors.y, tensors.w, bias
    launch(kernel, *pointwise_launch_sizes(tensors.y, POINTWISE), *arguments)
    expected = ACTIVATIONS[mode](tensors.expected + bias[:, None, None])
    tolerance = 4 * np.finfo(number).eps  # each step rounds to the tensors' type
    np.testing.assert_allclose(tensors.y, expected, rtol=tolerance, atol=tolerance)


STRIDED = {
    "chunk_size": 16,
    "dwords_per_ld": 1,
    "k_mult": 2,
    "c_mult": 2,
    "n_mult": 1,
    "w_mult": 1,
    "h_mult": 1,
    "h_per_chunk": 4,
    "waves_k_in_group": 1,
    "waves_c_in_group": 1,
}


@cases(
    "target, direction, conv, tuning",
    [
        ("gfx803", FORWARD, Conv(3, 4, 5, 9, 11, stride=(2, 2)), {}),
        ("gfx803", BACKWARD, Conv(2, 4, 6, 10, 14, stride=(2, 2)), {"dwords_per_ld": 2}),
        (
            "gfx900",
            FORWARD,
            Conv(5, 8, 7, 14, 23, stride=(2, 2)),
            {"dwords_per_ld": 3, "waves_c_in_group": 2},
        ),
        ("gfx906", BACKWARD, Conv(5, 6, 4, 7, 9, stride=(2, 2)), {"h_mult": 2, "waves_k_in_group": 3}),
        ("gfx908", FORWARD, Conv(1, 2, 2, 1, 1, stride=(2, 2)), {}),
        (
            "gfx90a",
            FORWARD,
            Conv(6, 6, 3, 13, 37, stride=(2, 2)),
            {"dwords_per_ld": 4, "w_mult": 2, "n_mult": 2},
        ),
        ("gfx908", BACKWARD, Conv(2, 2, 2, 12, 19, stride=(2, 2)), {"chunk_size": 64, "dwords_per_ld": 3}),
    ],
)
def test_1x1_with_stride(assemble, launch, target, direction, conv, tuning):
    tensors, tuning = Tensors(conv, direction), STRIDED | tuning
    stride, spread = (2, 1) if direction == FORWARD else (1, 2)
    symbols = pointwise_data_symbols(tensors, direction, "fp32")
    symbols |= {"stride_h": stride, "stride_w": stride, "idilation_h": spread, "idilation_w": spread}
    kernel = assemble("conv1x1u_stride2.s", target, **symbols, **tuning)
    rows, columns = conv.out_size
    lanes_across = tuning["chunk_size"] // tuning["h_per_chunk"]
    grid = (
        ceil_div(columns, ceil_div(tuning["dwords_per_ld"], stride) * tuning["w_mult"] * lanes_across)
        * ceil_div(rows, tuning["h_per_chunk"] * tuning["h_mult"]),
        ceil_div(tensors.result.shape[1], tuning["k_mult"] * tuning["waves_k_in_group"]),
        ceil_div(conv.n, tuning["n_mult"] * 64 // tuning["chunk_size"]),
    )
    block = 64 * tuning["waves_c_in_group"] * tuning["waves_k_in_group"]
    launch(kernel, grid, block, *with_sizes(conv, tensors.source, tensors.w, tensors.result))
    tensors.check()


POINTWISE_WEIGHTS = {
    "chunk_size": 4,
    "c_per_gpr": 4,
    "k_per_gpr": 4,
    "n_per_gpr": 1,
    "c_mult": 2,
    "k_mult": 2,
    "n_part_cnt": 1,
    "read_size": 1,
    "short_store": 0,
    "data_prefetch": 1,
}


@cases(
    "target, precision, conv, tuning",
    [
        ("gfx803", "fp32", Conv(3, 9, 11, 5, 7), {}),
        ("gfx803", "fp16", Conv(2, 8, 5, 6, 6), {}),
        ("gfx900", "fp32", Conv(7, 17, 5, 9, 9), {"read_size": 3, "n_part_cnt": 3, "n_per_gpr": 2}),
        ("gfx900", "fp16", Conv(3, 7, 9, 5, 5), {"short_store": 1, "read_size": 2}),
        ("gfx906", "fp16", Conv(4, 34, 18, 7, 7), {"chunk_size": 1, "c_per_gpr": 16, "k_per_gpr": 8}),
        ("gfx906", "bf16", Conv(2, 10, 7, 3, 11), {"read_size": 4}),
        (
            "gfx908",
            "fp32",
            Conv(5, 3, 3, 1, 1),
            {"chunk_size": 16, "c_per_gpr": 1, "k_per_gpr": 1, "n_per_gpr": 4},
        ),
        (
            "gfx90a",
            "fp32",
            Conv(2, 6, 9, 13, 11),
            {"chunk_size": 8, "c_per_gpr": 2, "k_per_gpr": 2, "read_size": 4},
        ),
        ("gfx90a", "bf16", Conv(3, 9, 4, 5, 5), {"short_store": 1, "data_prefetch": 3}),
    ],
)
def test_1x1_weights(assemble, launch, target, precision, conv, tuning):
    tensors, tuning = Tensors(conv, WEIGHTS, precision), POINTWISE_WEIGHTS | tuning
    kernel = assemble(
        "conv1x1wrw.s",
        target,
        **pointwise_symbols(tensors.x, tensors.w, tensors.y, precision),
        **tuning,
        hw_per_gpr=64 // (tuning["c_per_gpr"] * tuning["n_per_gpr"] * tuning["chunk_size"]),
        weights_layout=0,
        reverse_weights=0,
        do_not_use_default_perf_params=1,
    )
    grid = (
        1,
        ceil_div(conv.c, tuning["c_per_gpr"] * tuning["c_mult"]),
        ceil_div(conv.k, tuning["k_per_gpr"] * tuning["k_mult"]),
    )
    launch(kernel, grid, 64 * tuning["n_part_cnt"], *with_sizes(conv, tensors.x, tensors.w, tensors.y))
    tensors.check()


@cases(
    "target, precision, conv, chunk, filters, depth, waves",
    [
        ("gfx803", "fp32", Conv(2, 4, 4, 7, 7, **SAME), 16, 2, 2, 1),
        ("gfx803", "fp32", Conv(3, 8, 4, 10, 22, **SAME, stride=(2, 2)), 8, 4, 2, 2),
        ("gfx900", "fp32", Conv(3, 8, 6, 9, 37, **SAME), 8, 2, 1, 3),
        ("gfx900", "fp16", Conv(2, 4, 3, 5, 13, **SAME), 16, 1, 2, 1),
        ("gfx906", "fp16", Conv(4, 8, 4, 6, 35, **SAME), 8, 2, 1, 2),
        ("gfx908", "fp32", Conv(1, 8, 6, 1, 1, **SAME, groups=2), 16, 1, 1, 1),
        ("gfx90a", "fp16", Conv(2, 4, 4, 4, 18, **SAME), 16, 4, 1, 1),
        ("gfx906", "fp32", Conv(2, 4, 2, 5, 67, **SAME), 16, 2, 2, 2),
    ],
)
def test_3x3_weights(assemble, launch, target, precision, conv, chunk, filters, depth, waves):
    tensors, channels = Tensors(conv, WEIGHTS, precision), 64 // chunk
    kernel = assemble(
        "conv3x3wrw.s",
        target,
        elements_in_dword=4 // tensors.x.itemsize,
        batch_size=conv.n,
        img_h=conv.h,
        img_w=conv.w,
        input_channels=conv.c,
        output_channels=conv.k,
        wei_h=3,
        wei_w=3,
        pad_h=1,
        pad_w=1,
        stride_h=conv.stride[0],
        stride_w=conv.stride[1],
        weights_layout=0,
        reverse_weights=0,
        reverse_inout=0,
        limit_wave_cnt=0,
        enable_debug_output=0,
        chunk_size=chunk,
        c_per_wave=channels,
        k_per_wave=filters,
        n_per_group=waves,
        pipe_lines_depth=depth,
        group_counts=conv.groups,
        k_group_size_is_power_of_two=is_power_of_two(conv.k // filters // conv.groups),
    )
    grid = 1, conv.c // channels // conv.groups, conv.k // filters
    launch(kernel, grid, 64 * waves, *with_sizes(conv, tensors.x, tensors.w, tensors.y))
    tensors.check()


@cases(
    "file, target, direction, conv",
    [
        ("conv5x10u2v2f1.s", "gfx803", FORWARD, Conv(2, 3, 16, 15, 141, 5, 10, stride=(2, 2))),
        ("conv5x10u2v2f1.s", "gfx900", FORWARD, Conv(1, 1, 32, 9, 23, 5, 10, (3, 5), (2, 2))),
        ("conv5x10u2v2f1.s", "gfx908", FORWARD, Conv(1, 2, 16, 5, 10, 5, 10, stride=(2, 2))),
        ("conv5x10u2v2b1.s", "gfx803", BACKWARD, Conv(1, 16, 16, 21, 138, 5, 10, stride=(2, 2))),
        ("conv5x10u2v2b1.s", "gfx906", BACKWARD, Conv(1, 16, 17, 24, 143, 5, 10, stride=(2, 2))),
        (
            "conv7x7c3h224w224k64u2v2p3q3f1.s",
            "gfx803",
            FORWARD,
            Conv(1, 3, 64, 224, 224, 7, 7, (3, 3), (2, 2)),
        ),
        (
            "conv7x7c3h224w224k64u2v2p3q3f1.s",
            "gfx900",
            FORWARD,
            Conv(1, 3, 64, 224, 224, 7, 7, (3, 3), (2, 2)),
        ),
    ],
)
def test_large_filters(assemble, launch, file, target, direction, conv):
    tensors = Tensors(conv, direction)
    symbols = {"inp_h": conv.h, "inp_w": conv.w, "wei_c": conv.c, "wei_k": conv.k, "wei_layout": 0}
    kernel = assemble(file, target, **symbols, pad_h=conv.pad[0], pad_w=conv.pad[1])
    rows, columns = conv.out_size
    grid = ceil_div(columns, 64), ceil_div(rows, 4) * tensors.result.shape[1] // 16, conv.n
    launch(kernel, grid, (64, 8), tensors.source, tensors.w, tensors.result, 0.0)
    tensors.check()
