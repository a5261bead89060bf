"""The native code that every launch needs: dispatch loop, interpreter and routines."""

from fastgcn.machine.host import HostTarget
from fastgcn.memory.lookup import lookup_routine
from fastgcn.memory.slow_path import access_routine, scalar_load_routine
from fastgcn.native.compiler import compile_object
from fastgcn.scheduler.native.dispatch import extend_arena
from fastgcn.scheduler.native.helpers import assist, dismiss
from fastgcn.scheduler.native.launches import drive


def compile_library(host: HostTarget) -> bytes:
    exports = [drive, assist, dismiss, extend_arena, access_routine, scalar_load_routine, lookup_routine]
    return compile_object(exports, host, thorough=True)
