"""Correct code gives no finding, and its mutants do. `--sweep` tries every target, at -O0 too."""

import itertools
import random

import pytest

import fastgcn
import kernels
from kernels import triton_kernels
from kernels.emulate import run
from tests.tools.checks.mutation import fences
from tests.tools.checks.mutation.__main__ import FENCES, is_reported, trials_for
from tests.workloads.test_builds import choose

SLOW_TO_TRANSLATE = "hmac_sha256"


def pytest_generate_tests(metafunc):
    sweep, chance = metafunc.config.getoption("sweep"), random.Random(0)
    if "build" in metafunc.fixturenames:
        builds = [
            (name, target, "prebuilt") for name in kernels.ALL_NAMES for target in kernels.targets_for(name)
        ]
        builds += itertools.product(kernels.NAMES, ["gfx906"], ["-O2"])
        builds += itertools.product(kernels.NAMES, [*kernels.TARGETS, "gfx906"], ["-O0"])
        if not sweep:
            names = chance.sample([name for name in kernels.ALL_NAMES if name != SLOW_TO_TRANSLATE], 12)
            builds = [(name, chance.choice(kernels.targets_for(name)), "prebuilt") for name in names]
            builds += [
                ("histogram", "gfx600", "-O0"),
                ("transpose", "gfx803", "-O0"),
                ("fft", "gfx942", "-O0"),
            ]
        metafunc.parametrize("build", builds, ids="-".join)
    if "triton" in metafunc.fixturenames:
        every = list(itertools.product(triton_kernels.PROBLEMS, triton_kernels.TARGETS))
        metafunc.parametrize("triton", every if sweep else chance.sample(every, 3), ids="-".join)


def test_a_workload_has_no_finding(build, monkeypatch):
    name, target, level = build
    workload = kernels.workload(name)
    if level == "prebuilt":
        module = fastgcn.load(workload.code_object(target))
    else:
        choose("default", monkeypatch)
        module = fastgcn.load(workload.source, target, [level])
    launch = workload.launch(workload.test_size)
    expected = workload.expected(launch)
    findings = run(module[name], launch, check="all").findings
    assert not findings, "\n".join(map(str, findings))
    workload.check(launch, expected)


def test_a_triton_kernel_has_no_finding(triton):
    name, target = triton
    problem = triton_kernels.PROBLEMS[name]()
    findings = problem.prebuilt(target)(check="all").findings
    assert not findings, "\n".join(map(str, findings))
    problem.check()


@pytest.mark.parametrize(
    ("name", "target"), [("gemm_tiled", "gfx600"), ("transpose", "gfx803"), ("histogram", "gfx942")]
)
def test_a_mutant_is_reported_unless_it_is_provably_harmless(name, target):
    trials = list(trials_for(name, target))
    assert {"s_waitcnt", "s_barrier"} <= {mutant.kind for *_, mutant in trials if not mutant.is_harmless}
    assert [trial[2].change for trial in trials if is_reported(*trial) == trial[2].is_harmless] == []


@pytest.mark.parametrize("target", ["gfx90a", "gfx942"])
def test_compiled_fences_are_enough_and_each_is_missed(target, monkeypatch):
    choose("default", monkeypatch)
    module = fastgcn.load(fences.built(target))
    assert [each for name in module for each in fences.launch(module[name], check="all").findings] == []
    trials = [trial for trial in trials_for(FENCES, target) if trial[0] in ("chain", "coherent_data")]
    assert {mutant.kind for *_, mutant in trials} == {"fence", "scope bit"}
    assert [trial[2].change for trial in trials if is_reported(*trial) == trial[2].is_harmless] == []
