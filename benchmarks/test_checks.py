"""The checks, against unchecked launches and against Oclgrind's `--data-races --uninitialized`."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import fastgcn
import kernels
from benchmarks.report import CHECK_GOALS
from kernels.emulate import run

# Oclgrind takes seconds on each. Version 21.10 crashes on nbody.
SIZES = {
    "saxpy": 1 << 17,
    "gemm_tiled": 64,
    "histogram": 1 << 16,
    "mandelbrot": 128,
    "sobel": 256,
}


def oclgrind_seconds(name):
    """Wall time and CPU time."""
    pytest.importorskip("pyopencl")
    command = [shutil.which("oclgrind") or pytest.skip("needs oclgrind"), "--data-races", "--uninitialized"]
    command += [sys.executable, "-m", "benchmarks.under_oclgrind", name, str(SIZES[name])]
    process = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parent.parent)
    assert process.returncode == 0, process.stderr
    return map(float, process.stdout.split())


def checked_seconds(kernel, workload):
    launch = workload.launch(SIZES[workload.name])
    expected = workload.expected(launch)
    start, cpu_start = time.perf_counter(), time.process_time()
    result = run(kernel, launch, check="all")
    seconds = time.perf_counter() - start, time.process_time() - cpu_start
    workload.check(launch, expected)
    assert result.findings == []
    return seconds


@pytest.fixture(scope="module", autouse=True)
def _checks_compiled():
    saxpy = kernels.workload("saxpy")
    checked_seconds(fastgcn.load(saxpy.code_object("gfx900"))["saxpy"], saxpy)


@pytest.mark.parametrize("check", ["", *CHECK_GOALS], ids=lambda check: check or "none")
def test_against_unchecked(problem, target, check, shortest, report):
    kernel = problem.kernel(target)
    problem.restore()
    while (result := run(kernel, problem.launch, check=check, engine="jit")).stats.compile_seconds:
        problem.restore()
    assert result.findings == []
    seconds = problem.time(shortest, kernel, check=check)
    report.workloads[problem.name].checked.setdefault(target, {})[check] = seconds


@pytest.mark.parametrize("name", SIZES)
def test_against_oclgrind(name, target, report):
    workload = kernels.workload(name)
    kernel = fastgcn.load(workload.code_object(target))[name]
    theirs, their_cpu = oclgrind_seconds(name)
    (first, first_cpu), *later = (checked_seconds(kernel, workload) for _ in range(4))
    report.add(
        f"{name} on {target}, a first launch with all checks, against Oclgrind",
        f"{first * 1e3:.0f} ms, {theirs / first:.0f}x as fast ({their_cpu / first_cpu:.0f}x in CPU time; "
        f"{theirs / min(later)[0]:.0f}x later)",
        "at least 20x",
    )
