"""Tensile's and hipBLASLt's custom kernels multiply as NumPy does, and write nothing beside D."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pytest

from tests.libraries.tensile.launches import Launch, run_grouped, run_hipblaslt, run_tensile
from tests.libraries.tensile.products import ACTIVATIONS, Case, Product
from tests.libraries.tensile.solutions import Solution

FOLDERS = {"Tensile": "Tensile/CustomKernels", "hipBLASLt": "tensilelite/Tensile/CustomKernels"}
# One of each kind, by a pattern for its file's name.
KERNELS = {
    "f64-gfx90a": "DGEMM_Aldebaran_NN_MT128x128x16_*",
    "bf16-joined": "*_BBS_BH_MT16x16x128_*_MIWT1_1_2_gfx942.s",
    "bf16-joined-4-waves": "*_BBS_BH_MT128x16x128_*_gfx942.s",
    "bf16-direct-to-registers": "*_BBS_*_MT256x224x64_*_MIWT4_14_DTVA.s",
    "fp8-vector-scales": "*_F8BS_*_MT256x256x128_*_MIWT4_16_WSGRB2_DTVA.s",
    "f16-triple-buffer": "*_HHS_*_triple_buffer.s",
    "f16-f32-joined": "CustomGSUs_*_HSS_*_2stage_iprefetch_gfx942.s",
    "f16-grouped": "*_Bljk_HHS_*_GG_*_shortname0_gfx942.s",
    "f16-f32-grouped-gfx941": "*_Bljk_HSS_*_GG_*_shortname2_gfx941.s",
    "fp8-f16": "*_F8H_HHS_BH_Bias_AS_SAB_SAV_shortname1_gfx942.s",
    "fp8-f16-preloaded": "*_F8H_HHS_*_MI16x16x1_shortname2.s",
    "fp8-f16-joined": "CustomGSUs_*_F8H_HHS_BH_MT64x16x128_*",
    "fp8-f16-f32-grouped": "*_F8H_HSS_*_GG_*_shortname0_gfx942.s",
}
EDGES = Case(
    m=(1, 13), n=(2, 9), k=(3, 7), gap=1, alpha=2, beta=-1, scaled=True, bias=True, activation="relu"
)
# M is at least 8, since a kernel may start its widest load that far before the last row.
SMALL = Case(m=(0, 9), n=(0, 3), k=(0, 9), batches=3, gap=3, alpha=-0.5, beta=2, bias=True)
CASES = [
    Case(m=(1, 0), n=(2, 0), k=(4, 0)),
    EDGES,
    SMALL,
    replace(EDGES, splits=3),
    replace(SMALL, splits=2),
    # With an alpha of 1, the short path of some kernels overlooks that K is split.
    Case(m=(2, 0), n=(1, 0), k=(9, 0), alpha=4, splits=4),
]

load = lru_cache(maxsize=1)(Solution.load)


@pytest.fixture
def files(checkout):
    def find(pattern):
        library = "Tensile" if pattern.startswith("DGEMM") else "hipBLASLt"
        found = sorted((checkout(library) / FOLDERS[library]).glob(pattern))
        return found or pytest.skip(f"this checkout of {library} has no {pattern}")

    return find


def multiply(solution, case, engine):
    launch, product = Launch(solution, engine=engine), Product(solution, case)
    if solution.is_grouped:
        first = Product(solution, SMALL, seed=1)
        run_grouped(launch, [first, product])
        first.check()
    elif "DGEMM" in solution.kernel.name:
        run_tensile(launch, product)
    else:
        parts = run_hipblaslt(launch, product)
        if case.splits > 1 and not solution.joins_splits:  # another kernel would finish D
            np.testing.assert_array_equal(parts.sum(axis=0), product.plain)
            return
    product.check()


def multiply_all_cases(solution, engine):
    for case in CASES:
        if solution.takes_splits(case.splits):
            try:
                multiply(solution, case, engine)
            except Exception as error:
                error.add_note(f"{solution.kernel.name}: {case}")
                raise


@pytest.mark.parametrize("kind", KERNELS)
def test_products(files, kind, engine):
    multiply_all_cases(load(files(KERNELS[kind])[0]), engine)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("kind", ["f16-f32-grouped-gfx941", "fp8-f16"])
def test_activations(files, kind, activation, engine):
    multiply(load(files(KERNELS[kind])[0]), replace(SMALL, activation=activation), engine)


@pytest.mark.sweep
@pytest.mark.parametrize("family", ["CustomGSUs_*", "Custom_*_Alik_*", "Custom_*_Ailk_*"])
def test_every_kernel_of_hipblaslt(files, family):
    for path in files(family):
        multiply_all_cases(load(path), "interpreter")
