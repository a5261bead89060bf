"""The matrix routines, as this host and others would build them, against the rules in exact fractions."""

import copy
import ctypes

import ml_dtypes
import numpy as np
import pytest

from fastgcn.codegen import products
from fastgcn.codegen.products import aligned
from fastgcn.machine.layouts import Worker
from fastgcn.machine.matrix import Product
from fastgcn.machine.structs import size_of
from fastgcn.native.host import LoadedCode, host_target
from fastgcn.native.llvm import I1
from fastgcn.scheduler.workspace import Pages
from tests.sampling import swept_if
from tests.semantics.cdna import sums
from tests.semantics.cdna.matrices import Shape

TYPES = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
PRODUCTS = [
    Product(32, 1, 8, "f16", "f16", "pairwise", 4),
    Product(16, 4, 2, "bf16", "bf16", "pairwise", 2),
    Product(16, 1, 16, "f16", "f16", "exact", 4),
    Product(4, 16, 2, "bf16", "bf16", "exact", 2),
    Product(32, 1, 8, "f16", "f16", "aligned", 8),
    Product(16, 1, 16, "bf16", "bf16", "aligned", 8, sparse=True),
    Product(32, 1, 16, "e4m3fnuz", "e5m2fnuz", "interleaved", 16),
    Product(16, 1, 32, "e4m3", "e5m2", "coarse", 16, saturating=True),
    Product(32, 1, 64, "e2m1", "e2m3", "coarse", 32, scaled=True),
]
MORE_PRODUCTS = [
    Product(16, 1, 4, "f32", "f32"),
    Product(4, 16, 4, "f16", "f16", "aligned", 4),
    Product(16, 1, 4, "f32", "f32", saturating=True),
    Product(16, 1, 16, "bf16", "bf16", "aligned", 8, saturating=True),
    Product(32, 1, 64, "e4m3", "e2m3", "coarse", 16, scaled=True),
    Product(16, 1, 128, "e2m1", "e5m2", "coarse", 16, scaled=True),
    Product(16, 1, 128, "e3m2", "e2m3", "coarse", 32, scaled=True),
    Product(32, 1, 64, "e3m2", "e3m2", "coarse", 32),
]
# The dwords in a vector, and whether it is an x86 (without F16C). Only an x86 can stand in for one.
HOSTS = [(4, False), (16, False)] + [(4, True)] * host_target().is_x86


def packed(items):
    """The rows for each lane's items."""
    codes = items.view(f"u{items.itemsize}")[..., None] >> np.arange(ml_dtypes.finfo(items.dtype).bits) & 1
    return list(np.packbits(codes.reshape(64, -1), axis=1, bitorder="little").view(np.uint32).T)


class Problem:
    def __init__(self, product, kind, rng):
        self.product, square = product, (product.blocks, product.size)
        self.shape = shape = Shape(product.size, product.depth, product.blocks, "f32", "", "", product.sparse)
        self.a = sums.numbers(rng, kind, TYPES[product.a], (*square, product.depth))
        self.b = sums.numbers(rng, kind, TYPES[product.b], (*square, product.depth << product.sparse))
        self.c = sums.numbers(rng, kind, np.float32, (*square, product.size), is_addend=True)
        lanes = shape.operand_items(self.a), shape.operand_items(self.b), shape.result_items(self.c)
        self.rows = [row for items in lanes for row in packed(items)]
        self.partners = np.broadcast_to(np.arange(product.depth), self.a.shape)
        self.scales = np.zeros((2, *self.a.shape), int)
        if product.sparse:
            indices = rng.integers(4, size=(64, product.items))
            self.rows.append((indices << 2 * np.arange(product.items)).sum(1))
            self.partners = self.partners // 2 * 4 + shape.operand_from(indices)
        if product.scaled:
            scales = rng.integers(-127, 128, (2, 64)) if kind == "special" else rng.integers(-9, 3, (2, 64))
            self.rows += list(scales + 0x17F)
            self.scales = [shape.operand_from(each.repeat(product.items)) for each in scales]

    def result(self, code):
        rows = np.uint32([np.zeros(64)] * self.product.result_rows + self.rows)
        worker = Pages(size_of(Worker))
        worker.bytes.seek(Worker.layout["data"].offset)
        worker.bytes.write(np.uint64([row.ctypes.data for row in rows]).tobytes())
        ctypes.CFUNCTYPE(None, ctypes.c_int64)(code.address_of("product"))(worker.address)
        return self.shape.result_from(rows[: self.product.result_rows].T)

    def expected(self, block, row, column):
        partners, (a_scales, b_scales) = self.partners[block, row], self.scales
        operands = self.a[block, row], self.b[block, column, partners], self.c[block, row, column]
        rule = self.product.summing, self.product.group
        scales = a_scales[block, row], b_scales[block, column]
        return sums.dot(*rule, *operands, *scales, self.product.saturating).view(np.uint32)


@pytest.mark.parametrize(
    "product", [swept_if(each in MORE_PRODUCTS, each) for each in PRODUCTS + MORE_PRODUCTS], ids=str
)
def test_sums_follow_their_rule(product, pytestconfig):
    rng, code = np.random.default_rng(0), LoadedCode(products.compile_product(product, host_target()))
    for kind in sums.KINDS * (4 if pytestconfig.getoption("sweep") else 1):
        problem = Problem(product, kind, rng)
        result = problem.result(code)
        for place in rng.permutation(list(np.ndindex(result.shape)))[: 1024 // product.depth]:
            assert result[*place] == problem.expected(*place), (kind, place)


@pytest.mark.parametrize(
    "product",
    [swept_if(each.depth > 16, each) for each in PRODUCTS[4:] + MORE_PRODUCTS[-4:] if not each.sparse],
    ids=str,
)
def test_aligned_sums_in_integers_equal_those_in_doubles(product, pytestconfig, monkeypatch):
    """Rounding down shows in few of the sums, so this takes more than fractions could."""
    rng, in_integers = np.random.default_rng(2), LoadedCode(products.compile_product(product, host_target()))
    monkeypatch.setattr(aligned._InIntegers, "is_moderate", lambda self: I1(0))
    in_doubles = LoadedCode(products.compile_product(product, host_target()))
    for kind in sums.KINDS[:-2] * (400 if pytestconfig.getoption("sweep") else 20):
        problem = Problem(product, kind, rng)
        assert (problem.result(in_integers) == problem.result(in_doubles)).all(), kind


@pytest.mark.parametrize("product", [swept_if(each.depth > 8, each) for each in PRODUCTS], ids=str)
def test_every_host_gives_the_same_bits(product):
    problems = [Problem(product, kind, np.random.default_rng(1)) for kind in sums.KINDS]
    own = LoadedCode(products.compile_product(product, host_target()))
    for lanes, is_x86 in HOSTS:
        host = copy.copy(host_target())
        vars(host).update(lanes=lanes, is_x86=is_x86, converts_halves=not is_x86)
        other = LoadedCode(products.compile_product(product, host))
        for problem in problems:
            assert (problem.result(other) == problem.result(own)).all(), (lanes, is_x86)
