"""Measurements that need a new process with nothing compiled yet, and the means to get one."""

import multiprocessing
import os
import re
import struct
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np

import fastgcn
import kernels
from benchmarks import programs
from benchmarks.programs import Program
from kernels.emulate import run

LIVE_REGISTERS = 64


def in_new_process(cache: Path, measure: Callable, *arguments: object) -> object:
    spawn = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, FASTGCN_CACHE_DIR=str(cache)), ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(measure, *arguments).result()


def memory(field: str) -> int:
    """Bytes. Unlike getrusage's peak, VmHWM does not start from the parent's."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def warm_up(engine: str) -> None:
    """Pay for an engine's start-up, which a process does once whatever it runs."""
    program = Program.small(seed=0)
    run(fastgcn.load(program.code_object())[programs.NAME], program.launch(), engine=engine)


def compile_cost(length: int, branchy: bool) -> tuple[float, int]:
    """Seconds per instruction to load, compile and run a program once, and the process's peak memory."""
    warm_up("jit")
    program = Program.generate(length, registers=LIVE_REGISTERS, branchy=branchy, seed=length)
    code = program.code_object()
    launch = program.launch()
    start = time.perf_counter()
    result = run(fastgcn.load(code)[programs.NAME], launch, engine="jit")
    seconds, peak = time.perf_counter() - start, memory("VmHWM")
    assert result.stats.wave_instructions == len(program.instructions()), "some code was never reached"
    np.testing.assert_array_equal(launch.arguments["data"], program.expected())
    return seconds / result.stats.wave_instructions, peak


def cold_seconds(name: str, size: int, launches: int, engine: str) -> float:
    """The time of repeated launches, with whatever compiling the engine does and importing numba for it."""
    warm_up("interpreter")
    workload = kernels.workload(name)
    launch = workload.launch(size)
    expected = workload.expected(launch)
    start = time.perf_counter()
    kernel = fastgcn.load(workload.code_object(programs.ARCH))[name]
    for _ in range(launches):
        run(kernel, launch, engine=engine)
    seconds = time.perf_counter() - start
    workload.check(launch, expected)
    return seconds


def resident_memory_over(count: int) -> tuple[int, int]:
    """Memory after a tenth of `count` distinct kernels, and after all. They differ in one constant."""
    program = Program.small(seed=0)
    code = program.code_object()
    steps = next(block.steps for block in program.blocks if "{k}" in block.steps[0].operation.assembly)
    constant = struct.pack("<I", steps[0].k)
    resident = []
    for number in range(count):
        steps[0] = steps[0]._replace(k=0x10001 + 2 * number)
        launch = program.launch()
        run(fastgcn.load(code.replace(constant, struct.pack("<I", steps[0].k)))[programs.NAME], launch)
        np.testing.assert_array_equal(launch.arguments["data"], program.expected())
        if number + 1 in (count // 10, count):
            resident.append(memory("VmRSS"))
    return resident[0], resident[1]


def grid_cost(items: int) -> tuple[float, int]:
    """The shortest time of saxpy on that many elements, and the process's peak memory less theirs."""
    kernel = fastgcn.load(kernels.workload("saxpy").code_object(programs.ARCH))["saxpy"]
    x, y = np.ones(items, np.float32), np.zeros(items, np.float32)
    results = [
        kernel.run(y, x, 1.0, items, global_size=items, local_size=256, engine="jit") for _ in range(6)
    ]
    assert y.min() == y.max() == len(results)
    return min(result.stats.seconds for result in results), memory("VmHWM") - x.nbytes - y.nbytes
