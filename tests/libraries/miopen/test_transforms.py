"""Winograd in several passes: kernels transform the data and the filters, NumPy multiplies
them, and a third kernel transforms the products back. The transforms have fractions, so they round."""

import numpy as np
import pytest

from .convolution import BACKWARD, BUFFER_TYPES, FORWARD, WEIGHTS, Conv, Tensors, ceil_div, decode, encode

WORKGROUPS = 3


def tile_symbols(output, taps, data, dilation=1):
    sizes = {"o": output, "f": taps, "d": data}
    symbols = {f"xform{axis}_{name}_size": size for axis in "xy" for name, size in sizes.items()}
    return symbols | {"fdilation_w": dilation, "fdilation_h": dilation, "acc_type": BUFFER_TYPES["fp32"]}


def arguments(data, filters, output, pad, source, result):
    """The first three give the sizes of the whole correlation, and the last two are one pass's arrays."""
    sizes = [*data.shape, len(filters), WORKGROUPS, 0, 0]
    return [*sizes, source, None, result, None, *filters.shape[2:], *pad, *output.shape[2:], None, 0.0]


def blank(precision, *shape):
    return encode(np.full(shape, np.nan), precision)


@pytest.mark.parametrize(
    "target, precision, size, taps, stride, tolerance",
    [
        ("gfx900", "fp32", 3, 2, 1, 0),
        ("gfx900", "fp32", 3, 6, 1, 0.01),
        ("gfx906", "fp32", 5, 3, 1, 0.01),
        ("gfx906", "fp16", 3, 2, 1, 0),
        ("gfx908", "fp32", 7, 2, 1, 0.01),
        ("gfx908", "bf16", 3, 2, 1, 0),
        ("gfx90a", "fp32", 3, 3, 2, 0.01),
    ],
)
def test_weights(assemble, launch, target, precision, size, taps, stride, tolerance):
    conv = Conv(2, 5, 15, 9, 7, size, size, (size // 2, size // 2), (stride, stride))
    tensors = Tensors(conv, WEIGHTS, precision)
    data, filters, output = views = [array.swapaxes(0, 1) for array in (tensors.x, tensors.y, tensors.w)]
    side = size + (taps - 1) * (2 if size == 7 else stride)
    symbols = tile_symbols(size, taps, side, stride)
    symbols |= {"buf_type": BUFFER_TYPES[precision], "MIOPEN_USE_RNE_BFLOAT16": 1}

    def transform(name, grid, source, source_view, result, result_view):
        strides = *source_view.strides, *filters.strides, *result_view.strides
        kernel = assemble(f"xform_{name}.s", target, **symbols)
        launch(kernel, grid, 64, *arguments(*views, conv.pad, source, result), *strides)

    def by_image(tiles):
        return tiles.transpose(2, 3, 0, 1)

    terms = conv.n * ceil_div(conv.out_size[0], taps) * ceil_div(conv.out_size[1], taps)
    data_tiles, filter_tiles = (blank(precision, side, side, count, terms) for count in (conv.c, conv.k))
    transform("data", WORKGROUPS, tensors.x, data, data_tiles, by_image(data_tiles))
    transform("filter", WORKGROUPS, tensors.y, filters, filter_tiles, by_image(filter_tiles))
    products = encode(decode(data_tiles) @ decode(filter_tiles).swapaxes(2, 3), precision)
    transform("out", ceil_div(conv.c * conv.k, 64), products, by_image(products), tensors.w, output)
    np.testing.assert_allclose(decode(tensors.w), tensors.expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    "target, direction, precision, size, tolerance",
    [
        ("gfx900", FORWARD, "fp32", 2, 0),
        ("gfx900", BACKWARD, "fp32", 3, 0.001),
        ("gfx906", FORWARD, "fp16", 4, 0.001),
        ("gfx908", BACKWARD, "fp16", 5, 0.001),
        ("gfx908", FORWARD, "fp32", 6, 0.001),
    ],
)
def test_data(assemble, launch, target, direction, precision, size, tolerance):
    conv = Conv(2, 5, 7, 11, 13, 3, 3, (1, 1))
    tensors, side = Tensors(conv, direction, precision), size + 2
    data, output = tensors.source, tensors.result
    filters = tensors.w.swapaxes(0, 1) if direction == BACKWARD else tensors.w

    def transform(name, source, source_view, result, result_view):
        """Views have the axes (place in a tile, image or filter, channel, row, column)."""
        types = [BUFFER_TYPES["fp16" if array.dtype == np.float16 else "fp32"] for array in (source, result)]
        kernel = assemble(
            f"xform_bidirect_winograd_{name}.s",
            target,
            **tile_symbols(size, 3, side),
            xform_mirror=name == "filter" and direction == BACKWARD,
            in_type=types[0],
            out_type=types[1],
        )
        (source_step, *source_strides), (result_step, *result_strides) = (
            source_view.strides,
            result_view.strides,
        )
        strides = *source_strides, 0, 0, 0, 0, *result_strides, 1, source_step, 0, result_step
        launch(kernel, WORKGROUPS, 512, *arguments(data, filters, output, conv.pad, source, result), *strides)

    inputs, tiles = data.shape[1], (ceil_div(conv.h, size), ceil_div(conv.w, size))
    data_tiles = blank("fp32", side**2, inputs, conv.n, *tiles)
    filter_tiles = blank("fp32", side**2, inputs, len(filters), 1, 1)
    transform("data", data, data[None], data_tiles, data_tiles.swapaxes(1, 2))
    transform("filter", tensors.w, filters[None], filter_tiles, filter_tiles.swapaxes(1, 2))
    products = np.einsum("pck,pcnhw->pknhw", filter_tiles[..., 0, 0], data_tiles, order="C")
    transform("out", products, products.swapaxes(1, 2), output, output[None])
    np.testing.assert_allclose(output, tensors.expected, rtol=0, atol=tolerance)
