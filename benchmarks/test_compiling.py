"""What compiling costs, and whether engine="auto" compiles at the right time."""

import timeit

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
        "at most 1.7 ms and 1 GB",
    )


def test_fusing(report):
    """A block of additions, with numba calling each and with all of them in one intrinsic."""
    from fastgcn.native.compiler import NativeFunction, compile_object
    from fastgcn.native.host import host_target
    from fastgcn.native.llvm import LaneBuilder
    from fastgcn.native.primitives import primitive

    count = 500

    def add_all(builder, x, y):
        build = LaneBuilder(builder.block)
        for _ in range(count):
            x = build.add(x, y)
        builder.position_at_end(build.block)
        return x

    def seconds(body):
        names = {"__name__": __name__, "add": primitive(lambda build, x, y: build.add(x, y))}
        names["add_all"] = primitive(add_all)
        exec(f"def block(x: int, y: int) -> int:\n{body}    return x", names)
        exports = [NativeFunction(names["block"])]
        return min(timeit.repeat(lambda: compile_object(exports, host_target(), thorough=False), number=1))

    apart, fused = seconds("    x = add(x, y)\n" * count), seconds("    x = add_all(x, y)\n")
    report.add(
        "Compiling an operation",
        f"{apart / count * 1e6:.0f} µs as a call of its own, {fused / count * 1e6:.0f} µs fused",
        "less when fused",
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
