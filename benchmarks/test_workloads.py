"""Each workload on the native runtimes and on both engines. Every result is checked."""

import statistics
import time

import numpy as np
import pytest

import fastgcn
import kernels
from benchmarks import fresh
from kernels.emulate import run

COMPUTE_BOUND = ("gemm_blocked", "hmac_sha256", "mandelbrot", "nbody")
PAIRS = 25


class Problem:
    """A workload at its benchmark size."""

    def __init__(self, name):
        self.name, self.workload = name, kernels.workload(name)
        self.original = self.workload.launch(self.workload.benchmark_size)
        self.expected = self.workload.expected(self.original)
        self.launch = self.original.copy()

    def kernel(self, target):
        prebuilt = target in kernels.TARGETS
        file = self.workload.code_object(target) if prebuilt else self.workload.source
        return fastgcn.load(file, arch=target)[self.name]

    def restore(self):
        for name in self.expected:
            np.copyto(self.launch.arguments[name], self.original.arguments[name])

    def time(self, shortest, kernel, rounds=None, **options):
        seconds = shortest(lambda: run(kernel, self.launch, **options), self.restore, rounds)
        self.workload.check(self.launch, self.expected)
        return seconds


@pytest.fixture(scope="module", params=kernels.NAMES)
def problem(request):
    return Problem(request.param)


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

    if problem.name in COMPUTE_BOUND and report.threads > 1:
        # They take turns, so that a busy moment on the machine cannot hit only one of them.
        rounds = [
            [run(kernel, problem.launch, engine="jit", threads=count).stats.seconds for count in (1, None)]
            for _ in range(PAIRS)
        ]
        gain = statistics.median(alone / together for alone, together in rounds)
        report.add(
            f"{problem.name} on {target}: {report.threads} threads against one",
            f"{gain:.2f}x as fast",
            "at least 1.7x on two",
        )


def test_interpreter(problem, target, shortest, report):
    seconds = problem.time(shortest, problem.kernel(target), rounds=2, engine="interpreter")
    report.workloads[problem.name].interpreter[target] = seconds
