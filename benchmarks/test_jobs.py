"""Whole jobs, each in a new process: natively, on fastgcn with default settings, and on fastgcn again."""

import math
import pickle
import statistics
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

from benchmarks import drivers, job
from benchmarks.commands import run_python
from benchmarks.timings import JOB_POINTS, SecondJob


def run_job(problem, function, *arguments, **settings):
    """Its outputs are checked here, so that the job's process ends when the job does."""
    with tempfile.TemporaryDirectory() as folder:
        request, answer = Path(folder, "request"), Path(folder, "outcome")
        request.write_bytes(pickle.dumps(partial(function, problem.name, [*problem.expected], *arguments)))
        run_python("-m", "benchmarks.job", request, answer, **settings)
        outcome = pickle.loads(answer.read_bytes())
    for outputs in outcome.outputs:
        problem.workload.check(replace(problem.launch, arguments=outputs), problem.expected)
    return replace(outcome, outputs=[])


def at_points(outcome):
    return {runs: outcome.times[runs] for runs in JOB_POINTS if runs < len(outcome.times)}


@pytest.fixture(scope="module")
def first_job(problem, new_cache):
    """Gives the outcome for a target, and the cache that the job left."""

    @cache
    def on(target):
        folder = str(new_cache())
        return run_job(problem, job.emulated, target, FASTGCN_CACHE_DIR=folder), folder

    return on


def test_native_job(problem, report):
    pytest.importorskip("pyopencl")
    best = math.inf  # a runtime that passes the other's whole time cannot win at any later point
    for runtime in drivers.installed() or pytest.skip("no OpenCL runtime is installed"):
        with drivers.environment(runtime) as settings:
            outcome = run_job(problem, job.native, runtime, best, POCL_KERNEL_CACHE="0", **settings)
        report.workloads[problem.name].native_job[runtime] = at_points(outcome)
        best = min(best, outcome.times[-1])


def test_first_job(problem, target, first_job, report):
    outcome, _ = first_job(target)
    report.workloads[problem.name].first_job[target] = at_points(outcome)


def test_second_job(problem, target, first_job, pytestconfig, report):
    _, folder = first_job(target)
    rounds = pytestconfig.getoption("rounds")
    outcome = run_job(problem, job.emulated, target, rounds, FASTGCN_CACHE_DIR=folder)
    first, *later = np.diff(outcome.times).tolist()
    report.workloads[problem.name].second_job[target] = SecondJob(
        first, statistics.median(later), outcome.warm_seconds, outcome.used_numba
    )
