"""AMD IL kernels beside the same algorithms in GCN code, both compiled by the JIT."""

import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import fastgcn
import kernels
from kernels import gemm

FOLDER = Path(kernels.__file__).parent


def matrix_product():
    side = kernels.workload("gemm_tiled").benchmark_size
    c, a, b, n = gemm.make_arguments(side, np.random.default_rng(0)).values()
    sizes = {"global_size": (side, side), "engine": "jit"}
    il = fastgcn.load(FOLDER / "il_twins/gemm.il")["main"]
    gcn = fastgcn.load(FOLDER / "gemm_tiled/gfx900.hsaco")["gemm_tiled"]
    launches = partial(il.run, uav0=c, uav1=a, uav2=b, cb0=n, **sizes), partial(gcn.run, c, a, b, n, **sizes)
    return *launches, c, gemm.reference(a, b)["c"], gemm.TOLERANCE.relative


def reduction():
    values = np.random.default_rng(0).integers(0, 1 << 20, (4096, 256, 4), np.uint32)
    sums, sizes = np.zeros((4096, 4), np.uint32), {"global_size": 4096 * 256, "engine": "jit"}
    il = fastgcn.load(FOLDER / "il_twins/reduction.il")["main"]
    gcn = fastgcn.load(FOLDER / "il_twins/gcn/gfx900.hsaco")["reduction"]
    launches = partial(il.run, g=values, uav0=sums, **sizes), partial(gcn.run, values, sums, **sizes)
    return *launches, sums, values.sum(axis=1), 0


@pytest.mark.parametrize("problem", [matrix_product, reduction])
def test_twins(problem, shortest, report, pytestconfig):
    il, gcn, output, expected, tolerance = problem()
    for launch in (il, gcn):
        output.fill(0)
        launch()
        np.testing.assert_allclose(output, expected, rtol=tolerance)
    seconds, twin = shortest(il), min(timeit.repeat(gcn, number=1, repeat=pytestconfig.getoption("rounds")))
    report.add(
        f"AMD IL {problem.__name__.replace('_', ' ')} against its gfx900 twin",
        f"{seconds / twin:.2f}x as long ({seconds * 1e3:.1f} ms)",
        "at most 1.5x",
    )
