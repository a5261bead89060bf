"""What profiling, stamping stores and tracing cost, beside a plain launch."""

import time
import timeit
from functools import partial
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

import fastgcn
import kernels
from fastgcn.tools.profile.stores import StoreStamps
from kernels.emulate import run

TRACED_STEPS = 20_000


def prepared(name):
    workload = kernels.workload(name)
    return fastgcn.load(workload.code_object("gfx900"))[name], workload.launch(workload.benchmark_size)


@pytest.mark.parametrize("name", ["saxpy", "gemm_tiled", "mandelbrot", "histogram"])
def test_overhead(name, report):
    kernel, launch = prepared(name)
    arrays = {key: value for key, value in launch.arguments.items() if isinstance(value, np.ndarray)}

    def stamped(*args, **keywords):
        kernel.run(*args, instruments=[StoreStamps(arrays)], **keywords)

    def seconds(function):
        once = partial(run, SimpleNamespace(run=function), launch, engine="jit")
        once()
        return min(timeit.repeat(once, number=1, repeat=3))

    plain, profiled = seconds(kernel.run), seconds(partial(fastgcn.profile, kernel))
    report.add(f"{name}: profiled, over plain", f"{profiled / plain:.1f}x")
    report.add(f"{name}: with stores stamped, over plain", f"{seconds(stamped) / plain:.1f}x")


def test_tracing(report):
    kernel, launch = prepared("nbody")
    steps = run(SimpleNamespace(run=partial(fastgcn.trace, kernel)), launch)
    next(steps)
    started = time.perf_counter()
    count = sum(1 for _ in islice(steps, TRACED_STEPS))
    report.add("Tracing", f"{count / (time.perf_counter() - started):,.0f} instructions a second")
