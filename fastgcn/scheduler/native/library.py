"""The native code that every launch needs: dispatch loop, interpreter and routines."""

from fastgcn.machine.host import HostTarget
from fastgcn.memory.slow_path import access_routine, scalar_load_routine
from fastgcn.native.compiler import compile_object
from fastgcn.scheduler.native.dispatch import extend_arena, work


def compile_library(host: HostTarget) -> bytes:
    return compile_object([work, extend_arena, access_routine, scalar_load_routine], host, thorough=True)
