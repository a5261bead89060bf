"""More threads, far more data than the cache holds, and grids ten times as large."""

import timeit

import numba
import numpy as np
import pytest

import fastgcn
import kernels
from benchmarks import fresh
from benchmarks.timings import Scaling
from kernels.emulate import run

STREAMED = 1 << 27  # elements in each of two arrays: a gigabyte in all
TRIAL_STEPS = 500


@numba.njit(parallel=True)
def plain_loop(values, steps):
    """Arithmetic in registers, with nothing shared: what threads can gain on this machine."""
    for i in numba.prange(values.size):
        x = values[i]
        for _ in range(steps):
            x = x * 0.5 + 1.0
        values[i] = x


def test_threads(problem, target, pytestconfig, report):
    if report.threads == 1:
        pytest.skip("needs several cores")
    kernel, values = problem.kernel(target), np.zeros(1 << 12)

    def shortest(function, setup=None, rounds=None):
        repeat = rounds or pytestconfig.getoption("rounds")
        return min(timeit.repeat(function, setup or "pass", number=1, repeat=repeat))

    def plain(threads, steps):
        numba.set_num_threads(threads)
        return shortest(lambda: plain_loop(values, steps))

    run(kernel, problem.launch, engine="jit")
    alone, together = (problem.time(shortest, kernel, engine="jit", threads=n) for n in (1, report.threads))
    plain_loop(values, 1)
    steps = round(TRIAL_STEPS * alone / plain(1, TRIAL_STEPS))  # as long as the launch, on one thread
    plain_speed_up = plain(1, steps) / plain(report.threads, steps)
    assert (values == 2).all()
    report.workloads[problem.name].scaling[target] = Scaling(alone, together, plain_speed_up)


def test_streaming_against_a_numba_loop(shortest, report):
    @numba.njit(parallel=True)
    def loop(y, x, a):
        for i in numba.prange(y.size):
            y[i] += a * x[i]

    numba.set_num_threads(report.threads)
    kernel = fastgcn.load(kernels.workload("saxpy").code_object("gfx900"))["saxpy"]
    x, y, launches = np.ones(STREAMED, np.float32), np.zeros(STREAMED, np.float32), []

    def emulated():
        launches.append(kernel.run(y, x, 1.0, STREAMED, global_size=STREAMED, local_size=256, engine="jit"))

    emulated()
    ours = shortest(emulated)
    plain = min(timeit.repeat(lambda: loop(y, x, np.float32(1)), number=1, repeat=6))
    assert (y == len(launches) + 6).all()
    report.add(
        "Streaming through 1 GiB",
        f"{ours / plain:.2f}x a numba loop ({ours * 1e3:.0f} ms, {plain * 1e3:.0f} ms)",
        "at most 1.5x",
    )


def test_ten_times_the_grid(new_cache, report):
    (short, little), (long, much) = (
        fresh.in_new_process(new_cache(), fresh.grid_cost, items)
        for items in (STREAMED >> 4, 10 * STREAMED >> 4)
    )
    report.add(
        "Ten times the grid",
        f"{long / short:.1f}x the time; {little / 1e6:.0f} MB and {much / 1e6:.0f} MB beside the buffers",
        "10x; no more",
    )
