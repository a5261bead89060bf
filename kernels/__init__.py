"""Realistic OpenCL C workloads, each with inputs, a NumPy reference and prebuilt code objects.

A workload is a folder that holds `NAME.cl` with a kernel called NAME, one `TARGET.hsaco` per
target, and an `__init__.py` that defines `WORKLOAD`.
"""

from importlib import import_module
from pathlib import Path

from kernels.workload import Workload

TARGETS = ("gfx600", "gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942")
NAMES = tuple(sorted(source.parent.name for source in Path(__file__).parent.glob("*/*.cl")))


def workload(name: str) -> Workload:
    return import_module(f"kernels.{name}").WORKLOAD
