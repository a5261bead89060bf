"""Each workload on the native runtimes and on both engines. Every result is checked."""

import time

import pytest

from benchmarks import fresh
from kernels.emulate import run


@pytest.fixture(scope="module", autouse=True)
def _numba_started():
    fresh.warm_up("jit")


@pytest.mark.parametrize("runtime", ["pocl", "intel"])
def test_native(problem, runtime, native, shortest, report):
    from benchmarks.native import NativeRun  # needs pyopencl, which `native` has found

    launch = NativeRun(native(runtime), problem.workload.source.read_text(), problem.name, problem.original)
    launch()  # PoCL finishes compiling in the first launch
    seconds = shortest(launch, lambda: launch.restore(problem.expected))
    problem.workload.check(launch.finished(), problem.expected)
    report.workloads[problem.name].native[runtime] = seconds


def test_jit(problem, target, shortest, report):
    kernel, timings = problem.kernel(target), report.workloads[problem.name]
    start = time.perf_counter()
    result = run(kernel, problem.launch, engine="jit")
    first = time.perf_counter() - start
    timings.jit[target] = problem.time(shortest, kernel, engine="jit")
    timings.compiling[target] = first - timings.jit[target]
    timings.wave_instructions[target] = result.stats.wave_instructions


def test_interpreter(problem, target, shortest, report):
    seconds = problem.time(shortest, problem.kernel(target), rounds=2, engine="interpreter")
    report.workloads[problem.name].interpreter[target] = seconds
