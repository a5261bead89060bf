"""The workloads at other optimisation levels, built by two versions of LLVM.

By default this is a seeded sample. `pytest tests/workloads/test_builds.py --sweep` tries every build,
and FASTGCN_CLANG and FASTGCN_DEVICE_LIBS choose what the "default" compiler is.
"""

import itertools
import random
import shutil

import pytest

import fastgcn
import kernels
from fastgcn.loaders import tools
from kernels.emulate import run
from tests import external

COMPILERS = ("default", "clang-15")
LEVELS = ("-O0", "-O1", "-O3", "-Os")
TARGETS = (*kernels.TARGETS, "gfx906")
AFTER_CLANG_15 = ("gfx942", "gfx950")


def pytest_generate_tests(metafunc):
    every = itertools.product(COMPILERS, LEVELS, TARGETS)
    settings = [each for each in every if each[0] == "default" or each[2] not in AFTER_CLANG_15]
    if metafunc.config.getoption("sweep"):
        builds = list(itertools.product(kernels.NAMES, settings))
    else:
        builds = list(zip(kernels.NAMES, random.Random(0).sample(settings, len(kernels.NAMES)), strict=True))
    metafunc.parametrize("name, compiler, level, target", [(name, *setting) for name, setting in builds])


def choose(compiler, monkeypatch):
    if compiler == "default":
        if not (any(tools.clangs(needs_headers=True)) and tools.device_libraries()):
            pytest.skip("needs clang and the ROCm device libraries")
    else:
        monkeypatch.setenv("FASTGCN_CLANG", shutil.which(compiler) or pytest.skip(f"needs {compiler}"))
        monkeypatch.setenv("FASTGCN_DEVICE_LIBS", str(external.llvm15_device_libraries()))


def test_build_matches_the_reference(name, compiler, level, target, monkeypatch):
    choose(compiler, monkeypatch)
    workload = kernels.workload(name)
    launch = workload.launch(workload.test_size)
    expected = workload.expected(launch)
    run(fastgcn.load(workload.source, arch=target, options=[level])[name], launch, engine="interpreter")
    workload.check(launch, expected)
