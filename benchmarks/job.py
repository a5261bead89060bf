"""A whole job, timed from inside: import a runtime, load a kernel and run it many times.

`python -m benchmarks.job REQUEST OUTCOME` calls the pickled function in one file, and pickles its outcome to
the other. The imports are part of the job, so at its top this module needs only NumPy and the workloads.
"""

import os
import pickle
import resource
import sys
import time
import timeit
from dataclasses import dataclass, replace
from pathlib import Path

import kernels
from kernels.workload import Launch, Outputs

RUNS = 64


@dataclass
class Outcome:
    times: list[float]  # seconds from the start of the imports: to the loaded kernel, then to each run's end
    outputs: list[Outputs]  # of the runs that began with fresh arrays
    used_numba: bool = False
    warm_seconds: float | None = None


def _outputs(launch: Launch, names: list[str]) -> Outputs:
    return {name: launch.arguments[name] for name in names}


def _with_own(launch: Launch, names: list[str]) -> Launch:
    return replace(
        launch, arguments=launch.arguments | {name: launch.arguments[name].copy() for name in names}
    )


def _used_numba() -> bool:
    """Here or in another process. A job on a code object starts none but to compile."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return "numba" in sys.modules or resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss > 0
    return True


def emulated(name: str, outputs: list[str], target: str, warm_rounds: int = 0) -> Outcome:
    """With default settings. The clock never stops, since fastgcn may compile between launches too."""
    workload = kernels.workload(name)
    original = workload.launch(workload.benchmark_size)
    first, middle, last = (_with_own(original, outputs) for _ in range(3))

    start = time.perf_counter()
    import fastgcn
    from kernels.emulate import run

    kernel = fastgcn.load(workload.code_for(target), arch=target)[name]
    times = [time.perf_counter() - start]
    for launch in (first, *[middle] * (RUNS - 2), last):
        run(kernel, launch)
        times.append(time.perf_counter() - start)

    outcome = Outcome(times, [_outputs(first, outputs), _outputs(last, outputs)], _used_numba())
    if warm_rounds:
        rounds = timeit.repeat(lambda: run(kernel, middle, engine="jit"), number=1, repeat=1 + warm_rounds)
        outcome.warm_seconds = min(rounds)
    return outcome


def native(name: str, outputs: list[str], runtime: str, give_up_after: float) -> Outcome:
    """The clock stops while arrays are copied to and from the runtime's buffers."""
    workload = kernels.workload(name)
    launch = workload.launch(workload.benchmark_size)

    start = time.perf_counter()
    from benchmarks.native import NativeRun, visible_contexts

    run = NativeRun(visible_contexts()[runtime], workload.source.read_text(), name, launch)
    outcome = Outcome([time.perf_counter() - start - run.copy_seconds], [])
    while len(outcome.times) <= RUNS and outcome.times[-1] < give_up_after:
        outcome.times.append(outcome.times[-1] + timeit.timeit(run, number=1))
        outcome.outputs = outcome.outputs or [_outputs(run.finished(), outputs)]
    return outcome


if __name__ == "__main__":
    request, answer = map(Path, sys.argv[1:])
    job = pickle.loads(request.read_bytes())
    with answer.open("wb") as file:
        pickle.dump(job(), file, pickle.HIGHEST_PROTOCOL)
