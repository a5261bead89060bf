"""How soon small kernels start."""

import random
import statistics
import time
import timeit
from dataclasses import replace

import numpy as np
import pytest

import fastgcn
import kernels
from benchmarks import fresh, programs
from benchmarks.commands import python_seconds, small_run_seconds
from benchmarks.programs import Program
from kernels.emulate import run

LAUNCHES = 500
ALLOCATIONS = 100_000


def never_seen_programs(count):
    """Seeded afresh, since PoCL's own disk cache outlives the run."""
    return [Program.small(random.getrandbits(64)) for _ in range(count)]


def test_never_seen_kernel(native, report):
    from benchmarks.native import NativeRun

    def on_fastgcn(program):
        code, launch = program.code_object(), program.launch()
        start = time.perf_counter()
        run(fastgcn.load(code)[programs.NAME], launch)
        seconds = time.perf_counter() - start
        np.testing.assert_array_equal(launch.arguments["data"], program.expected())
        return seconds

    def on_pocl(program):
        source, launch = program.opencl(), program.launch()
        start = time.perf_counter()
        built = NativeRun(context, source, programs.NAME, launch)
        built()
        seconds = time.perf_counter() - start
        np.testing.assert_array_equal(built.finished().arguments["data"], program.expected())
        return seconds

    context = native("pocl")
    fresh.warm_up("auto")
    # Each kernel is new only once, and they differ, so the median stands in for the minimum.
    ours = statistics.median(map(on_fastgcn, never_seen_programs(21)))
    pocl = statistics.median(map(on_pocl, never_seen_programs(5)))
    report.add(
        "Loading and running a never-seen 100-instruction kernel",
        f"{pocl / ours:.0f}x sooner than PoCL ({ours * 1e3:.1f} ms, {pocl * 1e3:.0f} ms)",
        "at least 40x; 7.3 ms",
    )


def test_repeated_launch(native, shortest, report):
    from benchmarks.native import NativeRun

    saxpy = kernels.workload("saxpy")
    launch = replace(saxpy.launch(64), global_size=(64,), local_size=(64,))
    built = NativeRun(native("pocl"), saxpy.source.read_text(), "saxpy", launch.copy())
    kernel, expected = fastgcn.load(saxpy.code_object("gfx900"))["saxpy"], saxpy.expected(launch)
    built()
    run(kernel, launch)
    saxpy.check(built.finished(), expected)
    saxpy.check(launch, expected)

    arguments = list(launch.arguments.values())

    def launch_repeatedly():
        for _ in range(LAUNCHES):
            kernel.run(*arguments, global_size=64, local_size=64)

    # They take turns, so that a busy moment on the machine cannot hit only one of them.
    theirs = []
    ours = (
        shortest(launch_repeatedly, lambda: theirs.append(timeit.timeit(built, number=LAUNCHES)), 40)
        / LAUNCHES
    )
    pocl = min(theirs) / LAUNCHES
    report.add(
        "Repeated launch of one wavefront",
        f"{ours / pocl:.2f}x PoCL's enqueue and wait ({ours * 1e6:.1f} us, {pocl * 1e6:.1f} us)",
        "at most 0.2x; 10 us",
    )


def test_launch_among_many_allocations(shortest, report):
    kernel = fastgcn.load(kernels.workload("saxpy").code_object("gfx900"))["saxpy"]
    rows, x = np.zeros((ALLOCATIONS, 64), np.float32), np.ones(64, np.float32)
    empty, full = fastgcn.Device("vega10"), fastgcn.Device("vega10")
    mapping = []
    for tenth in np.random.default_rng(0).permutation(ALLOCATIONS).reshape(10, -1).tolist():
        start = time.perf_counter()
        for row in tenth:
            full.address_of(rows[row])
        mapping.append((time.perf_counter() - start) / len(tenth))

    def launch_on(device):
        for _ in range(LAUNCHES):
            kernel.run(rows[7], x, 1.0, 64, global_size=64, local_size=64, device=device)

    alone = []
    among = shortest(
        lambda: launch_on(full), lambda: alone.append(timeit.timeit(lambda: launch_on(empty), number=1)), 20
    )
    assert rows[7].min() >= 2 * LAUNCHES
    report.add(
        f"Launch on a device with {ALLOCATIONS:,} allocations",
        f"{among / min(alone):.2f}x that with none ({among / LAUNCHES * 1e6:.0f} us)",
        "1x",
    )
    report.add(
        f"Mapping the last tenth of {ALLOCATIONS:,} arrays",
        f"{mapping[-1] / mapping[0]:.2f}x the first tenth ({mapping[-1] * 1e6:.0f} us each)",
        "at most 2x",
    )


def test_first_run_on_a_machine(tmp_path, report):
    seconds = small_run_seconds(tmp_path, tmp_path / "empty-cache")
    report.add("The very first run on a machine", f"{seconds:.1f} s", "at most 4 s")


def test_command_line_start(new_cache, tmp_path, pytestconfig, report):
    cache = new_cache()
    rounds = [
        (small_run_seconds(tmp_path, cache), python_seconds("-c", "import numba", cache=cache))
        for _ in range(pytestconfig.getoption("rounds"))
    ]
    ours, numba = map(min, zip(*rounds, strict=True))
    report.add(
        "`fastgcn run` of a small kernel, warm cache",
        f"{ours / numba:.2f}x `import numba` ({ours:.2f} s, {numba:.2f} s)",
        "at most 1.5x",
    )


def test_memory_over_distinct_kernels(new_cache, pytestconfig, report):
    count = pytestconfig.getoption("distinct_kernels")
    if count < 10:
        pytest.skip("slow: ask for it with --distinct-kernels 10000")
    early, late = fresh.in_new_process(new_cache(), fresh.resident_memory_over, count)
    report.add(
        f"Memory after {count // 10:,} and {count:,} distinct kernels",
        f"{early / 1e6:.0f} MB, {late / 1e6:.0f} MB",
        "flat",
    )
