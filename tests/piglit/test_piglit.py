"""A seeded sample of piglit. `--sweep`, or `python -m tests.piglit`, runs all of it."""

import random

import numpy as np
import pytest

from fastgcn.loaders import tools
from tests.piglit import arguments, programs, running
from tests.sampling import swept_if

FILES_PER_TARGET = 5


@pytest.mark.parametrize(
    "target", [swept_if(each in ("gfx900", "gfx908", "gfx90a", "gfx950"), each) for each in programs.TARGETS]
)
def test_programs_give_what_piglit_expects(target, request):
    paths = programs.paths()
    if not (any(tools.clangs(needs_headers=True)) and tools.device_libraries()):
        pytest.skip("needs clang and the ROCm device libraries")
    if not request.config.getoption("sweep"):
        paths = random.Random(target).sample(paths, FILES_PER_TARGET)
    results = [(path.name, *result) for path in paths for result in running.run(path, target)]
    assert [result for result in results if result[2] == "failed"] == []
    assert any(result[2] == "passed" for result in results)


@pytest.mark.parametrize(
    ("line", "values", "agrees"),
    [
        ("0 buffer float[1] 1 tolerance 2 ulp", np.float32([1 + 2**-22]), True),
        ("0 buffer float[1] 1 tolerance 2 ulp", np.float32([1 + 3 * 2**-23]), False),
        ("0 buffer float[1] 1 tolerance 0.1", np.float32([np.nan]), False),
        ("0 buffer float[2] nan -inf", np.float32([np.nan, np.inf]), False),
        ("0 buffer ulong[1] -1", np.uint64([2**64 - 2]), False),
        ("0 buffer int3[1] 1 -2 0x3", np.int32([1, -2, 3, 99]), True),
    ],
)
def test_the_comparison(line, values, agrees):
    assert (arguments.mismatch(values, arguments.parse(line)) is None) == agrees
