"""Runs one of Triton's tutorials without its benchmark, then prints what its launches take when repeated.

It is the same under TRITON_INTERPRET=1, where the driver only gives the tutorial a GPU to ask for.
"""

import json
import os
import runpy
import sys
import time
from collections import Counter
from functools import partial
from types import SimpleNamespace

import triton
from triton.runtime.interpreter import InterpretedFunction
from triton.runtime.jit import KernelInterface

WARM_UP_SECONDS, REPEATS = 6, 5


def launches_of(tutorial):
    launches, launcher = [], KernelInterface.__getitem__

    def record(kernel, grid, *args, **keywords):
        launches.append((kernel, partial(launcher(kernel, grid), *args, **keywords)))
        return launches[-1][1]()

    KernelInterface.__getitem__ = lambda kernel, grid: partial(record, kernel, grid)
    triton.testing.Mark.run = lambda *args, **keywords: None
    # The softmax asks the compiler how many programs would be resident.
    compiled = SimpleNamespace(_init_handles=bool, n_regs=64, metadata=SimpleNamespace(shared=64))
    InterpretedFunction.warmup = lambda *args, **keywords: compiled
    names = runpy.run_path(tutorial)  # which keep the tensors of its pointer tables alive
    if "test_op" in names:
        names["test_op"](1, 2, 1024, 64, True, False, "bwd", "triton-fp16")
    return names, launches


def seconds(launch):
    started = time.perf_counter()
    launch()
    return time.perf_counter() - started


def warm_seconds(launch):
    deadline = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < deadline:
        launch()
    return min(seconds(launch) for _ in range(REPEATS))


def main():
    (_names, launches), totals = launches_of(sys.argv[1]), Counter()
    for kernel, launch in launches:
        name = getattr(kernel, "base_fn", kernel.fn).__name__
        if name not in totals:
            totals[name] = (seconds if os.environ.get("TRITON_INTERPRET") else warm_seconds)(launch)
    print(json.dumps(totals))


if __name__ == "__main__":
    main()
