"""Norms of a sum over eight GPUs. Each GPU is a launch of its own, and they signal through memory."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.libraries.aiter.operands import BF16, F32, I8, Random, assert_close, exact

RANKS, WIDTH, EPSILON, SPINS = 8, 8192, 1e-5, 10


@pytest.mark.kernels("allreduce_*norm*", jit="layernorm_N8192")
def test_norm(gpu):
    """A rank has one row: its first workgroup clears signals, trusting that any others have seen them."""
    random, shape, quantises = Random(), (RANKS, WIDTH), "qnt" in gpu.path.name
    inputs, residual = [random.values(shape, BF16) for _ in range(RANKS)], random.values(shape, BF16)
    weight, bias, smoothing = random.values(WIDTH, BF16), random.values(WIDTH, BF16), random.scales(WIDTH)
    outs, sums, scales = (
        [gpu.empty(size, dtype) for _ in range(RANKS)]
        for size, dtype in [(shape, I8 if quantises else BF16), (shape, BF16), ((RANKS, 1), F32)]
    )
    pointers = np.uint64([gpu.address(array) for array in (*inputs, *outs, *sums, *scales)])
    signals = [gpu.zeros((RANKS, 2), np.int32) for _ in range(RANKS)]
    shared = pointers, *signals, residual, weight, bias, smoothing
    launches = [gpu.pack(*shared, rank, 2 * WIDTH, WIDTH, EPSILON, 1, SPINS) for rank in range(RANKS)]
    with ThreadPoolExecutor(RANKS) as pool:
        list(pool.map(lambda packed: gpu.run(1, 256, packed), launches))
    assert not np.any(signals)

    # The layer norm works out the mean but never subtracts it, so it too is an RMS norm.
    total = sum(map(exact, inputs)) + exact(residual)
    expected = total / np.sqrt((total**2).mean(1, keepdims=True) + EPSILON) * exact(weight) + exact(bias)
    for out, its_sum, scale in zip(outs, sums, scales, strict=True):
        assert_close(its_sum, total, BF16)
        if quantises:
            assert_close(out * scale, expected * smoothing, I8)
        else:
            assert_close(out, expected, BF16)
