"""The Triton f16 matrix product against NumPy's float32 one, on the same cores."""

import timeit
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from kernels import triton_kernels

SIZE = 1024


@pytest.fixture(scope="module")
def product():
    return triton_kernels.matmul(SIZE, SIZE, SIZE)


@pytest.fixture(scope="module")
def numpy_seconds(product, report):
    a, b = (matrix.astype(np.float32) for matrix in product.arguments[1:3])
    c = np.empty_like(a)
    with threadpool_limits(report.threads):
        return min(timeit.repeat(lambda: np.matmul(a, b, out=c), number=1, repeat=10))


@pytest.mark.parametrize("engine", ["jit", "interpreter"])
@pytest.mark.parametrize("sums", ["exact", "quick"])
@pytest.mark.parametrize("cdna_target", triton_kernels.TARGETS)
def test_f16_product(product, numpy_seconds, cdna_target, sums, engine, shortest, report):
    launch = partial(product.prebuilt(cdna_target), engine=engine, matrix_sums=sums)
    launch()
    seconds = shortest(launch, lambda: product.arguments[0].fill(0))
    product.check()
    report.add(
        f"{SIZE}³ f16 Triton product on {cdna_target}, {sums} sums, {engine}",
        f"{1e3 * seconds:.0f} ms, {seconds / numpy_seconds:.1f}x NumPy's float32",
        {"exact": "at most 4x", "quick": "at most 1.5x"}[sums] if engine == "jit" else "",
    )
