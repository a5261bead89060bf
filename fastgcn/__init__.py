"""A fast emulator for AMD GCN GPU kernels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastgcn.api.arguments import LocalMemory as LocalMemory
    from fastgcn.api.device import Device as Device
    from fastgcn.api.images import Image as Image
    from fastgcn.api.images import Sampler as Sampler
    from fastgcn.api.kernel import Kernel as Kernel
    from fastgcn.api.module import Module as Module
    from fastgcn.api.module import load as load
    from fastgcn.api.profiling import profile as profile
    from fastgcn.api.stepper import Stepper as Stepper
    from fastgcn.api.stepper import trace as trace
    from fastgcn.cases.comparing.comparison import compare as compare
    from fastgcn.cases.loader import load_case as load_case
    from fastgcn.cases.recorder import record as record
    from fastgcn.cases.recording import load_recording as load_recording
    from fastgcn.cases.suite.runner import run_suite as run_suite
    from fastgcn.cases.verdict import run_case as run_case
    from fastgcn.device.result import Finding as Finding
    from fastgcn.device.result import Result as Result
    from fastgcn.errors import ArgumentError as ArgumentError
    from fastgcn.errors import Deadlock as Deadlock
    from fastgcn.errors import Error as Error
    from fastgcn.errors import IncompleteCheck as IncompleteCheck
    from fastgcn.errors import LoadError as LoadError
    from fastgcn.errors import MemoryFault as MemoryFault
    from fastgcn.errors import Timeout as Timeout
    from fastgcn.errors import UnsupportedInstruction as UnsupportedInstruction
    from fastgcn.isa import disassemble as disassemble
    from fastgcn.triton.kernel import TritonKernel as TritonKernel

# Each is imported on first use, since Triton, PyTorch and pytest import this package whenever they start.
_NAMES = {
    "api.arguments": "LocalMemory",
    "api.device": "Device",
    "api.images": "Image Sampler",
    "api.kernel": "Kernel",
    "api.module": "Module load",
    "api.profiling": "profile",
    "api.stepper": "Stepper trace",
    "cases.comparing.comparison": "compare",
    "cases.loader": "load_case",
    "cases.recorder": "record",
    "cases.recording": "load_recording",
    "cases.suite.runner": "run_suite",
    "cases.verdict": "run_case",
    "device.result": "Finding Result",
    "errors": "ArgumentError Deadlock Error IncompleteCheck LoadError MemoryFault Timeout "
    "UnsupportedInstruction",
    "isa": "disassemble",
    "triton.kernel": "TritonKernel",
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "errors":  # as tracebacks name it
        return import_module("fastgcn.errors")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'fastgcn' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"fastgcn.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
