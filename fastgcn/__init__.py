"""A fast emulator for AMD GCN GPU kernels."""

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
from fastgcn.runtime.arguments import LocalMemory
from fastgcn.runtime.device import Device
from fastgcn.runtime.kernel import Kernel
from fastgcn.runtime.module import Module, load
from fastgcn.runtime.result import Result

__all__ = [
    "ArgumentError",
    "Deadlock",
    "Device",
    "Error",
    "Kernel",
    "LoadError",
    "LocalMemory",
    "MemoryFault",
    "Module",
    "Result",
    "Timeout",
    "UnsupportedInstruction",
    "disassemble",
    "load",
]
