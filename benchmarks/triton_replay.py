"""Runs one of Triton's tutorials without its benchmark, then prints what its launches take when repeated.

It is the same under TRITON_INTERPRET=1, where the driver only gives the tutorial a GPU to ask for.
"""

import json
import os
import runpy
import sys
import time
from functools import partial, partialmethod
from types import SimpleNamespace

import triton
from triton.compiler import CompiledKernel
from triton.runtime.interpreter import InterpretedFunction
from triton.runtime.jit import KernelInterface

WARM_UP_SECONDS, REPEATS = 6, 5


def name_of(kernel):
    return (
        kernel.name if isinstance(kernel, CompiledKernel) else getattr(kernel, "base_fn", kernel.fn).__name__
    )


def launches_of(tutorial):
    """The first launch of each kernel, by its name."""
    launches = {}

    def record(kernel, launcher, grid):
        def launch(*args, **keywords):
            again = partial(launcher(kernel, grid), *args, **keywords)
            launches.setdefault(name_of(kernel), again)
            return again()

        return launch

    for kind in KernelInterface, CompiledKernel:
        kind.__getitem__ = partialmethod(record, kind.__getitem__)
    triton.testing.Mark.run = lambda *args, **keywords: None
    # The softmax asks the compiler how many programs would be resident.
    InterpretedFunction.warmup = lambda kernel, *args, **keywords: kernel
    InterpretedFunction._init_handles = lambda kernel: None
    InterpretedFunction.n_regs, InterpretedFunction.metadata = 64, SimpleNamespace(shared=64)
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
    _names, launches = launches_of(sys.argv[1])
    measure = seconds if os.environ.get("TRITON_INTERPRET") else warm_seconds
    print(json.dumps({name: measure(launch) for name, launch in launches.items()}))


if __name__ == "__main__":
    main()
