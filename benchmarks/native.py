"""The baselines: the same OpenCL C compiled for the CPU by PoCL and by Intel's runtime."""

import os
import time
import warnings
from collections.abc import Iterable
from functools import cache

import numpy as np
import pyopencl as cl

from kernels.workload import Launch, Local

PLATFORM_NAMES = {"pocl": "Portable Computing Language", "intel": "Intel(R) OpenCL"}


def visible_contexts() -> dict[str, cl.Context]:
    """A context for each runtime that the environment shows."""
    try:
        platforms = {platform.name: platform for platform in cl.get_platforms()}
    except cl.LogicError:
        return {}
    return {
        runtime: cl.Context(platforms[name].get_devices(cl.device_type.CPU))
        for runtime, name in PLATFORM_NAMES.items()
        if name in platforms
    }


@cache
def contexts() -> dict[str, cl.Context]:
    """A context for each installed runtime, on the cores that this process may use."""
    from unittest import mock  # here, since a whole job is timed with this module's imports

    from benchmarks import drivers

    with drivers.environment(*drivers.installed()) as settings, mock.patch.dict(os.environ, settings):
        return visible_contexts()


class NativeRun:
    """A built kernel with its arguments already in the runtime's own buffers."""

    def __init__(self, context: cl.Context, source: str, name: str, launch: Launch) -> None:
        self.queue, self.launch = cl.CommandQueue(context), launch
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            self.kernel = cl.Kernel(cl.Program(context, source).build(cache_dir=False), name)
        start = time.perf_counter()
        self.arguments = {name: self._native(value) for name, value in launch.arguments.items()}
        self.copy_seconds = time.perf_counter() - start
        self.kernel.set_args(*self.arguments.values())

    def _native(self, value: object) -> object:
        if isinstance(value, np.ndarray):
            return cl.Buffer(self.queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value)
        return cl.LocalMemory(value.nbytes) if isinstance(value, Local) else value

    def __call__(self) -> None:
        sizes = self.launch.global_size, self.launch.local_size
        cl.enqueue_nd_range_kernel(self.queue, self.kernel, *sizes).wait()

    def restore(self, names: Iterable[str]) -> None:
        """Give these arrays their first contents again."""
        for name in names:
            cl.enqueue_copy(self.queue, self.arguments[name], self.launch.arguments[name])

    def finished(self) -> Launch:
        """The arguments as the kernel left them."""
        finished = self.launch.copy()
        for name, value in finished.arguments.items():
            if isinstance(value, np.ndarray):
                cl.enqueue_copy(self.queue, value, self.arguments[name])
        return finished
