"""What a HIP program pays under `fastgcn exec`. It needs what `python -m tests.external` fetches."""

import statistics
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import fastgcn
from tests.hsa.running import hip_program, run

COPIES = {
    "to_device": "hipMemcpy to the device",
    "to_host": "hipMemcpy to the host",
    "on_device": "hipMemcpy on the device",
    "memset": "hipMemset",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return hip_program(Path(__file__).with_name("exec_costs.hip"), tmp_path_factory.mktemp("hip"))


def microseconds(program, *arguments):
    done = run("--device", "gfx900", program, *arguments, check=True)
    return {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}


def test_costs(program, report):
    microseconds(program)  # which fills the cache
    taken = microseconds(program)
    report.add("Launch and wait", f"{taken['launch']:.1f} us", "at most 50 us")
    report.add("Each of 1,000 queued launches", f"{taken['queued'] / 1000:.1f} us", "at most 15 us")
    for state, name in (("allocations", "10,000 allocations"), ("registered", "64 MiB registered")):
        ratios = (f"{taken[f'{kind}_{state}'] / taken[kind]:.2f}x" for kind in ("launch", "queued"))
        report.add(f"Those two with {name}", ", ".join(ratios), "within 1.2x")
    report.add("hipMalloc and hipFree", f"{taken['allocation']:.0f} us")
    for key, name in COPIES.items():
        report.add(f"{name}, 64 MiB, over memcpy", f"{taken[key] / taken['memcpy']:.2f}x", "at most 1.5x")
    report.add(
        "A kernel that updates 64 MiB of registered memory", f"{taken['kernel_on_registered'] / 1e6:.2f} s"
    )

    launch = partial(
        fastgcn.load(program, "gfx900")["iterate"][1024, 256], np.zeros(1 << 18, np.float32), 10000
    )
    alone = statistics.median(timeit.repeat(launch, number=1, repeat=15))
    report.add("A long kernel, over Kernel.run", f"{taken['long_kernel'] / 1e6 / alone:.2f}x", "within 1.05x")


def test_start(program, report):
    seconds = min(timeit.repeat(partial(microseconds, program, "once"), number=1, repeat=4))
    report.add("A program of one launch, with HIP's own start", f"{seconds:.2f} s", "at most 1 s over HIP's")
