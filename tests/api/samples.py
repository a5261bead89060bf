"""Kernels that the runtime's and the engine's tests share."""

import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import fastgcn
import kernels
from fastgcn.device.dispatch import Dispatch
from fastgcn.device.geometry import Geometry
from fastgcn.machine.layouts import Signal
from fastgcn.memory.arrays import host_address
from fastgcn.scheduler import executor
from tests.loaders.samples import words

ROOT = Path(__file__).parents[2]
PATIENCE = 300  # seconds, enough to compile the interpreter on a busy machine
on_both_engines = pytest.mark.parametrize("engine", ("interpreter", "jit"))


@cache
def opencl(source, target="gfx900", options="-cl-std=CL2.0"):
    return fastgcn.load(source.encode(), target, options)


def assembled(code, target="gfx900", **setup):
    """The first four dwords of the arguments are in s0 to s3, and the group's id is in s4."""
    setup = {"user_sgprs": ["arguments:4"], "group_ids": 1, "vgprs": 8, "sgprs": 32} | setup
    return fastgcn.load(f"{code}\ns_endpgm\n".encode(), target, **setup)["main"]


def saxpy(target="gfx900"):
    """Newly loaded. It takes `y, x, a, n`."""
    return fastgcn.load(kernels.workload("saxpy").code_object(target))["saxpy"]


def check_saxpy(kernel, size=300, factor=3.0, **options):
    x, y = np.arange(size, dtype=np.float32), np.ones(size, np.float32)
    result = kernel.run(y, x, factor, size, global_size=size + -size % 64, local_size=64, **options)
    np.testing.assert_array_equal(y, factor * x + 1)
    return result


def launch_saxpy(y):
    return saxpy()[1, 64](y, y, 2.0, 64), y


class Recurrence:
    """Each work-item repeats x = 5 x + increment on its element. It needs no assembler."""

    FOREVER = 2**32

    def __init__(self, increment=1):
        self.increment = increment
        code = words(
            "8E048604 28000004 24000082 DC508000 01000000 BF8C0F70 "  # load
            f"D1FD0001 04050501 680202FF {increment:x} 80828102 BF078002 BF85FFF9 "  # loop
            "DC708000 00000100 BF810000"  # store
        )
        self.kernel = fastgcn.load(code, "gfx900", user_sgprs=["arguments:4"], group_ids=1, vgprs=2)["main"]

    def check(self, steps=10, groups=1, **options):
        data = np.arange(64 * groups, dtype=np.uint32)
        power = pow(5, steps, 2**34)
        expected = data * np.uint32(power % 2**32) + np.uint32(self.increment * (power // 4) % 2**32)
        result = self.kernel[groups, 64](data, steps % 2**32, **options)
        np.testing.assert_array_equal(data, expected)
        assert (result.stats.wavefronts, result.stats.wave_instructions) == (groups, groups * (7 + 5 * steps))
        return result.stats


def raw_dispatch(kernel, arguments, device, groups=1, size=None):
    """The arguments' bytes are put at a host address. Groups have one work-item if there is only one."""
    segment, size = np.frombuffer(arguments, np.uint8).copy(), size or (1 if groups == 1 else 64)
    device.memory.map_at_host(host_address(segment), segment.size, owner=segment)
    geometry = Geometry(1, (groups * size, 1, 1), (size, 1, 1), (0, 0, 0))
    return Dispatch(kernel.program, geometry, host_address(segment), device=device)


def until(condition):
    patience = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < patience
        time.sleep(0.001)


def pool_is_asleep():
    def is_asleep(frame):
        if frame.f_code is executor._help.__code__:
            return frame.f_locals["slot"].worker.signal == Signal.ASLEEP
        module = frame.f_globals["__name__"]
        return module in ("fastgcn.scheduler.pool", "fastgcn.scheduler.orders") or not module.startswith(
            "fastgcn"
        )

    return all(map(is_asleep, sys._current_frames().values()))


def start_python(code, stdin=None, **environment):
    """A new process, which has imported this file's names."""
    return subprocess.Popen(
        [sys.executable, "-c", f"from tests.api.samples import *\n{code}"],
        cwd=ROOT,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    """What it wrote to stdout and to stderr. It must succeed."""
    try:
        out, err = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return out, err
