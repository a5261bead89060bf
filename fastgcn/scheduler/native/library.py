"""The native code that every launch needs, in parts that can be compiled side by side."""

from fastgcn.machine.host import HostTarget
from fastgcn.memory.lookup import lookup_routine
from fastgcn.memory.slow_path import access_routine, scalar_load_routine
from fastgcn.native.compiler import compile_object
from fastgcn.scheduler.native.dispatch import extend_arena
from fastgcn.scheduler.native.helpers import assist, dismiss
from fastgcn.scheduler.native.launches import drive


def dispatch_loop(host: HostTarget) -> bytes:
    return compile_object([drive, assist, dismiss, extend_arena], host, thorough=True)


def memory_routines(host: HostTarget) -> bytes:
    return compile_object([access_routine, scalar_load_routine, lookup_routine], host, thorough=True)
