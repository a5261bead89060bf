"""Convolutions as matrix products: v4r1 on the vector ALU, and thousands of generated kernels on MFMA."""

import re
from dataclasses import replace
from math import prod

import numpy as np
import pytest

from tests.sampling import swept_if

from .convolution import BACKWARD, FORWARD, WEIGHTS, Conv, Tensors, ceil_div
from .gemm_launches import LAUNCHES, Phases, Tiling, each_phase, sizes

NHWC_FOLDERS = [
    (target, f"igemm_gtc_xdlops_nhwc{ending}/{direction}_{precision}")
    for target, ending in [("gfx908", ""), ("gfx90a", "_gfx90a"), ("gfx942", "_gfx940")]
    for direction in (FORWARD, BACKWARD, WEIGHTS)
    for precision in ("fp32", "fp16", "bf16")
    if (target, precision) != ("gfx908", "bf16")
]
NCHW_FOLDERS = [
    ("gfx908", f"igemm_{name}")
    for name in ("gtc_fwd", "gtc_fwd_fp16", "gtc_bwd", "gtc_bwd_fp16", "wrw_gtc_gfx908", "gtc_wrw_fp16")
]
SHARES = 60  # of each folder's files; without --sweep only the first is run


def nhwc_problem(tiling):
    """One with part-filled tiles, and with as little symmetry as the kernel allows."""
    conv = Conv(3, 0, 0, 7, 5, groups=2)
    if not tiling.pointwise:
        conv = replace(conv, h=9, w=8, r=3, s=2, pad=(2, 1), dilation=(1, 2))
        if tiling.direction != BACKWARD or tiling.all_phases:
            conv = replace(conv, stride=(2, 3))
    summed = 5 if tiling.merges_taps else tiling.k * (4 if tiling.splits_sum else 3)
    c, k = {FORWARD: (summed, 40), BACKWARD: (40, summed), WEIGHTS: (24, 40)}[tiling.direction]
    return replace(conv, c=c * conv.groups, k=k * conv.groups)


def nchw_problem(tiling):
    """These kernels need whole tiles, and those that load vectors need a 1x1 filter or no padding."""
    if tiling.direction == WEIGHTS:
        conv = Conv(2, tiling.n, tiling.m, 4, 16)
        if tiling.pointwise:
            return conv
        return replace(conv, r=2, s=3, pad=(0, 0) if tiling.b_thread[1] > 1 else (1, 1), h=5, w=18)
    forward = tiling.direction == FORWARD
    c, k = (2 * tiling.k, tiling.m) if forward else (tiling.m, 2 * tiling.k)
    conv = Conv(tiling.n // tiling.pixels, c, k, 3, tiling.pixels)
    if tiling.pointwise:
        return replace(conv, w=max(8, tiling.pixels))
    if (tiling.b_thread[1] if forward else tiling.a_thread[3]) > 1:
        return replace(conv, h=3, w=5, stride=(2, 2))
    return replace(conv, h=3, w=5, r=3, s=2, pad=(1, 1), stride=(2, 1))


def check_generated(assemble, launch, file, target, **symbols):
    print(file.name)
    tiling = Tiling(file.stem)
    channels_last = tiling.layout == "nhwc"
    conv = nhwc_problem(tiling) if channels_last else nchw_problem(tiling)
    # Parts of a split sum are added atomically: in fp32, unless they are pairs of fp16.
    adds_pairs = channels_last and tiling.precision == "fp16" and not tiling.stores_singly
    tensors = Tensors(
        conv,
        tiling.direction,
        tiling.precision,
        channels_last=channels_last,
        initial=0 if tiling.splits_sum or tiling.direction == BACKWARD else np.nan,
        result_precision="fp32" if tiling.splits_sum and not adds_pairs else None,
    )
    filters = tensors.w
    if tiling.direction == BACKWARD and tiling.merges_taps:
        # Some overwrite their test of the channel, and read a tile's unused columns past the last filter.
        filters = np.pad(filters.ravel(), (0, tiling.n))
    kernel = assemble(file, target, **symbols)
    for grid, arguments in LAUNCHES[tiling.layout, tiling.direction](conv, tiling):
        launch(kernel, grid, tiling.block, tensors.x, filters, tensors.y, *map(np.uint32, arguments))
    tensors.check()


@pytest.mark.parametrize("share", [swept_if(share > 0, share) for share in range(SHARES)])
@pytest.mark.parametrize("target, folder", NHWC_FOLDERS + NCHW_FOLDERS)
def test_generated(kernels, assemble, launch, target, folder, share):
    files = sorted((kernels / "dynamic_igemm" / folder).glob("*.s"), reverse=True)
    for file in files[share::SHARES]:
        check_generated(assemble, launch, file, target)


@pytest.mark.parametrize(
    "target, files, symbols",
    [
        ("gfx90a", "gfx90a/fwd_fp16/*_ex1_bt64x64x*.s", {"igemm_fwd_fp16_alt_impl": 1}),
        ("gfx90a", "gfx90a/bwd_fp16/*_ex1_bt64x64x*.s", {"igemm_bwd_fp16_alt_impl": 1}),
        ("gfx90a", "gfx90a/wrw_fp16/*_ex1_bt64x64x*.s", {"igemm_wrw_fp16_alt_impl": 1}),
        ("gfx942", "gfx940/fwd_fp32/*_bt64x64x*_gkgs.s", {"atomic_add_using_cas": 1, "force_sc0_sc1": 1}),
        ("gfx942", "gfx940/fwd_fp16/*_bt64x64x*[0-9][0-9]_gkgs.s", {"atomic_add_using_cas": 1}),
    ],
)
def test_generated_variants(kernels, assemble, launch, target, files, symbols):
    """Products of fp16 by way of bfloat16, and atomic sums by compare-and-swap."""
    file = min(kernels.glob(f"dynamic_igemm/igemm_gtc_xdlops_nhwc_{files}"))
    check_generated(assemble, launch, file, target, **symbols)


def v4r1_tile(name):
    """The filters and the pixels that a workgroup takes, and its size."""
    filters, pixels, *lengths = map(int, re.search(r"_(\d+)x(\d+)x\d+_(\d+)x(\d+)_", name).groups())
    return filters, pixels, filters * pixels // prod(lengths)


@pytest.mark.parametrize(
    "target, tiling",
    [
        ("gfx900", "128x128x16_8x8_4x4x4x4x4x4_16x1x16x1_4x64"),
        ("gfx906", "128x64x8_8x8_4x4x4x4x4x2_8x1x8x2_2x64"),
        ("gfx900", "32x128x4_8x8_4x1x4x4x4x4_4x1x16x1_4x16"),
        ("gfx906", "32x32x4_4x4_2x2x4x2x4x2_4x2x8x1_4x16"),
    ],
)
@pytest.mark.parametrize("pointwise", [False, True])
def test_v4r1_forward(assemble, launch, target, tiling, pointwise):
    name = f"igemm_v4r1{'_1x1' * pointwise}_dynamic_{tiling}"
    filters, pixels, block = v4r1_tile(name)
    conv = Conv(16, 48, filters, 7, 11, stride=(2, 2))
    if not pointwise:
        conv = replace(conv, c=16, r=3, s=3, pad=(2, 1), dilation=(2, 1))
    tensors = Tensors(conv, FORWARD)
    kernel = assemble("dynamic_igemm/igemm_v4r1_dynamic.s", target, name)
    arguments = sizes(conv)[:-2] if pointwise else sizes(conv)
    launch(
        kernel, conv.n * prod(conv.out_size) // pixels, block, tensors.x, tensors.w, tensors.y, *arguments, 0
    )
    tensors.check()


@pytest.mark.parametrize("target, stride", [("gfx900", (1, 1)), ("gfx906", (2, 2))])
def test_v4r1_backward(assemble, launch, target, stride):
    conv = Conv(32, 128, 16, 3 if stride[0] > 1 else 4, 5, 3, 3, (1, 1), stride)
    conv = replace(conv, n=128 // np.gcd(128, prod(axis.length for axis in Phases.of(conv))).item())
    tensors, (down, across) = Tensors(conv, BACKWARD), Phases.of(conv)
    kernel = assemble("dynamic_igemm/igemm_bwd_gtc_dynamic.s", target, "igemm_bwd_gtc")
    for _, phase in each_phase(down, across):
        grid = conv.n * down.length * across.length // 128
        launch(kernel, grid, 256, tensors.x, tensors.w, tensors.y, *sizes(conv), *phase, 0)
    tensors.check()


@pytest.mark.parametrize(
    "target, tiling, conv",
    [
        ("gfx900", "32x32x4_4x4_2x2x4x2x4x2_4x2x8x1_4x16", Conv(4, 32, 32, 5, 7, 3, 3, (1, 1))),
        ("gfx906", "128x128x16_8x8_4x4x4x4x4x4_16x1x16x1_4x64", Conv(2, 32, 128, 9, 8, 2, 2, stride=(2, 2))),
        ("gfx906", "128x128x16_8x8_4x4x4x4x4x4_16x1x16x1_16x16", Conv(16, 128, 128, 3, 5)),
    ],
)
def test_v4r1_weights(assemble, launch, target, tiling, conv):
    name = f"igemm_v4r1_dynamic_wrw_{tiling}"
    filters, taps, block = v4r1_tile(name)
    tensors = Tensors(conv, WEIGHTS)
    # It is the forward kernel, with images and channels swapped and the output gradient as its filter.
    swapped = Conv(
        conv.c, conv.n, conv.k, conv.h, conv.w, *conv.out_size, conv.pad, conv.dilation, conv.stride
    )
    arguments = sizes(swapped)
    arguments[5:7] = conv.r, conv.s
    grid = ceil_div(conv.k, filters) * ceil_div(conv.c * conv.r * conv.s, taps)
    kernel = assemble("dynamic_igemm/igemm_v4r1_wrw_dynamic.s", target, name)
    launch(kernel, grid, block, tensors.x, tensors.y, tensors.w, *arguments, 0)
    tensors.check()
