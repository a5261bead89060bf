"""Whole processes, timed from outside."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import kernels


def run_python(*arguments: object, **settings: str) -> None:
    command, root = [sys.executable, *map(str, arguments)], Path(__file__).parent.parent
    process = subprocess.run(command, cwd=root, env=os.environ | settings, capture_output=True)
    assert process.returncode == 0, process.stderr.decode()


def python_seconds(*arguments: object, cache: Path) -> float:
    start = time.perf_counter()
    run_python(*arguments, FASTGCN_CACHE_DIR=str(cache))
    return time.perf_counter() - start


def small_run_seconds(folder: Path, cache: Path) -> float:
    """`fastgcn run` of saxpy on 1,024 elements."""
    x, output = np.arange(1024, dtype=np.float32), folder / "out"
    np.save(folder / "x.npy", x)
    seconds = python_seconds(
        *("-m", "fastgcn", "run", kernels.workload("saxpy").code_object("gfx900")),
        *(f"zeros:float:{x.size}", folder / "x.npy", 2.0, x.size),
        *("--global-size", x.size, "--output", output),
        cache=cache,
    )
    (saved,) = output.iterdir()
    np.testing.assert_array_equal(np.load(saved), 2 * x)
    saved.unlink()
    return seconds
