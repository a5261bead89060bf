"""The assembly examples are right on every target, however their wavefronts are scheduled."""

import itertools

import pytest

import fastgcn
import kernels
from kernels.emulate import run_checked
from tests.loaders.samples import needs_assembler

# More workgroups than the device holds; for `grid_sum`, just as many.
LARGE = {
    "compaction": 200_001,
    "fir_filter": 100_001,
    "grid_sum": 400_001,
    "look_back_scan": 200_001,
    "producer_consumer": 1001,
}


def run_example(name, target, size=None, **options):
    example = kernels.workload(name)
    return run_checked(example, example.code_object(target), size or example.test_size, timeout=60, **options)


@pytest.mark.parametrize("target", kernels.GCN_TARGETS)
@pytest.mark.parametrize("name", kernels.EXAMPLES)
def test_it_matches_the_reference_with_any_seed(name, target):
    for seed in (None, 1, 2):
        run_example(name, target, engine="interpreter", seed=seed)


@pytest.mark.parametrize("name", kernels.EXAMPLES)
def test_the_smallest_and_large_grids(name):
    run_example(name, "gfx600", 1, engine="interpreter")
    run_example(name, "gfx600", LARGE[name], engine="interpreter", threads=3)
    run_example(name, "gfx600", LARGE[name], engine="interpreter", seed=3)


@pytest.mark.parametrize(
    ("name", "target"), list(zip(kernels.EXAMPLES, itertools.cycle(kernels.GCN_TARGETS)))
)
def test_the_jit_matches_the_reference(name, target):
    run_example(name, target, LARGE[name], engine="jit", threads=3)


def test_only_the_order_of_an_unordered_output_is_free():
    launch, _ = run_example("compaction", "gfx600", engine="interpreter")
    example, kept = kernels.workload("compaction"), launch.arguments["kept"]
    kept[:2] = kept[1], kept[0]
    example.check(launch, example.expected(launch))
    kept[0] = kept[1]
    with pytest.raises(AssertionError, match="argument kept"):
        example.check(launch, example.expected(launch))


@needs_assembler
@pytest.mark.parametrize("name", kernels.EXAMPLES)
def test_the_code_object_is_built_from_the_source(name):
    example = kernels.workload(name)
    built, committed = (
        [str(instruction) for instruction in fastgcn.load(path, "gfx803")[name].instructions()]
        for path in (example.source, example.code_object("gfx803"))
    )
    assert built == committed
