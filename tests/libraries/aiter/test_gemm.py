"""Products of an matrix of M rows and the transpose of one of N rows; both have K columns."""

import struct

import numpy as np
import pytest

from tests.libraries.aiter.launching import groups, shuffled
from tests.libraries.aiter.operands import BF16, F16, F32, FP4, I8, Random, assert_close, exact


@pytest.mark.kernels("bf16gemm/*", jit="32x64_splitk_clean", sample=8)
@pytest.mark.parametrize(
    ("m", "n", "k", "gap", "result", "biased"),
    [(1, 64, 192, 0, F32, False), (37, 128, 320, 1, F32, True), (161, 64, 576, 6, BF16, True)],
)
def test_bf16(gpu, m, n, k, gap, result, biased):
    random, kernel = Random(), gpu.settings
    n = kernel.tileN * groups(n, kernel.tileN)
    if not kernel.bias:  # Those leave only bf16.
        result, biased = BF16, False
    a, b, bias = random.values((m, k), BF16), random.values((n, k), BF16), random.values(n, BF16)
    expected = exact(a) @ exact(b).T + biased * exact(bias)
    a, b = gpu.copy(a, gap), shuffled(b) if kernel.bPreshuffle else gpu.copy(b, gap)
    out, semaphores = gpu.empty((m, n), result), gpu.zeros((16, 64), np.int32)
    splits = 3 if kernel.splitK else 1
    strides = [stride for array in (out, out, a, b) for stride in (array.strides[0], 0)]
    gpu.launch(
        (n // kernel.tileN, groups(m, kernel.tileM), splits),
        *(out, None, a, b, 1.0, 0.0, *strides, m, n, k, splits, result is BF16, bias, biased, semaphores),
    )
    assert_close(out, expected, F32, *[result] * splits)
    assert not semaphores.any()


@pytest.mark.kernels("i8gemm/*", jit="16x128")
@pytest.mark.parametrize(("m", "k", "gap", "splits"), [(1, 128, 0, 1), (37, 384, 16, 1), (161, 640, 3, 3)])
def test_int8(gpu, m, k, gap, splits):
    random, kernel, n = Random(), gpu.settings, 256
    splits = splits if kernel.splitK else 1
    a, b = gpu.copy(random.values((m, k), I8), gap), random.values((n, k), I8)
    a_scales, b_scales, bias = random.scales((m, 1), I8), random.scales(n, I8), random.values(n, F32)
    out = gpu.zeros((m, n), BF16)
    gpu.launch(
        (n // kernel.tile_n * splits, groups(m, kernel.tile_m)),
        *(out, a, shuffled(b), a_scales, b_scales, bias, m, n, k, k + gap, k, out.strides[0], splits),
    )
    assert_close(out, exact(a) @ exact(b).T * a_scales * b_scales + bias, *[BF16] * splits)


def block_scaled(fp8, m, n, k):
    """fp8 operands, a scale for each 128 of a row of A and each square of 128 in B, and their product."""
    random = Random()
    a, b = random.values((m, k), fp8), random.values((n, k), fp8)
    a_scales, b_scales = random.scales((m, k // 128)), random.scales((n // 128, k // 128))
    product = (exact(a) * a_scales.repeat(128, 1)) @ (exact(b) * b_scales.repeat(128, 0).repeat(128, 1)).T
    return a, b, a_scales, b_scales, product


@pytest.mark.kernels("fp8gemm_blockscale/*", jit="32x128", sample=3)
@pytest.mark.parametrize(("m", "k", "gap", "splits"), [(1, 128, 0, 1), (37, 384, 16, 1), (131, 640, 3, 3)])
def test_fp8_with_block_scales(gpu, m, k, gap, splits):
    n = 256
    a, b, a_scales, b_scales, product = block_scaled(gpu.fp8, m, n, k)
    out, bias = gpu.zeros((m, n), BF16), Random().values(n, F32)
    gpu.launch(
        (n // 128 * splits, groups(m, gpu.settings.tile_m)),
        *(out, gpu.copy(a, gap), shuffled(b), a_scales.T.copy(), b_scales, bias),
        *(m, n, k, k + gap, k, out.strides[0], splits, m, n // 128, k // 128),
    )
    assert_close(out, product + bias, *[BF16] * splits)


def microscaled(random, rows, k):
    """fp4 in pairs, an exponent for each 32 in the order that the kernels read, and what they stand for."""
    values = random.values((rows, k), FP4, 3.0)
    exponents = random.generator.integers(124, 130, (256 * groups(rows, 256), k // 32), np.uint8)
    tiles = exponents.reshape(-1, 2, 16, k // 256, 2, 4).transpose(0, 3, 5, 2, 4, 1)
    pairs = values.view(np.uint8)[:, ::2] | values.view(np.uint8)[:, 1::2] << 4
    return (
        pairs,
        tiles.reshape(exponents.shape),
        exact(values) * 2 ** (exponents[:rows] - 127.0).repeat(32, 1),
    )


@pytest.mark.kernels("f4gemm/*", jit="_32x128", sample=8)
@pytest.mark.parametrize(("m", "tiles", "k", "log_splits"), [(1, 1, 256, 0), (131, 2, 1024, 1)])
def test_fp4_with_exponents(gpu, m, tiles, k, log_splits):
    random, kernel = Random(), gpu.settings
    n, log_splits = tiles * kernel.tile_N, log_splits * kernel.splitK
    (a, a_scales, exact_a), (b, b_scales, exact_b) = microscaled(random, m, k), microscaled(random, n, k)
    out = gpu.zeros((32 * groups(m, 32), n), BF16)  # aiter pads it so
    gpu.launch(
        (tiles, groups(m, kernel.tile_M), 2**log_splits),
        *(out, None, gpu.copy(a), shuffled(b) if kernel.bpreshuffle else b, 1.0, 0.0, n, 0, n, 0, k, 0, k, 0),
        *(m, n, k, a_scales, b_scales, k // 32, 0, k // 32, 0, log_splits),
    )
    assert_close(out[:m], exact_a @ exact_b.T, F32, *[BF16] * 2**log_splits)


@pytest.mark.kernels("flatmm_*")
@pytest.mark.parametrize(("m", "n", "k"), [(128, 256, 256), (131, 512, 640)])
def test_flat_fp8(gpu, m, n, k):
    a, b, a_scales, b_scales, product = block_scaled(gpu.fp8, m, n, k)
    out = gpu.empty((m, n), F16)
    # It loads a tile past A's last column, and scales for 128 rows, and so needs the guard values after them.
    inputs = gpu.copy(a), shuffled(b), gpu.copy(a_scales.T), b_scales.T.copy()
    packed = struct.pack("<2Q8x2Q8xQ32x3i12x", *map(gpu.address, (*inputs, out)), k, n, m)
    gpu.run((n // 256, groups(m, 128)), 256, packed)
    assert_close(out, product, F16, F32)
