"""What compiling costs, and whether engine="auto" compiles at the right time."""

import pytest

from benchmarks import fresh

# Workload, size and number of launches. These workloads give the same result however often they run.
JOBS = {
    "one short launch": ("mandelbrot", 64, 1),
    "one long launch": ("nbody", 8192, 1),
    "1,000 short launches": ("nbody", 256, 1000),
}


@pytest.mark.parametrize("shape", ["straight", "branchy"])
def test_compile_cost(length, shape, new_cache, report):
    seconds, peak = fresh.in_new_process(new_cache(), fresh.compile_cost, length, shape == "branchy")
    report.add(
        f"Compiling {length:,} {shape} instructions",
        f"{seconds * 1e3:.2f} ms each, {peak / 1e6:,.0f} MB at the peak",
        "at most 2.5 ms and 1 GB",
    )


@pytest.mark.parametrize("job", JOBS)
def test_auto_against_the_better_engine(job, new_cache, report):
    seconds = {
        engine: fresh.in_new_process(new_cache(), fresh.cold_seconds, *JOBS[job], engine)
        for engine in ("auto", "interpreter", "jit")
    }
    ratio = seconds["auto"] / min(seconds["interpreter"], seconds["jit"])
    details = ", ".join(f"{engine} {value:.2f} s" for engine, value in seconds.items())
    report.add(f"Auto against the better engine, {job}", f"{ratio:.2f}x ({details})", "at most about 2x")
