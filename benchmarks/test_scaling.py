"""Streaming through far more than the cache holds, and grids ten times as large."""

import timeit

import numba
import numpy as np

import fastgcn
import kernels
from benchmarks import fresh

STREAMED = 1 << 27  # elements in each of two arrays: a gigabyte in all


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
