"""The gradients of spatial batch normalisation, from the saved mean and variance."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    "target, shape",
    [
        ("gfx803", (66, 1, 9, 9)),
        ("gfx908", (66, 2, 13, 13)),
        ("gfx900", (68, 3, 17, 11)),
        ("gfx906", (66, 1, 16, 32)),
    ],
)
def test_backward(assemble, launch, target, shape):
    n, c, h, w = shape
    random, axes, count, block = np.random.default_rng(0), (0, 2, 3), n * h * w, 512
    x, dy = random.normal(size=(2, *shape)).astype(np.float16)
    scale = random.uniform(0.5, 2, (c, 1, 1)).astype(np.float32)
    mean = x.mean(axes, np.float32).reshape(c, 1, 1)
    inverse_deviation = 1 / x.std(axes, np.float32).reshape(c, 1, 1)
    dx, (dscale, dbias) = np.full_like(x, np.nan), np.full((2, c, 1, 1), np.nan, np.float32)
    kernel = assemble(
        "gcnAsmBNBwdTrainSpatial.s",
        target,
        MIO_BN_USESAVED=1,
        MIO_BN_HW=h * w,
        MIO_BN_CHW=c * h * w,
        MIO_BN_NCHW=x.size,
        MIO_BN_NHW_FLOAT=np.float32(count).view(np.uint32),
        MIO_BN_LDSGCN_SIZE=block // 64,
        MIO_BN_GRP0=block,
        MIO_BN_GRP1=1,
        MIO_BN_GRP2=1,
    )
    launch(kernel, c, block, x, dy, dx, scale, dscale, dbias, mean, inverse_deviation, 1 / count)

    normal, dy = (x.astype(float) - mean) * inverse_deviation, dy.astype(float)
    bias_sum, scale_sum = dy.sum(axes, keepdims=True)[0], (normal * dy).sum(axes, keepdims=True)[0]
    np.testing.assert_allclose(dbias, bias_sum, atol=1e-3)
    np.testing.assert_allclose(dscale, scale_sum, atol=1e-3)
    expected = scale * inverse_deviation * (dy - (bias_sum + normal * scale_sum) / count)
    np.testing.assert_allclose(dx, expected, rtol=2**-10, atol=1e-6)
