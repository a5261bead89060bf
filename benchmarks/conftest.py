"""Options, caches and the summary. Goals are printed beside results, and never asserted."""

import dataclasses
import os
import shutil

import llvmlite.binding as llvm
import pytest
from rich.console import Console

import kernels
from benchmarks import fresh
from benchmarks.problem import Problem
from benchmarks.report import Report

REPORT = pytest.StashKey[Report]()


def pytest_addoption(parser):
    add = parser.getgroup("fastgcn benchmarks").addoption
    add("--targets", default="gfx900", help="comma-separated targets for the workloads")
    add("--threads", type=int, help="how many cores every runtime gets (default: all)")
    add("--avx2", action="store_true", help="keep every runtime to AVX2 on a processor that has more")
    add("--rounds", type=int, default=5, help="timed launches, of which the shortest counts")
    add("--compile-sizes", default="1000,10000", help="comma-separated lengths of the generated kernels")
    add("--suite-sizes", default="1000", help="comma-separated numbers of cases for `fastgcn test`")
    add("--distinct-kernels", type=int, default=0, help="follow memory use over this many kernels")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.option.benchmark_columns = config.option.benchmark_columns or ["min", "median", "rounds"]
    cores = sorted(os.sched_getaffinity(0))
    threads = config.getoption("threads") or len(cores)
    if not 1 <= threads <= len(cores):
        raise pytest.UsageError(f"--threads must be from 1 to {len(cores)}")
    os.sched_setaffinity(0, cores[:threads])  # every runtime's threads and every child inherit it
    if config.getoption("avx2"):
        keep_to_avx2()
    config.stash[REPORT] = Report(threads)


def keep_to_avx2():
    features = llvm.get_host_cpu_features()
    if not features.get("avx2"):
        raise pytest.UsageError("--avx2 needs a processor that has AVX2")
    features.update({name: False for name in features if name.startswith(("avx512", "avx10"))})
    os.environ.update(
        NUMBA_CPU_FEATURES=features.flatten(),
        POCL_LLVM_CPU_NAME="haswell",
        POCL_KERNELLIB_NAME="avx2",
        CL_CONFIG_CPU_TARGET_ARCH="core-avx2",
    )


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        metafunc.parametrize("target", metafunc.config.getoption("targets").split(","))
    if "cases" in metafunc.fixturenames:
        metafunc.parametrize("cases", [int(n) for n in metafunc.config.getoption("suite_sizes").split(",")])
    if "length" in metafunc.fixturenames:
        metafunc.parametrize(
            "length", [int(n) for n in metafunc.config.getoption("compile_sizes").split(",")]
        )


def pytest_benchmark_update_json(config, output_json):
    report = config.stash[REPORT]
    output_json["fastgcn"] = {
        "threads": report.threads,
        "workloads": {name: dataclasses.asdict(timings) for name, timings in report.workloads.items()},
        "measures": [measure._asdict() for measure in report.measures],
    }


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter, config):
    yield
    console = Console(width=140, markup=False, color_system=None)
    with console.capture() as capture:
        for table in config.stash[REPORT].tables():
            console.print(table)
    terminalreporter.section("fastgcn")
    for line in capture.get().splitlines():
        terminalreporter.line(line.rstrip())


@pytest.fixture(scope="session")
def report(pytestconfig):
    return pytestconfig.stash[REPORT]


@pytest.fixture(scope="session")
def new_cache(tmp_path_factory, pytestconfig):
    """Makes caches that hold the interpreter, and know nothing of any kernel that is timed."""
    original = pytestconfig.cache.mkdir("interpreter")
    fresh.in_new_process(original, fresh.warm_up, "interpreter")
    return lambda: shutil.copytree(original, tmp_path_factory.mktemp("cache"), dirs_exist_ok=True)


@pytest.fixture(scope="session", autouse=True)
def own_cache(new_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTGCN_CACHE_DIR", str(new_cache()))
        yield


@pytest.fixture(scope="module", params=kernels.NAMES)
def problem(request):
    return Problem(request.param)


@pytest.fixture(scope="session")
def native():
    """Gives the context of "pocl" or "intel", or skips."""
    pytest.importorskip("pyopencl")
    from benchmarks.native import contexts

    return lambda runtime: contexts().get(runtime) or pytest.skip(f"the {runtime} runtime is not installed")


@pytest.fixture
def shortest(benchmark, pytestconfig):
    """Gives the shortest time of a function, which runs after `setup` in each round."""

    def measure(function, setup=None, rounds=None):
        rounds = rounds or pytestconfig.getoption("rounds")
        benchmark.pedantic(function, setup=setup, rounds=rounds)
        return benchmark.stats["min"] if benchmark.stats else pytest.skip("timing is disabled")

    return measure
