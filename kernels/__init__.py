"""Realistic workloads, each with inputs, a NumPy reference and prebuilt code objects.

A workload is a folder that holds `NAME.cl` or `NAME.s` with a kernel called NAME, one `TARGET.hsaco`
per target, and an `__init__.py` that defines `WORKLOAD`. Those in OpenCL C are `NAMES`. Those in assembly
are `EXAMPLES`: they use GCN's on-chip sharing, and have no native build to be timed against.
"""

from importlib import import_module
from pathlib import Path

from kernels.workload import Workload

GCN_TARGETS = ("gfx600", "gfx700", "gfx803", "gfx900")
TARGETS = (*GCN_TARGETS, "gfx908", "gfx90a", "gfx942", "gfx950")
NAMES = tuple(sorted(source.parent.name for source in Path(__file__).parent.glob("*/*.cl")))
EXAMPLES = tuple(sorted(source.parent.name for source in Path(__file__).parent.glob("*/*.s")))
ALL_NAMES = NAMES + EXAMPLES


def targets_for(name: str) -> tuple[str, ...]:
    """CDNA dropped much of what the examples use."""
    return GCN_TARGETS if name in EXAMPLES else TARGETS


def workload(name: str) -> Workload:
    return import_module(f"kernels.{name}").WORKLOAD
