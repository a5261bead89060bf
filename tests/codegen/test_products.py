"""The matrix routines that other hosts would build give the same bits as this host's."""

import copy
import ctypes

import numpy as np
import pytest

from fastgcn.codegen import products
from fastgcn.machine.layouts import Worker
from fastgcn.machine.matrix import Product
from fastgcn.machine.structs import size_of
from fastgcn.native.host import LoadedCode, host_target
from fastgcn.scheduler.workspace import Pages

PRODUCTS = [
    Product(32, 1, 8, 16, group=4, pairwise=True, flushes=True),
    Product(16, 4, 2, 32, group=2, pairwise=True, flushes=True),
    Product(16, 1, 16, 16, group=8, sparse=True),
    Product(16, 1, 4, 64),
]
# The dwords in a vector, and whether it is an x86 (without F16C). Only an x86 can stand in for one.
HOSTS = [(4, False), (16, False)] + [(4, True)] * host_target().is_x86


def result_of(product, host):
    rng = np.random.default_rng(0)
    rows = rng.integers(2**32, size=(128, 64), dtype=np.uint32)
    rows &= rng.choice(np.uint32([0xFFFFFFFF, 0xBFFFBFFF, 0x81FF81FF, 0x807FFFFF, 0x9FFFFFFF]), rows.shape)
    worker, code = Pages(size_of(Worker)), LoadedCode(products.compile_product(product, host))
    worker.bytes.seek(Worker.layout["data"].offset)
    worker.bytes.write(np.uint64([row.ctypes.data for row in rows]).tobytes())
    ctypes.CFUNCTYPE(None, ctypes.c_int64)(code.address_of("product"))(worker.address)
    results = rows[: product.result_rows].T.copy().view(f"f{product.result_bits // 8}")
    return np.where(np.isnan(results), np.nan, results).tobytes()


@pytest.mark.parametrize("product", PRODUCTS, ids=str)
def test_every_host_gives_the_same_bits(product):
    own = result_of(product, host_target())
    for lanes, is_x86 in HOSTS:
        other = copy.copy(host_target())
        vars(other).update(lanes=lanes, is_x86=is_x86, converts_halves=not is_x86)
        assert result_of(product, other) == own, (lanes, is_x86)
