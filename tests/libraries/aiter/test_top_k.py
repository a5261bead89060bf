"""Picking the largest of each row: experts for a token, or tokens for sparse attention."""

import struct

import numpy as np
import pytest

from tests.libraries.aiter.launching import groups
from tests.libraries.aiter.operands import F32, TYPES, Random, assert_close, exact

KEPT = 2048


def assert_largest(values, indices):
    """Ties may go either way."""
    assert len(set(indices)) == len(indices) and indices.min() >= 0
    assert np.array_equal(np.sort(values[indices]), np.sort(values)[-len(indices) :])


@pytest.mark.kernels("topksoftmax/*", jit="_4x256x8", sample=7)
@pytest.mark.parametrize(("tokens", "gap", "renormalise"), [(1, 0, False), (29, 3, True)])
def test_softmax(gpu, tokens, gap, renormalise):
    kernel = gpu.settings
    logits = Random().values((tokens, kernel.num_experts), TYPES[kernel.dtype])
    experts, weights = (gpu.empty((tokens, kernel.topk), dtype, gap) for dtype in (np.int32, F32))
    gpu.launch(
        groups(tokens, kernel.subm),
        *(experts, weights, logits, tokens, kernel.num_experts, kernel.topk, renormalise, weights.strides[0]),
    )
    powers = np.exp(exact(logits))
    for row, picked in zip(powers, experts, strict=True):
        assert_largest(row, picked)
    kept = np.take_along_axis(powers, experts, 1)
    assert_close(weights, kept / (kept if renormalise else powers).sum(1, keepdims=True), F32)


@pytest.mark.kernels("topk_per_row_*/*", jit="decode")
@pytest.mark.parametrize("lengths", [(5, 2048), (2049, 9001)], ids=str)
def test_long_rows(gpu, lengths):
    logits, ends = gpu.copy(Random().values((2, max(lengths)), F32), gap=3), np.int32(lengths)
    indices, stride = gpu.empty((2, KEPT), np.int32), logits.strides[0] // 4
    if "decode" in gpu.path.name:
        packed = struct.pack("<3Q3i", *map(gpu.address, (logits, ends, indices)), stride, 1, 1)
    else:
        arrays = gpu.empty((2, KEPT), np.uint64), logits, np.zeros(2, np.int32), ends, indices
        packed = struct.pack("<5Q8x2i", *map(gpu.address, arrays), stride, 1)
    gpu.run(2, 1024, packed)
    for row, picked, length in zip(logits, indices, lengths, strict=True):
        assert_largest(row[:length], picked[:length])
        assert (picked[length:] == -1).all()
