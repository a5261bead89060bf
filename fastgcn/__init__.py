"""A fast emulator for AMD GCN GPU kernels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastgcn.api.arguments import LocalMemory
from fastgcn.api.device import Device
from fastgcn.api.kernel import Kernel
from fastgcn.api.module import Module, load
from fastgcn.api.triton_adapter import TritonKernel
from fastgcn.device.result import Finding, Result
from fastgcn.errors import (
    ArgumentError,
    Deadlock,
    Error,
    LoadError,
    MemoryFault,
    Timeout,
    UnsupportedInstruction,
)
from fastgcn.isa import disassemble

if TYPE_CHECKING:
    from fastgcn.api.profiling import profile
    from fastgcn.api.stepper import Stepper, trace
    from fastgcn.cases.comparing.comparison import compare
    from fastgcn.cases.loader import load_case
    from fastgcn.cases.recorder import record
    from fastgcn.cases.recording import load_recording
    from fastgcn.cases.suite.runner import run_suite
    from fastgcn.cases.verdict import run_case

# Imported on first use, to keep the start short.
_LATER = {
    "Stepper": "api.stepper",
    "compare": "cases.comparing.comparison",
    "load_case": "cases.loader",
    "load_recording": "cases.recording",
    "profile": "api.profiling",
    "record": "cases.recorder",
    "run_case": "cases.verdict",
    "run_suite": "cases.suite.runner",
    "trace": "api.stepper",
}

__all__ = [
    "ArgumentError",
    "Deadlock",
    "Device",
    "Error",
    "Finding",
    "Kernel",
    "LoadError",
    "LocalMemory",
    "MemoryFault",
    "Module",
    "Result",
    "Stepper",
    "Timeout",
    "TritonKernel",
    "UnsupportedInstruction",
    "compare",
    "disassemble",
    "load",
    "load_case",
    "load_recording",
    "profile",
    "record",
    "run_case",
    "run_suite",
    "trace",
]


def __getattr__(name: str) -> Any:
    if name not in _LATER:
        raise AttributeError(f"module 'fastgcn' has no attribute {name!r}")
    return getattr(import_module(f"fastgcn.{_LATER[name]}"), name)
